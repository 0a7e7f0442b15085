/* Some things must hold for the whole run before a slice can be judged. What previews of a few can
 * show is in run_loop.c and run_pauses.c. The rest is known only afterwards, and is in hindsight.c.
 * In the rare case that it changes a verdict, all slices are done again. */
#include "job/slices.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/freed_memory.h"
#include "base/progress.h"
#include "base/threads.h"
#include "diagnose/diagnose.h"
#include "diagnose/sum.h"
#include "job/hindsight.h"
#include "job/rank_sum.h"
#include "job/run_loop.h"
#include "job/run_pauses.h"

struct pass {
    struct slices *slices;
    const struct diagnose_options *options;
    atomic_uint next_slice;

    struct turns turns; /* guards all that follows */
    struct sum *sum;
    struct rank_sum rank_sum;
    struct hindsight *hindsight;
    int32_t rank;
};

static void diagnose_slice(struct pass *pass, uint32_t index)
{
    struct trace *t = slice_load(pass->slices, index);
    struct diagnosis *d = diagnosis_new(t, pass->options);
    struct hindsight found = hindsight_of(d);
    struct summand *summand = summand_of(d);
    struct rank_summary *piece = rank_piece(d);
    int32_t rank = t->rank;

    progress_show("analysing", trace_text(t, t->path), index, slices_count(pass->slices));
    diagnosis_free(d);
    trace_close(t);

    turn_begin(&pass->turns, index);
    sum_add(pass->sum, summand);
    rank_sum_add(&pass->rank_sum, piece);
    hindsight_add(pass->hindsight, &found);
    pass->rank = rank;
    turn_end(&pass->turns);

    hindsight_free(&found);
}

static void *work(void *closure)
{
    struct pass *pass = closure;
    uint32_t count = slices_count(pass->slices);

    for (uint32_t index; (index = atomic_fetch_add(&pass->next_slice, 1)) < count;)
        diagnose_slice(pass, index);
    return NULL;
}

static struct process_summary go_through(struct slices *all, const struct diagnose_options *options,
                                         uint32_t workers, struct hindsight *found)
{
    struct pass pass = {
        .slices = all,
        .options = options,
        .turns = TURNS_INITIALIZER,
        .sum = sum_new(),
        .hindsight = found,
    };

    run_workers(workers, work, &pass);

    struct process_summary process = {.analysis = sum_finish(pass.sum), .number = pass.rank};

    process.rank = rank_sum_finish(&pass.rank_sum, process.analysis);
    return process;
}

struct process_summary analyse_slices(struct slices *all, const struct diagnose_options *options,
                                      uint32_t workers)
{
    keep_freed_memory(FOR_SLICES);

    struct run_facts run = {
        .loop = find_run_loop(all, options),
        .pauses = find_run_pauses(all, options, workers),
        .slices = slices_count(all),
    };
    struct diagnose_options of_slice = *options;
    struct hindsight first = {0}, second = {0};

    of_slice.run = &run;
    struct process_summary process = go_through(all, &of_slice, workers, &first);

    if (hindsight_revise(&first, process.analysis, &run)) {
        analysis_free(process.analysis);
        rank_summary_free(process.rank);
        process = go_through(all, &of_slice, workers, &second);
    }

    hindsight_free(&first);
    hindsight_free(&second);
    known_pauses_free(&run.pauses);
    free(run.loop.first_starts_ns.at);
    return process;
}
