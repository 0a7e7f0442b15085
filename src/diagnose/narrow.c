/* Kernels that the host waits long for, and whose shape leaves most of the GPU unused. */
#include <inttypes.h>
#include <stdlib.h>

#include "diagnose/diagnosis.h"

#define LONG_WAIT_NS (10 * MS)
#define LONG_KERNEL_NS (100 * US)
enum { FEW_THREADS = 8 };

static bool has_few_blocks(const struct kernel *k, const struct device *device)
{
    return volume(k->grid) == 1 || volume(k->grid) <= device->sms / 16;
}

static void describe(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct call *call = call_at(d, g->worst.call);
    const struct kernel *k = &d->t->kernels.at[call->kernel];
    const struct device *device = call_device(d->t, call);
    uint64_t blocks = volume(k->grid), threads = blocks * volume(k->block);
    char *shape = shape_text(k);
    set_text(&f->words.message, "%s%s leaves most of the GPU unused", f->kernel, shape);
    set_text(&f->words.evidence, "the host waited %s for it", duration(g->blocked_ns).text);
    if (device->sms && device->threads_per_sm) {
        double room = (double)device->sms * device->threads_per_sm;
        double resident = kernel_share(k, device) * device->sms * kernel_blocks_per_sm(k, device) *
                          (double)volume(k->block);
        add_detail(f,
                   "it runs %s of the %s threads that the GPU holds (%.2g%%), on %s of its %u "
                   "multiprocessors",
                   grouped((uint64_t)(resident + 0.5)).text, grouped((uint64_t)room).text,
                   100 * resident / room, grouped(blocks < device->sms ? blocks : device->sms).text,
                   device->sms);
    }
    if (!has_few_blocks(k, device) && threads >= GOOD_BLOCK)
        set_text(&f->words.fix,
                 "a warp has %d lanes, and these blocks leave most empty: launch <<<%" PRIu64
                 ", %d>>> and index with "
                 "blockIdx.x * blockDim.x + threadIdx.x",
                 WARP, (threads + GOOD_BLOCK - 1) / GOOD_BLOCK, GOOD_BLOCK);
    else if (device->sms)
        set_text(&f->words.fix,
                 "spread the work over the GPU, say as <<<%u, %d>>> with a grid-stride loop",
                 device->sms * 4, GOOD_BLOCK);
    f->blocked_ns = 0; /* that time is the wait's own finding's */
    free(shape);
}

static bool is_narrow(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);
    const struct node *node = &d->m->nodes.at[d->m->work_of[index]];
    if (call->kernel == NONE || !(node->flags & NODE_TIMED) ||
        node->end_ns - node->start_ns < LONG_KERNEL_NS)
        return false;
    const struct kernel *k = &d->t->kernels.at[call->kernel];
    /* A collective waits for its peers, on few blocks by design. */
    return k->name && volume(k->grid) && volume(k->block) && !kernel_is_collective(d->t, k) &&
           (volume(k->block) <= FEW_THREADS || has_few_blocks(k, call_device(d->t, call)));
}

void diagnose_narrow_launches(struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->tallies.count; i++) {
        struct tally tally = d->tallies.at[i];
        if (tally.ns >= LONG_WAIT_NS &&
            d->groups.at[tally.group].worst.cause != CAUSE_DEFAULT_STREAM &&
            is_narrow(d, tally.call))
            sight(d, (struct sighting){CAUSE_NARROW_LAUNCH, describe, tally.call, .ns = tally.ns});
    }
}
