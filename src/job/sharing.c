/* A process sees only that its ready work did not start on a GPU that looked free. If another
 * process of the job ran kernels on the same GPU at that time, the work waited for its turn. */
#include "job/sharing.h"

#include <math.h>
#include <stdlib.h>

#include "diagnose/causes/shared_gpu.h"
#include "diagnose/caveats.h"
#include "diagnose/idle_lines.h"
#include "job/findings.h"

/* Over all processes that had to wait. */
struct turns {
    int64_t waited_ns, others_ns;
    uint32_t sharers, gpus;
    struct map processes, turn_keys; /* sets */
};

void sharers_add(sharer_list *all, const struct analysis *process, struct rank_summary *rank)
{
    uint32_t number = all->count;

    for (uint32_t i = 0; i < process->uses.count; i++) {
        struct sharer sharer = {.use = process->uses.at[i], .process = number, .rank = rank};

        if (process->charts.count)
            sharer.turn = turn_key(process->charts.at[0]->process, sharer.use.gpu);

        /* Copies have engines of their own, and take no turns. */
        if (sharer.use.compute_ns)
            VEC_PUSH(all, sharer);
    }
}

static int compare_sharers(const void *left, const void *right)
{
    const struct sharer *a = left, *b = right;

    return compare64((int64_t)a->use.gpu, (int64_t)b->use.gpu);
}

/* `on_gpu` are all that use its GPU. Returns the time that it waited for them. */
static int64_t add_turns(struct turns *sum, const struct sharer *own, const sharer_list *on_gpu)
{
    double together_ns = 0;
    double others_ns = 0;

    for (const struct sharer *other = on_gpu->at; other < on_gpu->at + on_gpu->count; other++) {
        double ns = other == own ? 0 : (double)overlap_ns(own->use.wall, other->use.wall);

        together_ns += ns;
        others_ns += (double)other->use.compute_ns * ns / (double)length_ns(other->use.wall);
    }
    if (together_ns <= 0)
        return 0;

    int64_t waited_ns = (int64_t)fmin((double)own->use.held_up_ns, together_ns);

    sum->waited_ns += waited_ns;
    sum->others_ns += (int64_t)fmin((double)waited_ns, others_ns);
    sum->sharers++;
    map_set(&sum->processes, own->process, true);
    map_set(&sum->turn_keys, own->turn, true);
    return waited_ns;
}

/* A rank's summary has the idle time of one of its GPUs. One that is late because it gets its turns
 * later is no straggler. */
static void add_promise(const struct sharer *sharer, uint64_t identity, int64_t waited_ns)
{
    struct rank_summary *s = sharer->rank;

    if (!s || !waited_ns || rank_promise(s, identity))
        return;
    VEC_PUSH(&s->promises, (struct promise){identity, UNEXPLAINED_KEY, waited_ns});
    s->saving_ns += waited_ns;

    uint32_t unexplained = rank_reason(s, UNEXPLAINED_KEY);

    if (unexplained != NONE && waited_ns > s->reasons.at[unexplained].ns / 2)
        s->reasons.at[unexplained].is_blameless = true;
}

static struct turns find_turns(sharer_list *all, uint64_t identity)
{
    struct turns sum = {0};

    VEC_SORT(all, compare_sharers);
    for (uint32_t first = 0; first < all->count;) {
        sharer_list on_gpu = {.at = &all->at[first]};
        uint32_t sharers_before = sum.sharers;

        for (; first < all->count && all->at[first].use.gpu == on_gpu.at->use.gpu; first++)
            on_gpu.count++;
        for (uint32_t i = 0; i < on_gpu.count; i++)
            add_promise(&on_gpu.at[i], identity, add_turns(&sum, &on_gpu.at[i], &on_gpu));
        sum.gpus += sum.sharers > sharers_before;
    }
    return sum;
}

static void fill_finding(struct finding *f, const struct turns *sum, const struct analysis *a)
{
    struct shared_gpu_evidence *evidence = f->evidence;

    evidence->gpus = sum->gpus;
    evidence->others_ns = sum->others_ns / sum->sharers;

    f->count = f->processes = sum->processes.used;
    f->idle_after_ns = sum->waited_ns / sum->sharers;
    f->promises_saving = true;
    f->saving_ns = f->saving_alone_ns = f->saving_in_span_ns = f->idle_after_ns;

    struct yardstick job = {.run_ns = a->wall_ns, .span_ns = a->span_ns, .steps = a->steps.count};
    finding_measure(f, job);
}

void explain_sharing(sharer_list *all, struct analysis *merged)
{
    struct finding f = job_finding(CAUSE_SHARED_GPU, 0, NULL);
    struct turns sum = find_turns(all, f.identity);

    if (sum.waited_ns)
        budget_add_idle(&merged->budget,
                        (struct idle_entry){.cause = CAUSE_SHARED_GPU, .ns = sum.waited_ns});

    charts_name_turns(&merged->charts, &sum.turn_keys);

    if (sum.sharers && is_notable_in(merged->span_ns, sum.waited_ns / sum.sharers)) {
        fill_finding(&f, &sum, merged);
        VEC_PUSH(&merged->findings, f);
        drop_doubt(merged, DOUBT_ABOUT_SHARING);
    } else {
        finding_free(&f);
    }

    map_free(&sum.processes);
    map_free(&sum.turn_keys);
    free(all->at);
}
