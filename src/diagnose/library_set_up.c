/* A free sets a library up if an operator makes it before it has ever launched a kernel. PyTorch's
 * allocator frees outside of operators, or in aten::empty, which launches none. */
#include "diagnose/library_set_up.h"

#include "frames/frameworks/pytorch.h"

static bool is_free_in_operator(const struct diagnosis *d, uint32_t call)
{
    return kind_at(d, call) == API_FREE && is_aten_operator(d->t, call_at(d, call)->stack);
}

struct map find_set_up_frees(const struct diagnosis *d)
{
    struct map frees = {0};
    struct map first_launch = {0}; /* by stack */

    if (d->t->evidence & SHOWS_ADDRESSES)
        return frees;

    for (uint32_t i = d->first_fault; i-- > 0;)
        if (launches_kernels(kind_at(d, i)))
            map_set(&first_launch, call_at(d, i)->stack, i);

    for (uint32_t i = 0; i < d->first_fault; i++)
        if (is_free_in_operator(d, i) && i < map_get_or(&first_launch, call_at(d, i)->stack, 0))
            map_set(&frees, i, true);

    map_free(&first_launch);
    return frees;
}
