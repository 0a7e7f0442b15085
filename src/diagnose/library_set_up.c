/* An operator sets a library up with its first frees, up to the next kernel. The operators that
 * allocate do not: they free when PyTorch's allocator has run out of memory. */
#include "diagnose/library_set_up.h"

#include "frames/frameworks/pytorch.h"

static bool may_set_up(const struct diagnosis *d, uint32_t call)
{
    uint32_t stack = call_at(d, call)->stack;

    return kind_at(d, call) == API_FREE && is_aten_operator(d->t, stack) &&
           !is_allocating_operator(d->t, stack);
}

struct map find_set_up_frees(const struct diagnosis *d)
{
    struct map frees = {0};
    struct map launches_before = {0}; /* by stack: at its first free */
    uint32_t launches = 0;

    if (d->t->evidence & SHOWS_ADDRESSES)
        return frees;

    for (uint32_t i = 0; i < d->first_fault; i++) {
        uint32_t stack = call_at(d, i)->stack;

        launches += launches_kernels(kind_at(d, i));
        if (!may_set_up(d, i))
            continue;

        if (map_get(&launches_before, stack) == NONE)
            map_set(&launches_before, stack, launches);
        if (map_get(&launches_before, stack) == launches)
            map_set(&frees, i, true);
    }

    map_free(&launches_before);
    return frees;
}
