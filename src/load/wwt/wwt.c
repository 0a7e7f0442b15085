/* Takes one .wwt file through the steps of wwt.h. A file is written to only right after its run,
 * and only if its process has ended. */
#include "load/wwt/wwt.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "load/wwt/append.h"
#include "load/wwt/convert.h"
#include "load/wwt/read.h"
#include "load/wwt/survey.h"
#include "load/wwt/symbolize.h"

/* The launches of a slice, in place of the numbers below. With 0, every recording is whole. */
#define ENV_SLICE "WHYWAIT_SLICE"

/* So many bytes of records are about a million launches, whose diagnosis takes 250 MiB. */
#define MAX_WHOLE_BYTES (UINT64_C(100) << 20)

enum {
    /* With its margins, which cost a tenth more time, a slice stays below 2^17 launches. Beyond
     * that its arrays would double, and in time the heap would touch all their pages. */
    SLICE_LAUNCHES = 110000,
    SLICE_TICKS = 64,
    MARGIN_TICKS = 3,

    /* A host may be a stream's queue ahead of the GPU, and a margin should hold two of those. */
    MIN_MARGIN_LAUNCHES = 2048,
};

enum { PROC_PATH_BYTES = 64, STAT_LINE_BYTES = 512 };

/* A zombie has ended, although it is still listed. */
bool process_is_running(int64_t pid)
{
    char path[PROC_PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%" PRId64 "/stat", pid);

    FILE *file = fopen(path, "re");
    if (!file)
        return false;

    char line[STAT_LINE_BYTES];
    bool was_read = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    if (!was_read)
        return false;

    /* The line reads "1234 (name) Z ...", and the name may hold brackets of its own. */
    const char *name_end = strrchr(line, ')');
    return name_end && !starts_with(name_end, ") Z");
}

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
            trace_incomplete(r->trace, "a process was still running when the program ended; this "
                                       "covers it so far");
        r->is_cut = true;
        return;
    }

    /* How the program ended after its window is no part of that. */
    if (!r->is_snapshot)
        add_outcome(r, end);

    struct error err;
    if (!recording_seal(r, &err))
        trace_notice(r->trace, "%s", err.text);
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

/* 0 if the file is to be read whole. */
static int64_t slice_launches(const struct block_file *file, const struct load_request *request)
{
    const char *setting = getenv(ENV_SLICE);

    if (request->sink && !request->slices_sink)
        return 0;
    if (setting && *setting)
        return min64(max64(0, strtol(setting, NULL, 10)), INT32_MAX);
    return file->record_bytes > MAX_WHOLE_BYTES ? SLICE_LAUNCHES : 0;
}

enum outcome { LOADED, FAILED, MUST_BE_WHOLE };

static enum outcome load_in_slices(struct recording *r, const struct block_file *file,
                                   int64_t launches, const struct load_request *request,
                                   struct error *err)
{
    int64_t grain = max64(LAUNCH_WEIGHT, launches * LAUNCH_WEIGHT / SLICE_TICKS);
    int64_t min_margin = min64(MIN_MARGIN_LAUNCHES * LAUNCH_WEIGHT / grain, SLICE_TICKS);
    struct survey survey = {0};
    struct slices *all = NULL;
    enum outcome outcome = LOADED;

    survey_file(&survey, r, file, grain, request->workers);
    slice_cuts cuts = cut_slices(&survey, SLICE_TICKS, (uint32_t)max64(MARGIN_TICKS, min_margin));

    if (request->sink && cuts.count == 1) {
        outcome = MUST_BE_WHOLE;
    } else if (!complete(r, request->end, err)) {
        outcome = FAILED;
    } else if (request->sink) {
        survey_add_appendix(&survey, r);
        all = slices_new(&survey, r, file, &cuts);
        request->slices_sink(all, request->closure);
    }

    slices_free(all);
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

    int64_t launches = may_cut ? slice_launches(&file, request) : 0;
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
