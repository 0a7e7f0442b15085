/* What each piece of work occupies, and how long it would have taken with its unit to itself. */
#include <stdlib.h>

#include "model/build.h"
#include "model/unit.h"

static uint32_t known_or(uint32_t value, uint32_t usual)
{
    return value ? value : usual;
}

uint32_t kernel_blocks_per_sm(const struct kernel *k, const struct device *device)
{
    int64_t threads = (int64_t)((volume(k->block) % 65536 + WARP - 1) / WARP * WARP);
    int64_t blocks = known_or(device->blocks_per_sm, 32);
    if (threads)
        blocks = min64(blocks, known_or(device->threads_per_sm, 2048) / threads);
    if (threads && k->registers)
        blocks =
            min64(blocks, known_or(device->registers_per_sm, 65536) / (threads * k->registers));
    if (k->shared_bytes && device->shared_bytes_per_sm)
        blocks = min64(blocks, device->shared_bytes_per_sm / k->shared_bytes);
    return (uint32_t)max64(blocks, 1);
}

/* Of an unknown kernel or device, assume what promises least: that it fills the GPU. */
double kernel_share(const struct kernel *k, const struct device *device)
{
    double room = (double)device->sms * kernel_blocks_per_sm(k, device),
           blocks = (double)volume(k->grid);
    return blocks > 0 && blocks < room ? blocks / room : 1;
}

static void assign_share(const struct model *m, struct node *node)
{
    const struct trace *t = m->trace;
    const struct call *call = &t->calls.at[node->call];
    double share = 0;
    for (uint32_t i = 0; i < call_ops(t, node->call); i++) {
        const struct op *op = &t->ops.at[call->first_op + i];
        double own = op->kind != OP_KERNEL ? 0
                     : op->kernel == NONE
                         ? 1
                         : kernel_share(&t->kernels.at[op->kernel], call_device(t, call));
        share = own > share ? own : share;
    }
    if (share > 0) {
        node->share =
            (uint16_t)max64((int64_t)(share * WHOLE_UNIT),
                            max64(1, WHOLE_UNIT / max64(1, m->profile.concurrent_kernels)));
    } else if (call->direction == COPY_H2D || call->direction == COPY_D2H) {
        node->unit = call->direction == COPY_H2D ? UNIT_UPLOAD : UNIT_DOWNLOAD;
        node->share = WHOLE_UNIT;
    }
}

/* While a node runs, its work_ns holds the unit's clock at its start. */
static void finish_until(struct model *m, struct unit_state *u, int64_t ns, int64_t *freed_ns)
{
    while (u->running.count && heap_first_ns(&u->running) <= ns) {
        struct node *node = &m->nodes.at[heap_pop(&u->running).node];
        unit_advance(u, node->end_ns);
        node->work_ns = u->done_ns - node->work_ns;
        if (!unit_has_room(u))
            *freed_ns = node->end_ns;
        u->load -= node->share;
    }
}

void find_shares(struct model *m, int64_t *crowded_until_ns)
{
    uint32_t unit_count = m->trace->devices.count * UNIT_COUNT;
    struct unit_state *units = xcalloc(unit_count, sizeof *units);
    int64_t *freed_ns = xcalloc(unit_count, sizeof *freed_ns);
    heap starts = {0};
    for (uint32_t id = 0; id < m->nodes.count; id++) {
        struct node *node = &m->nodes.at[id];
        node->work_ns = node->end_ns - node->start_ns;
        if (node->flags & NODE_TIMED)
            assign_share(m, node);
        if (node->share)
            VEC_PUSH(&starts, (struct due){node->start_ns, id});
    }
    VEC_SORT(&starts, compare_dues);
    for (uint32_t i = 0; i < starts.count; i++) {
        struct node *node = &m->nodes.at[starts.at[i].node];
        uint32_t unit = unit_of(m, node);
        struct unit_state *u = &units[unit];
        finish_until(m, u, node->start_ns, &freed_ns[unit]);
        unit_advance(u, node->start_ns);
        node->flags |= unit_has_room(u) ? 0 : NODE_OVERSUBSCRIBED;
        crowded_until_ns[starts.at[i].node] = unit_has_room(u) ? freed_ns[unit] : 0;
        node->work_ns = u->done_ns;
        u->load += node->share;
        heap_push(&u->running, node->end_ns, starts.at[i].node);
    }
    for (uint32_t unit = 0; unit < unit_count; unit++) {
        finish_until(m, &units[unit], INT64_MAX, &freed_ns[unit]);
        free(units[unit].running.at);
    }
    free(starts.at);
    free(freed_ns);
    free(units);
}
