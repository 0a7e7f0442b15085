/* One typical wait and what follows it, cut into cells for a terminal. */
#include <stdlib.h>

#include "diagnose/occurrences.h"

/* More than the first, since another may be first once ranks are merged or findings suppressed. */
enum { MAX_STRIPS = 4 };

static enum cell gpu_cell(const struct diagnosis *d, struct span cell)
{
    return busy_within(&d->busy, cell) * 2 >= cell.end_ns - cell.start_ns ? CELL_WORKS : CELL_RESTS;
}

/* `*call` moves along its thread, to the first call that later cells need. */
static enum cell host_cell(const struct diagnosis *d, struct span cell, uint32_t *call)
{
    int64_t waited_ns = 0;
    while (*call != NONE && call_at(d, *call)->end_ns <= cell.start_ns)
        *call = d->m->next_call[*call];
    for (uint32_t i = *call; i != NONE && call_at(d, i)->start_ns < cell.end_ns;
         i = d->m->next_call[i]) {
        int64_t start_ns = call_at(d, i)->start_ns;
        waited_ns += overlap_ns(cell, (struct span){start_ns, start_ns + lost_in(d, i)});
    }
    return waited_ns * 2 >= cell.end_ns - cell.start_ns ? CELL_RESTS : CELL_WORKS;
}

static struct strip strip_around(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);
    int64_t gap_end_ns = min64(next_work_ns(&d->busy, call), d->t->end_ns);
    struct strip s = {.wait_ns = lost_in(d, index), .gap_ns = max64(0, gap_end_ns - call->end_ns)};
    int64_t shown_ns = call_ns(call) + min64(s.gap_ns, 2 * call_ns(call));
    int64_t start_ns = max64(0, call->start_ns - shown_ns / 10);
    int64_t end_ns = min64(d->t->end_ns, call->start_ns + shown_ns + shown_ns / 10);
    int64_t cell_ns = max64(1, (end_ns - start_ns) / STRIP_CELLS);
    uint32_t cursor = d->m->first_call[call->thread];
    for (int i = 0; i < STRIP_CELLS; i++) {
        struct span cell = {start_ns + i * cell_ns, start_ns + (i + 1) * cell_ns};
        int64_t middle_ns = cell.start_ns + cell_ns / 2, into_ns = middle_ns - call->start_ns;
        bool is_in_gap = middle_ns >= call->end_ns && middle_ns < call->end_ns + s.gap_ns;
        s.host[i] = into_ns >= 0 && into_ns < s.wait_ns ? CELL_THIS : host_cell(d, cell, &cursor);
        s.gpu[i] = is_in_gap ? CELL_THIS : gpu_cell(d, cell);
    }
    return s;
}

/* Where the work has no record, the strip would show a GPU at rest that was not. */
static bool can_be_drawn(const struct diagnosis *d, uint32_t call)
{
    uint32_t node = awaited_node(d, call);
    return node != NONE && d->m->nodes.at[node].flags & NODE_TIMED &&
           lost_in(d, call) >= MIN_WAIT_NS;
}

void add_strips(const struct diagnosis *d, struct analysis *a)
{
    uint32_t *typical = NULL, drawn = 0;
    for (uint32_t i = 0; i < a->findings.count && drawn < MAX_STRIPS; i++) {
        struct finding *f = &a->findings.at[i];
        if (!f->is_shown || !f->waited_for.count)
            continue;
        typical = typical ? typical : typical_calls(d);
        if (can_be_drawn(d, typical[f->group]))
            f->strip = strip_around(d, typical[f->group]);
        drawn++;
    }
    free(typical);
}
