/* If a process waits for another of the job, the time is that one's to win, and is in its findings.
 * A trace does not say what is at the other end of a pipe. But the others can have kept a process
 * waiting only for as long as they worked, so the rest of its wait is for something outside. */
#include "job/waiters.h"

#include <string.h>

#include "base/hash.h"
#include "job/merge.h"

struct worker worker_of(const struct analysis *process)
{
    struct worker worker = {hash_text(0, process->process), process->span_ns};

    for (uint32_t i = 0; i < process->findings.count; i++)
        if (process->findings.at[i].waits_for_process)
            worker.ns = max64(0, worker.ns - process->findings.at[i].idle_after_ns);
    return worker;
}

static int64_t others_work_ns(const worker_list *workers, const char *process)
{
    int64_t sum_ns = 0;

    for (uint32_t i = 0; i < workers->count; i++)
        if (workers->at[i].name != hash_text(0, process))
            sum_ns += workers->at[i].ns;
    return sum_ns;
}

static void scale_savings(struct finding *f, double share)
{
    f->promises_saving &= share > 0;
    f->saving_ns = (int64_t)((double)f->saving_ns * share);
    f->saving_alone_ns = (int64_t)((double)f->saving_alone_ns * share);
    f->saving_in_span_ns = (int64_t)((double)f->saving_in_span_ns * share);
    f->step_saving_ns = (int64_t)((double)f->step_saving_ns * share);
    f->saving_percent *= share;
}

void rate_waits_for_processes(const worker_list *workers, struct analysis *merged)
{
    for (uint32_t i = 0; i < merged->findings.count; i++) {
        struct finding *f = &merged->findings.at[i];
        if (!f->waits_for_process || !f->idle_after_ns)
            continue;

        int64_t outside_ns = max64(0, f->idle_after_ns - others_work_ns(workers, f->process));
        scale_savings(f, (double)outside_ns / (double)f->idle_after_ns);
    }
}

static void disown_idle_time(struct analysis *helpers)
{
    int64_t left_ns = 0;

    budget_free(&helpers->budget);
    helpers->budget = (struct budget){0};

    for (uint32_t i = 0; i < helpers->findings.count; i++) {
        struct finding *f = &helpers->findings.at[i];

        if (has_trait(f->cause, TRAIT_IS_IDLING)) {
            f->severity = SEVERITY_NOTE;
            scale_savings(f, 0);
        }
        left_ns += f->saving_ns;
    }
    helpers->largest_saving_ns = min64(helpers->largest_saving_ns, left_ns);
}

void add_helpers(struct analysis *job, struct analysis *helpers)
{
    if (job->kernels)
        disown_idle_time(helpers);

    if (helpers->processes)
        analysis_merge(job, helpers);
    else
        analysis_free(helpers);
}
