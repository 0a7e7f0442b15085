/* The recorder starts inside the first cuInit, so CUPTI does not show that call's return. It is
 * taken from the driver's word that it has started, or from the thread's next call. With neither,
 * the call looks as if it never returned. */
#include "job/unstarted.h"

#include <stdlib.h>

#include "base/text.h"
#include "job/merge.h"

static bool has_used_gpu(const struct trace *t)
{
    for (uint32_t i = 0; i < t->devices.count; i++)
        if (t->devices.at[i].name)
            return true;
    return t->ops.count;
}

bool is_unstarted(const struct trace *t)
{
    if (!t->own_format || t->signal || t->why_incomplete || has_used_gpu(t))
        return false;

    /* A kill takes the last records along. Only in cuInit is it certain that they were of no work.
     */
    bool is_in_init = t->calls.count == 1 && t->calls.at[0].flags & CALL_UNFINISHED;
    return is_in_init || t->ending == ENDING_UNKNOWN;
}

void add_unstarted(struct analysis *job, struct analysis *unstarted)
{
    if (!unstarted->processes) {
        analysis_free(unstarted);
        return;
    }

    if (!job->processes) {
        analysis_merge(job, unstarted);
        analysis_set_incomplete(job, xstrdup("no process got beyond the start of CUDA"));
        return;
    }

    char *who = xstrdup(unstarted->command ? base_name(unstarted->command) : "a process");
    if (unstarted->processes > 1)
        append(&who, " and %u more", unstarted->processes - 1);

    texts_add(&job->notices, xasprintf("left out: %s, which had not got beyond the start of CUDA "
                                       "when last seen",
                                       who));
    free(who);
    analysis_free(unstarted);
}
