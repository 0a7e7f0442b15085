/* Answers `whywait order`: must this kernel finish before that one starts? */
#ifndef WHYWAIT_QUERY_ORDER_H
#define WHYWAIT_QUERY_ORDER_H

#include "diagnose/diagnose.h"

/* A text that does not apply is NULL. */
struct order {
    char *process;
    char *first, *second; /* the two launches, in the order in which they were made */

    bool is_guaranteed;
    const char *through; /* the weakest link's kind, such as "event"; NULL if nothing orders them */
    int64_t overlap_ns;  /* for which they ran together */
    char *verdict;
    texts chain;         /* the links from the first launch to the second */
    char *kept_apart_by; /* why they did not overlap, although nothing orders them */
    char *warning;
    char *to_force_order, *to_allow_overlap;

    /* In a loop there are many pairs of launches. The answer is the one that holds for most. */
    uint64_t pairs, pairs_alike;
};

/* `a` and `b` are selectors, as launches.h describes them. Call order_free() even on failure. */
bool find_order(const struct diagnosis *d, const char *a, const char *b, struct order *order,
                struct error *err);
void order_free(struct order *order);

#endif
