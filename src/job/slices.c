/* Two things must hold for the whole run before a slice can be judged: which loop the steps are
 * of, and which lines are needed somewhere. The loop is taken from previews of a few. The
 * lines are known only afterwards, so in the rare case that slices disagree, all are done again.
 */
#include "job/slices.h"

#include <stdatomic.h>

#include "base/freed_memory.h"
#include "base/progress.h"
#include "base/threads.h"
#include "diagnose/diagnose.h"
#include "diagnose/diagnosis.h"
#include "diagnose/sum.h"
#include "job/rank_sum.h"
#include "job/run_loop.h"

struct pass {
    struct slices *slices;
    const struct diagnose_options *options;
    atomic_uint next_slice;

    struct turns turns; /* guards all that follows */
    struct sum *sum;
    struct rank_sum rank_sum;
    struct line_needs lines;
    int32_t rank;
};

static void diagnose_slice(struct pass *pass, uint32_t index)
{
    struct trace *t = slice_load(pass->slices, index);
    struct diagnosis *d = diagnosis_new(t, pass->options);
    struct line_needs lines = line_needs_of(d->m, &d->sites, &d->needs);
    struct summand *summand = summand_of(d);
    struct rank_summary *piece = rank_piece(d);
    int32_t rank = t->rank;

    progress_show("analysing", trace_text(t, t->path), index, slices_count(pass->slices));
    diagnosis_free(d);
    trace_close(t);

    turn_begin(&pass->turns, index);
    sum_add(pass->sum, summand);
    rank_sum_add(&pass->rank_sum, piece);
    line_needs_add(&pass->lines, &lines);
    pass->rank = rank;
    turn_end(&pass->turns);

    line_needs_free(&lines);
}

static void *work(void *closure)
{
    struct pass *pass = closure;
    uint32_t count = slices_count(pass->slices);

    for (uint32_t index; (index = atomic_fetch_add(&pass->next_slice, 1)) < count;)
        diagnose_slice(pass, index);
    return NULL;
}

/* Sets *lines to what the slices have found. */
static struct process_summary go_through(struct slices *all, const struct diagnose_options *options,
                                         uint32_t workers, struct line_needs *lines)
{
    struct pass pass = {
        .slices = all,
        .options = options,
        .turns = TURNS_INITIALIZER,
        .sum = sum_new(),
    };

    run_workers(workers, work, &pass);

    struct process_summary process = {.analysis = sum_finish(pass.sum), .number = pass.rank};

    process.rank = rank_sum_finish(&pass.rank_sum, process.analysis);
    *lines = pass.lines;
    return process;
}

struct process_summary analyse_slices(struct slices *all, const struct diagnose_options *options,
                                      uint32_t workers)
{
    keep_freed_memory(FOR_SLICES);

    struct run_facts run = {.loop = find_run_loop(all, options), .slices = slices_count(all)};
    struct diagnose_options of_slice = *options;
    struct line_needs lines;

    of_slice.run = &run;
    struct process_summary process = go_through(all, &of_slice, workers, &lines);

    if (line_needs_disagree(&lines)) {
        analysis_free(process.analysis);
        rank_summary_free(process.rank);
        run.lines = lines;
        process = go_through(all, &of_slice, workers, &lines);
        line_needs_free(&run.lines);
    }

    line_needs_free(&lines);
    return process;
}
