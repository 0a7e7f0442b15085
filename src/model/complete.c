/* The only place where the model adds calls to a trace or removes them. */
#include "model/complete.h"

#include "model/contexts.h"
#include "model/kernels.h"
#include "model/polling.h"
#include "model/stand_ins.h"
#include "model/unknown_calls.h"

/* A process that runs a collective waits for other ranks, just as one that has loaded MPI does. */
static void note_collectives(struct trace *t)
{
    for (uint32_t i = 0; i < t->kernels.count; i++)
        if (kernel_is_collective(t, &t->kernels.at[i]))
            t->waits_for_ranks = true;
}

void complete_trace(struct trace *t)
{
    /* First, since it can drop most of the calls before anything is allocated for each. */
    fold_polling_loops(t);

    add_stand_ins(t);
    infer_contexts_of_waits(t);
    give_context_events_streams(t);
    note_unknown_calls(t);
    note_collectives(t);
}
