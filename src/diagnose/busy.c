/* When some GPU worked. A stretch names the ops that begin and end it, which takes half the memory
 * of their times: a run of short kernels has as many stretches as launches. */
#include <stdlib.h>

#include "diagnose/diagnosis.h"
#include "model/heap.h"

/* Work that ends this soon after a call is the call's own copy. */
#define OWN_COPY_NS (20 * US)

static struct span span_of(const struct diagnosis *d, uint32_t stretch)
{
    const struct op *ops = d->t->ops.at;
    return (struct span){ops[d->busy.at[stretch].first_op].start_ns,
                         ops[d->busy.at[stretch].last_op].end_ns};
}

void find_busy_stretches(struct diagnosis *d)
{
    const struct op *ops = d->t->ops.at;
    heap starts = {0};
    for (uint32_t i = 0; i < d->t->ops.count; i++)
        if (ops[i].direction != COPY_H2H)
            VEC_PUSH(&starts, (struct due){ops[i].start_ns, i});
    VEC_SORT(&starts, compare_dues);
    int64_t until_ns = 0;
    for (uint32_t i = 0; i < starts.count; i++) {
        uint32_t op = starts.at[i].node;
        if (!i || ops[op].start_ns > until_ns)
            VEC_PUSH(&d->busy, (struct stretch){op, op});
        else if (ops[op].end_ns > until_ns)
            d->busy.at[d->busy.count - 1].last_op = op;
        d->busy_ns += max64(0, ops[op].end_ns - max64(until_ns, ops[op].start_ns));
        until_ns = max64(until_ns, ops[op].end_ns);
    }
    free(starts.at);
}

/* The first stretch that ends after `ns`. */
static uint32_t stretch_after(const struct diagnosis *d, int64_t ns)
{
    uint32_t low = 0;
    for (uint32_t high = d->busy.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (d->t->ops.at[d->busy.at[middle].last_op].end_ns <= ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t busy_within(const struct diagnosis *d, struct span span)
{
    int64_t ns = 0;
    for (uint32_t i = stretch_after(d, span.start_ns);
         i < d->busy.count && span_of(d, i).start_ns < span.end_ns; i++)
        ns += overlap_ns(span, span_of(d, i));
    return ns;
}

int64_t next_work_ns(const struct diagnosis *d, const struct call *call)
{
    uint32_t next = stretch_after(d, call->end_ns + OWN_COPY_NS);
    return next < d->busy.count ? span_of(d, next).start_ns : INT64_MAX;
}
