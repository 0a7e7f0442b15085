/* A binary min-heap of nodes by time. Ties go to the lower node, so a replay has one outcome. */
#ifndef WHYWAIT_MODEL_HEAP_H
#define WHYWAIT_MODEL_HEAP_H

#include <stdbool.h>

#include "base/alloc.h"

/* A node, and the time at which something is due to happen to it. */
struct due {
    int64_t ns;
    uint32_t node;
};

typedef VEC(struct due) heap;

static inline bool due_before(struct due a, struct due b)
{
    if (a.ns != b.ns)
        return a.ns < b.ns;
    return a.node < b.node;
}

/* The same order for VEC_SORT(). A sorted array is a valid heap. */
static inline int compare_dues(const void *left, const void *right)
{
    const struct due *a = left, *b = right;

    if (a->ns != b->ns)
        return compare64(a->ns, b->ns);
    return compare64(a->node, b->node);
}

/* INT64_MAX if the heap is empty. */
static inline int64_t heap_first_ns(const heap *h)
{
    if (!h->count)
        return INT64_MAX;
    return h->at[0].ns;
}

static inline void heap_push(heap *h, int64_t ns, uint32_t node)
{
    struct due added = {.ns = ns, .node = node};
    uint32_t hole = VEC_PUSH(h, added);

    while (hole > 0) {
        uint32_t parent = (hole - 1) / 2;

        if (!due_before(added, h->at[parent]))
            break;
        h->at[hole] = h->at[parent];
        hole = parent;
    }
    h->at[hole] = added;
}

/* The heap must not be empty. */
static inline struct due heap_pop(heap *h)
{
    struct due first = h->at[0];
    struct due last = h->at[--h->count];
    uint32_t hole = 0;

    while (2 * hole + 1 < h->count) {
        uint32_t child = 2 * hole + 1;

        if (child + 1 < h->count && due_before(h->at[child + 1], h->at[child]))
            child++;
        if (!due_before(h->at[child], last))
            break;
        h->at[hole] = h->at[child];
        hole = child;
    }

    h->at[hole] = last;
    return first;
}

#endif
