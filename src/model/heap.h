/* A priority queue of nodes by time. Ties go to the lower node, so a replay has one outcome. */
#ifndef WHYWAIT_MODEL_HEAP_H
#define WHYWAIT_MODEL_HEAP_H

#include <stdbool.h>

#include "base/alloc.h"

struct due {
    int64_t ns;
    uint32_t node;
};

typedef VEC(struct due) heap;

static inline bool due_before(struct due a, struct due b)
{
    return a.ns != b.ns ? a.ns < b.ns : a.node < b.node;
}

static inline int compare_dues(const void *left, const void *right)
{
    const struct due *a = left, *b = right;
    return due_before(*b, *a) - due_before(*a, *b);
}

static inline int64_t heap_first_ns(const heap *h)
{
    return h->count ? h->at[0].ns : INT64_MAX;
}

static inline void heap_push(heap *h, int64_t ns, uint32_t node)
{
    struct due new = {ns, node};
    uint32_t at = VEC_PUSH(h, new);
    for (; at && due_before(new, h->at[(at - 1) / 2]); at = (at - 1) / 2)
        h->at[at] = h->at[(at - 1) / 2];
    h->at[at] = new;
}

static inline struct due heap_pop(heap *h)
{
    struct due first = h->at[0], last = h->at[--h->count];
    uint32_t at = 0;
    for (uint32_t child; (child = 2 * at + 1) < h->count; at = child) {
        child += child + 1 < h->count && due_before(h->at[child + 1], h->at[child]);
        if (!due_before(h->at[child], last))
            break;
        h->at[at] = h->at[child];
    }
    h->at[at] = last;
    return first;
}

#endif
