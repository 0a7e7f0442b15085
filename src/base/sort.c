/* A merge sort for events, which arrive nearly in order: only where two sorted halves overlap is
 * anything compared or copied. glibc's qsort takes a second copy of all, and need not be stable. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct sorter {
    size_t each;
    int (*compare)(const void *, const void *);
    char *spare; /* room for half of the items; what is never touched takes no memory */
};

/* The first of `count` items that sorts after `item`, as the last does. It is sought from the end,
 * in growing strides. */
static size_t first_after(const struct sorter *s, const char *items, size_t count, const char *item)
{
    size_t high = count - 1, stride = 1;
    for (; stride <= high && s->compare(items + (high - stride) * s->each, item) > 0; stride *= 2)
        high -= stride;
    for (size_t low = stride <= high ? high - stride + 1 : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (s->compare(items + middle * s->each, item) > 0)
            high = middle;
        else
            low = middle + 1;
    }
    return high;
}

static void merge(const struct sorter *s, char *to, const char *right, const char *end)
{
    const char *left = memcpy(s->spare, to, (size_t)(right - to)), *left_end = left + (right - to);
    for (; left < left_end && right < end; to += s->each) {
        const char **first = s->compare(left, right) > 0 ? &right : &left;
        memcpy(to, *first, s->each);
        *first += s->each;
    }
    memcpy(to, left, (size_t)(left_end - left));
}

static void sort_halves(const struct sorter *s, char *items, size_t count)
{
    size_t half = count / 2;
    char *right = items + half * s->each;
    if (half > 1)
        sort_halves(s, items, half);
    if (count - half > 1)
        sort_halves(s, right, count - half);
    if (s->compare(right - s->each, right) > 0)
        merge(s, items + first_after(s, items, half, right) * s->each, right,
              items + count * s->each);
}

void sort(void *items, size_t count, size_t each, int (*compare)(const void *, const void *))
{
    size_t sorted = 1;
    while (sorted < count &&
           compare((char *)items + (sorted - 1) * each, (char *)items + sorted * each) <= 0)
        sorted++;
    if (sorted >= count)
        return;
    struct sorter s = {each, compare, xmalloc(count / 2 * each)};
    sort_halves(&s, items, count);
    free(s.spare);
}
