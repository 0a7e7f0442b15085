/* Finds the name that a mistyped word was meant to be, for "did you mean ...?". */
#ifndef WHYWAIT_BASE_SPELLING_H
#define WHYWAIT_BASE_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

/* Set `typed`, offer each candidate to suggestion_consider(), then read `nearest`. */
struct suggestion {
    const char *typed;   /* it counts up to an equals sign, so --jsno=out is taken as --jsno */
    const char *nearest; /* NULL while no candidate is near enough; of equals, the first */
    size_t edits;        /* from `typed` to `nearest` */
};

void suggestion_consider(struct suggestion *s, const char *candidate);

/* Whether `name` alone would be suggested for `typed`. */
bool is_misspelling(const char *typed, const char *name);

#endif
