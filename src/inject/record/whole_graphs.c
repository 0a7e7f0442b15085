/* There is no lock: whole_graphs_expect() runs inside a callback, where CUPTI may hold a lock of
 * its own that a switch needs. */
#include "inject/record/whole_graphs.h"

#include "inject/record/nvidia.h"
#include "inject/record/pause.h"

static bool has_started;
static atomic_bool is_off, is_switching, has_graphs;

bool whole_graphs_start(void)
{
    has_started = cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE) == CUPTI_SUCCESS;
    return has_started;
}

bool whole_graphs_can_go_off(void)
{
    return !has_graphs;
}

static void set(bool is_on)
{
    if (is_on)
        cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    else
        cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    is_off = !is_on;
}

void whole_graphs_switch(bool is_on)
{
    /* Whoever brings the first graph after this store waits for us. */
    is_switching = true;
    if (has_started && !has_graphs)
        set(is_on);
    is_switching = false;
}

void whole_graphs_expect(void)
{
    has_graphs = true;
    wait_for_switch(&is_switching);

    if (is_off)
        set(true);
}

bool whole_graphs_stay_on(void)
{
    return has_started && has_graphs;
}
