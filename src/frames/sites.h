/* A stack's site is its innermost frame of the user's own code: the line that a finding blames. */
#ifndef WHYWAIT_FRAMES_SITES_H
#define WHYWAIT_FRAMES_SITES_H

#include "frames/libraries.h"
#include "frames/location.h"

struct activity {
    bool is_resolved;
    bool is_in_benchmark; /* in a library's timing loop that the user's line has called */
    enum activity_kind kind;
    uint32_t frame; /* the outermost that shows it */
    const struct library *library;
};

struct site {
    bool is_resolved;
    bool is_launch;     /* the stack is that of a kernel's launch, whichever call it ends in */
    bool is_in_package; /* `inside` is a line of an installed package that is no framework */

    /* Frames, each 0 if the stack has none: */
    uint32_t user;
    uint32_t callee;  /* that the user's frame calls */
    uint32_t runtime; /* the runtime function, such as cudaFree, that made the driver's call */
    uint32_t kernel;  /* a launch's wrapper, which has the kernel's name */
    uint32_t inside;  /* the library's Python line or operator, which keeps findings apart */

    /* Libraries between the user's line and the call, each NULL if there is none: */
    const struct library *library;   /* that the user called, or that has the line `inside` */
    const struct library *advisor;   /* the outermost that has advice */
    const struct library *innermost; /* that made the call */

    /* Equal for stacks that are one site, in any process; 0 if the stack tells nothing. */
    uint64_t key;
    uint64_t user_key; /* the same, whatever lies inside */

    struct activity activity; /* see activity_of() */

    /* Many stacks end in the same function, and matching its names is slow. So what they say is
     * kept with the first frame that has those names. */
    uint32_t namesake;
    bool knows_own_library, knows_own_activity, knows_if_kernel, has_kernels_name;
    bool launches; /* known with the library */
    enum activity_kind own_activity;
    const struct library *own_library, *library_of_activity;
};

struct sites {
    const struct trace *t;
    const word_list *libraries, *mine; /* the patterns of --library and --mine, or NULL */
    struct site *by_stack;             /* one for each frame */
};

/* The trace must have all its frames. The caller frees `by_stack`. */
struct sites sites_new(const struct trace *t, const word_list *libraries, const word_list *mine);

const struct site *site_of(const struct sites *s, uint32_t stack);
bool frame_is_users(const struct sites *s, uint32_t frame);

/* The frames between the call and the user's line. */
struct stack_part site_route(const struct sites *s, uint32_t stack);
struct location site_location(const struct sites *s, uint32_t stack);
/* Allocated: the name of the library or the package that made the call, or NULL. */
char *site_library_text(const struct trace *t, const struct site *site);
/* Allocated: the part of the library that made the call, or NULL. */
char *site_inside_text(const struct trace *t, const struct site *site);

#endif
