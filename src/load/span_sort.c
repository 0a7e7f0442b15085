/* Sorts spans in place. They are often the bulk of a trace, and sort() would copy half of them.
 * So quicksort's partitioning cuts them into pieces, and sort() gets only those. */
#include "load/span_sort.h"

#include <stdbool.h>

#include "base/alloc.h"
#include "base/hash.h"

enum { PIECE_SPANS = 8192 };

static bool opens_before(const struct span *a, const struct span *b)
{
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns;
    if (a->end_ns != b->end_ns)
        return a->end_ns > b->end_ns;
    return a->serial < b->serial;
}

static int compare_last_first(const void *left, const void *right)
{
    if (opens_before(left, right))
        return 1;
    if (opens_before(right, left))
        return -1;
    return 0;
}

/* Hoare's partition. Moves the later spans to the front and returns their number, which is
 * neither 0 nor `count`. A hash picks the pivot, so that no order of the input is a bad one. */
static size_t partition(struct span *spans, size_t count)
{
    struct span pivot = spans[hash_word(count, (uint64_t)spans[0].start_ns) % (count - 1)];
    size_t low = 0;
    size_t high = count - 1;

    for (;;) {
        while (opens_before(&pivot, &spans[low]))
            low++;
        while (opens_before(&spans[high], &pivot))
            high--;
        if (low >= high)
            break;

        struct span swapped = spans[low];
        spans[low++] = spans[high];
        spans[high--] = swapped;
    }

    /* If `high` never moved, the last span equals the pivot and is already in its place. */
    if (high == count - 1)
        return high;
    return high + 1;
}

void sort_spans_last_first(struct span *spans, size_t count)
{
    while (count > PIECE_SPANS) {
        size_t front = partition(spans, count);
        sort_spans_last_first(spans, front);
        spans += front;
        count -= front;
    }

    sort(spans, count, sizeof *spans, compare_last_first);
}
