/* The answer to "must this kernel finish before that one starts?". */
#ifndef WHYWAIT_QUERY_ORDER_H
#define WHYWAIT_QUERY_ORDER_H

#include "diagnose/diagnose.h"

struct order {
    char *process;
    char *first, *second; /* the two launches, in the order in which they were made */
    const char *through; /* the weakest link's kind, such as "event"; NULL if nothing orders them */
    bool is_guaranteed;
    int64_t overlap_ns;
    char *verdict;
    texts chain;
    char *kept_apart_by, *warning, *to_force_order, *to_allow_overlap;
    uint64_t pairs, pairs_alike; /* of launches; the answer is the most usual one */
};

/* Each of `a` and `b` is a kernel's name, part of one, or FILE:LINE; then perhaps #N for its Nth
 * launch. */
bool find_order(const struct diagnosis *d, const char *a, const char *b, struct order *order,
                struct error *err);
void order_free(struct order *order);

#endif
