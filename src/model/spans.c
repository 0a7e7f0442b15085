/* Lists of stretches of time. */
#include "model/spans.h"

static int compare_starts(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    return compare64(a->start_ns, b->start_ns);
}

void spans_sort(spans *list)
{
    VEC_SORT(list, compare_starts);
}

void spans_join(spans *list)
{
    uint32_t kept = 0;

    spans_sort(list);

    for (uint32_t i = 0; i < list->count; i++) {
        struct span next = list->at[i];

        if (kept && next.start_ns <= list->at[kept - 1].end_ns)
            list->at[kept - 1].end_ns = max64(list->at[kept - 1].end_ns, next.end_ns);
        else
            list->at[kept++] = next;
    }
    list->count = kept;
}

int64_t spans_total_ns(const spans *list)
{
    int64_t total_ns = 0;

    for (uint32_t i = 0; i < list->count; i++)
        total_ns += list->at[i].end_ns - list->at[i].start_ns;
    return total_ns;
}

struct span spans_bounds(const spans *list)
{
    if (!list->count)
        return (struct span){0};
    return (struct span){list->at[0].start_ns, list->at[list->count - 1].end_ns};
}
