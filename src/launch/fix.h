/* The options of --fix, and the environment that applies them to a program. */
#ifndef WHYWAIT_LAUNCH_FIX_H
#define WHYWAIT_LAUNCH_FIX_H

#include "base/error.h"
#include "diagnose/fix_summary.h"

/* All zero until options are parsed into it. With no `list`, the functions below do nothing. */
struct fix {
    const char *list;  /* the value of --fix, such as "free,upload" */
    word_list vouched; /* the values of --vouch */

    /* Set by fix_prepare(). */
    texts names;          /* the items of `list` */
    char *library;        /* the path to preload */
    char *vouched_ranges; /* in the form of ENV_FIX_VOUCHED, or NULL */
    char *folder;         /* a scratch folder, in which each process leaves its counters */
};

/* The `list` of a bare --fix. */
extern const char default_fixes[];

/* Checks the options, and makes the folder. --vouch is resolved in `program`. */
bool fix_prepare(struct fix *fix, const char *program, struct error *err);

/* Has programs that start from now on run under --fix. Call it after inject_recorder(): this
 * library must come first, so that it finishes deferred waits before the recorder sees an exit. */
void fix_inject(const struct fix *fix);

/* Reads the counters of the processes that have run, and empties the folder. NULL without --fix.
 * `libraries` and `mine` are the patterns of --library and --mine, or NULL. */
struct fixes *fix_collect(const struct fix *fix, const word_list *libraries, const word_list *mine);

/* Also removes the folder. */
void fix_free(struct fix *fix);

#endif
