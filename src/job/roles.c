/* Tells a job's workers from its other processes, and decides which of those are reported on. */
#include "job/roles.h"

#include <stdlib.h>

#include "base/text.h"
#include "job/merge.h"
#include "job/waiters.h"

static bool has_used_gpu(const struct trace *t)
{
    for (uint32_t i = 0; i < t->devices.count; i++)
        if (t->devices.at[i].name)
            return true;
    return t->ops.count;
}

/* The recorder starts inside the first cuInit, so CUPTI does not show that call's return. It is
 * taken from the driver's word that it has started, or from the thread's next call. With neither,
 * the call looks as if it never returned. */
bool is_unstarted(const struct trace *t)
{
    if (!t->own_format || t->signal || t->why_incomplete || has_used_gpu(t))
        return false;

    /* A kill takes the last records along. Only in cuInit is it certain that they were of no work.
     */
    bool is_in_init = t->calls.count == 1 && t->calls.at[0].flags & CALL_UNFINISHED;
    return is_in_init || t->ending == ENDING_UNKNOWN;
}

static bool only_started_driver(const struct analysis *a)
{
    for (uint32_t i = 0; i < a->findings.count; i++)
        if (!a->findings.at[i].is_start_up)
            return false;
    return !a->kernels && !a->gpu_busy_ns && !a->dropped && !a->signal;
}

/* Some work takes the GPU's time without a kernel's record, as a memset does. */
static bool runs_kernels(const struct analysis *a)
{
    return a->kernels || a->budget.work_ns[WORK_COMPUTE];
}

enum process_role role_of(const struct analysis *a, int32_t rank, bool has_collectives)
{
    if (has_collectives)
        return PROCESS_WORKER;
    if (only_started_driver(a))
        return PROCESS_LAUNCHER;
    return rank >= 0 || runs_kernels(a) ? PROCESS_WORKER : PROCESS_HELPER;
}

static struct analysis *merged_role(struct roles *roles, enum process_role role)
{
    if (!roles->merged[role])
        roles->merged[role] = xcalloc(1, sizeof(struct analysis));
    return roles->merged[role];
}

void roles_add(struct roles *roles, enum process_role role, int32_t rank, struct analysis *a)
{
    if (rank >= 0 && !role_uses_gpu(role)) {
        VEC_PUSH(&roles->idle_ranks, (struct idle_rank){rank, a});
        return;
    }

    if (rank >= 0)
        map_set(&roles->working_ranks, (uint32_t)rank, true);
    analysis_merge(merged_role(roles, role), a);
}

static void add_idle_ranks(struct analysis *job, struct roles *roles)
{
    for (uint32_t i = 0; i < roles->idle_ranks.count; i++) {
        struct idle_rank idle = roles->idle_ranks.at[i];

        if (map_get(&roles->working_ranks, (uint32_t)idle.rank) == NONE)
            analysis_merge(job, idle.analysis);
        else
            analysis_free(idle.analysis);
    }

    free(roles->idle_ranks.at);
    map_free(&roles->working_ranks);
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

/* Beside a process that runs kernels, the GPU is not the helpers' to feed. They then get no budget,
 * and their pauses are notes that promise nothing. */
static void add_helpers(struct analysis *job, struct analysis *helpers)
{
    if (runs_kernels(job))
        disown_idle_time(helpers);
    analysis_merge(job, helpers);
}

/* Beside ranks, they are what started the ranks, and are left out. */
static void add_launchers(struct analysis *job, struct analysis *launchers)
{
    if (job->all_are_ranks)
        analysis_free(launchers);
    else
        analysis_merge(job, launchers);
}

/* They may outlive the program, or be killed, and neither says anything about the program. So they
 * are reported on only if there is no other process. */
static void add_unstarted(struct analysis *job, struct analysis *unstarted)
{
    if (!job->processes) {
        analysis_merge(job, unstarted);
        analysis_set_incomplete(job, xstrdup("no process got beyond the start of CUDA"));
        return;
    }

    char *who = xstrdup(unstarted->command ? base_name(unstarted->command) : "a process");
    if (unstarted->processes > 1)
        append(&who, " and %u more", unstarted->processes - 1);

    notices_add(&job->notices, NOTICE_PLAIN,
                xasprintf("left out: %s, which had not got beyond the start of CUDA "
                          "when last seen",
                          who));
    free(who);
    analysis_free(unstarted);
}

struct analysis *roles_finish(struct roles *roles)
{
    struct analysis *job = merged_role(roles, PROCESS_WORKER);

    add_idle_ranks(job, roles);
    if (roles->merged[PROCESS_HELPER])
        add_helpers(job, roles->merged[PROCESS_HELPER]);
    if (roles->merged[PROCESS_LAUNCHER])
        add_launchers(job, roles->merged[PROCESS_LAUNCHER]);
    if (roles->merged[PROCESS_UNSTARTED])
        add_unstarted(job, roles->merged[PROCESS_UNSTARTED]);
    return job;
}
