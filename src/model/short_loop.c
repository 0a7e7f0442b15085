/* A simulation may upload, launch 60 time steps and download. Such a loop is taken if it is nearly
 * the whole program: the budget then covers the same time with steps as without. */
#include "model/short_loop.h"

#include "frames/activities.h"

/* Of the time from the GPU's first work to its last. What lies outside the steps is left out of the
 * budget, and a loop with so little evidence must not hide much. */
enum { MIN_FILLED_PERCENT = 90 };

/* A framework's launches may be the layers of one forward pass, and so may those without a line. */
static bool may_be_layers(const struct pattern *p, const struct statement *anchor)
{
    for (uint32_t i = 0; i < p->statements.count; i++) {
        const struct statement *s = &p->statements.at[i];
        uint32_t stack = model_call(p->m, s->first_call)->stack;

        if (s->last_call < anchor->first_call || s->first_call > anchor->last_call)
            continue;
        if (!site_of(p->sites, stack)->user || is_in_tensor_framework(p->sites, stack))
            return true;
    }
    return false;
}

/* Each time step needs the one before. A loop over streams only deals out the parts of one job. */
static bool keeps_to_one_stream(const struct pattern *p, const struct statement *anchor)
{
    uint32_t id = p->statement_of[anchor->first_call];
    uint32_t stream = model_call(p->m, anchor->first_call)->stream;

    for (uint32_t i = anchor->first_call; i <= anchor->last_call; i++)
        if (p->statement_of[i] == id && model_call(p->m, i)->stream != stream)
            return false;
    return true;
}

/* By the GPU's clock, since the host may have launched all rounds before the first has ended. */
static bool fills_program(const struct pattern *p, const struct statement *anchor)
{
    const struct node *first = call_work(p->m, anchor->first_call);
    const struct node *last = call_work(p->m, anchor->last_call);

    if (!first || !last || !(first->flags & last->flags & NODE_TIMED))
        return false;

    struct span all = {first->start_ns, last->end_ns};

    for (uint32_t i = 0; i < p->calls; i++) {
        const struct node *work = call_work(p->m, i);
        bool is_selected = is_selected_time(p->regions, model_call(p->m, i)->start_ns);

        if (is_selected && work && work->flags & NODE_TIMED) {
            all.start_ns = min64(all.start_ns, work->start_ns);
            all.end_ns = max64(all.end_ns, work->end_ns);
        }
    }

    double round_ns = (double)(last->start_ns - first->start_ns) / (anchor->seen - 1);

    return round_ns * anchor->seen * 100 >=
           (double)(all.end_ns - all.start_ns) * MIN_FILLED_PERCENT;
}

bool is_time_loop(const struct pattern *p, const struct statement *anchor)
{
    /* A slice does not show what the rest of the program does. */
    if (p->m->trace->slice.outline)
        return false;
    return !may_be_layers(p, anchor) && keeps_to_one_stream(p, anchor) && fills_program(p, anchor);
}
