/* A place in a program, as a report names it. It owns its texts, and so outlives its trace. */
#ifndef WHYWAIT_FRAMES_LOCATION_H
#define WHYWAIT_FRAMES_LOCATION_H

#include "trace/trace.h"

/* A text that is unknown is NULL. */
struct location {
    bool is_known;
    char *function, *file, *module;
    char *source;    /* the line's text */
    uint32_t line;   /* or 0 */
    uint64_t offset; /* in the module */
};

/* Frame 0 gives an unknown place. */
struct location location_of(const struct trace *t, uint32_t frame);
struct location location_copy(struct location where);
void location_free(struct location *where);

/* One line can lie in several programs and functions. This keeps the same of two such places in
 * whichever order they come, and frees the other. */
void location_keep_first(struct location *kept, struct location other);

/* Allocated: "solver.cu:15", or the function if there is no line, or else the address. */
char *location_text(const struct location *where);
/* Allocated: " at solver.cu:15", " in solve", or "" for an unknown place. */
char *location_phrase(const struct location *where);
/* Allocated: the place as --vouch takes it, quoted for a shell. */
char *vouch_text(const struct location *where);

#endif
