/* Moves the events of a long imported trace from its builder to a temporary file, from which any
 * stretch of time can be fetched. The builder keeps the tables that they refer to. */
#ifndef WHYWAIT_LOAD_SPILL_H
#define WHYWAIT_LOAD_SPILL_H

#include "load/builder.h"
#include "load/cuts.h"

/* All zero spills nothing. */
struct spill {
    bool is_allowed;
    uint32_t added; /* events, since the last look at their size */

    int descriptor; /* once it has begun */
    uint64_t bytes, fetched_bytes;
    VEC(struct chunk) chunks;

    /* Of what has been spilled: */
    struct density density;
    struct extent of_events; /* calls and ops */
    struct extent of_ranges; /* their starts; backwards if there are none */
    struct call first_call, last_call;
    uint64_t calls;
    VEC(struct call) capture_calls; /* those that begin or end the capture of a graph */
};

/* An importer calls this after each event that it adds. */
void spill_if_full(struct spill *s, struct builder *b);

/* For after the last event. If this is true, the file has all events, and some are calls. Else the
 * builder has them all. */
bool spill_finish(struct spill *s, struct builder *b);

/* Adds the events of a slice to the builder, which holds none. */
void spill_fetch(struct spill *s, struct builder *b, const struct slice_cut *cut);

/* Puts all events back into the builder, in the order in which they came, and spills no more. */
void spill_undo(struct spill *s, struct builder *b);

void spill_free(struct spill *s);

#endif
