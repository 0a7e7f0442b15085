/* Finds the user's frame in a stack, and what lies between it and the call. */
#ifndef WHYWAIT_FRAMES_SITES_H
#define WHYWAIT_FRAMES_SITES_H

#include "diagnose/analysis.h"
#include "trace/trace.h"

/* All are frames, 0 for none. */
struct site {
    bool is_resolved;
    uint32_t user;
    uint32_t callee;     /* that the user's frame calls */
    uint32_t runtime;    /* the runtime function, such as cudaFree, that made the driver's call */
    uint32_t kernel;     /* a launch's wrapper, which has the kernel's name */
    uint32_t inside;     /* the library's line or operator, which keeps findings apart */
    const char *library; /* that the user called, or that has the Python line `inside` */
    const char *advisor, *maker; /* the outermost library that has remedies, and the innermost */
    bool is_launch;
    uint64_t key;      /* equal for stacks that are one site; 0 if the stack tells nothing */
    uint64_t user_key; /* the same, whatever lies inside */
};

struct sites {
    const struct trace *t;
    const word_list *libraries, *mine; /* shell patterns that overrule the table */
    struct site *by_stack;
};

const struct site *site_of(const struct sites *s, uint32_t stack);
bool frame_is_users(const struct sites *s, uint32_t frame);
/* Whether a frame inside the user's has one of the `|`-separated parts in its function's name. */
bool stack_passes_through(const struct sites *s, uint32_t stack, const char *const *parts);
/* Allocated: the part of the library that made the call, or NULL. */
char *site_inside_text(const struct trace *t, const struct site *site);
struct location location_of(const struct trace *t, uint32_t frame);

#endif
