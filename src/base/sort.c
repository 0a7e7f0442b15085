/* Sorting, and searching in what is sorted. */
#include "base/sort.h"

void sort(void *items, size_t count, size_t each, int (*compare)(const void *, const void *))
{
    sort_inline(items, count, each, compare);
}

static int compare_times(const void *left, const void *right)
{
    return compare64(*(const int64_t *)left, *(const int64_t *)right);
}

void sort_times(int64_t *times_ns, size_t count)
{
    sort(times_ns, count, sizeof *times_ns, compare_times);
}

int64_t median_ns(int64_t *times_ns, size_t count)
{
    sort_times(times_ns, count);
    return times_ns[(count - 1) / 2];
}

uint32_t count_below(const void *items, uint32_t count, size_t each, size_t offset, int64_t limit)
{
    uint32_t low = 0;
    uint32_t high = count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        int64_t key;
        memcpy(&key, (const char *)items + middle * each + offset, sizeof key);

        if (key < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
