/* Takes one .wwt file through the steps of wwt.h. A file is written to only right after its run,
 * and only if its process has ended. */
#include "load/wwt/wwt.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/process.h"
#include "load/wwt/append.h"
#include "load/wwt/convert.h"
#include "load/wwt/read.h"
#include "load/wwt/slices.h"
#include "load/wwt/symbolize.h"

static void add_outcome(struct recording *r, const struct run_end *end)
{
    struct outcome_record fields = {.at_ns = end->at_ns, .status = end->status};
    struct new_record record = {
        .kind = RECORD_OUTCOME,
        .fields = &fields,
        .field_bytes = sizeof fields,
    };

    /* The signal is the program's. What ended its children is unknown. */
    if (r->trace->pid == end->pid)
        fields.signal = end->signal;

    if (end->timed_out)
        record.flags |= OUTCOME_TIMED_OUT;
    if (end->was_interrupted)
        record.flags |= OUTCOME_INTERRUPTED;
    recording_add(r, record);
}

/* The trace is good even if this fails, so a failure is only a notice. */
static void seal_after_run(struct recording *r, const struct run_end *end)
{
    /* A child may outlive the program, and is then still writing its file. */
    bool is_child = r->trace->pid != end->pid;
    if (is_child && !r->is_snapshot && process_is_running(r->trace->pid)) {
        if (r->context_of.used)
            trace_incomplete(r->trace, NOTICE_PLAIN,
                             "a process was still running when the program ended; this "
                             "covers it so far");
        r->is_cut = true;
        return;
    }

    /* How the program ended after its window is no part of that. */
    if (!r->is_snapshot)
        add_outcome(r, end);

    struct error err;
    if (!recording_seal(r, &err))
        trace_notice(r->trace, NOTICE_PLAIN, "%s", err.text);
}

/* Fails if the recorder could not work. */
static bool complete(struct recording *r, const struct run_end *end, struct error *err)
{
    if (!r->is_sealed) {
        recording_symbolize(r);
        if (end)
            seal_after_run(r, end);
    }

    if (r->fatal_notice)
        return fail(err, "nothing was recorded: %s", trace_text(r->trace, r->fatal_notice));
    return true;
}

static bool load_whole(struct recording *r, const struct block_file *file,
                       const struct load_request *request, struct error *err)
{
    recording_read(r, file);
    if (!complete(r, request->end, err))
        return false;
    return !request->sink || request->sink(recording_to_trace(r), request->closure, err);
}

enum outcome { LOADED, FAILED, MUST_BE_WHOLE };

static enum outcome load_in_slices(struct recording *r, const struct block_file *file,
                                   int64_t launches, const struct load_request *request,
                                   struct error *err)
{
    struct survey survey = {.density.launches = launches};
    struct slices *all = NULL;
    enum outcome outcome = LOADED;

    survey_file(&survey, r, file, request->workers);
    slice_cuts cuts = cut_slices(&survey.density);

    if (request->sink && cuts.count == 1) {
        outcome = MUST_BE_WHOLE;
    } else if (!complete(r, request->end, err)) {
        outcome = FAILED;
    } else if (request->sink) {
        survey_add_appendix(&survey, r);
        all = recorded_slices_new(&survey, r, file, &cuts);
        request->slices_sink(all, request->closure);
    }

    recorded_slices_free(all);
    free(cuts.at);
    survey_free(&survey);
    return outcome;
}

static enum outcome load(const char *path, int descriptor, bool may_cut,
                         const struct load_request *request, struct error *err)
{
    struct block_file file = {.descriptor = descriptor};
    struct recording *r = recording_open(path, &file, err);
    if (!r)
        return FAILED;

    bool wants_whole = request->sink && !request->slices_sink;
    int64_t launches = may_cut && !wants_whole ? slice_launches(file.record_bytes) : 0;
    enum outcome outcome = FAILED;

    if (launches)
        outcome = load_in_slices(r, &file, launches, request, err);
    else if (load_whole(r, &file, request, err))
        outcome = LOADED;

    recording_close(r);
    free(file.blocks.at);
    return outcome;
}

bool wwt_load(const char *path, int descriptor, const struct load_request *request,
              struct error *err)
{
    enum outcome outcome = load(path, descriptor, true, request, err);

    if (outcome == MUST_BE_WHOLE)
        outcome = load(path, descriptor, false, request, err);
    close(descriptor);
    return outcome == LOADED;
}
