/* Takes one .wwt file through the steps of wwt.h. A file is written to only right after its run,
 * and only if its process has ended. */
#include "load/wwt/wwt.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "load/wwt/append.h"
#include "load/wwt/convert.h"
#include "load/wwt/read.h"
#include "load/wwt/symbolize.h"

enum { PROC_PATH_BYTES = 64, STAT_LINE_BYTES = 512 };

/* A zombie has ended, although it is still listed. */
static bool is_running(int64_t pid)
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
    if (is_child && is_running(r->trace->pid)) {
        trace_incomplete(
            r->trace, "a process was still running when the program ended; this covers it so far");
        r->is_cut = true;
        return;
    }

    struct error err;
    add_outcome(r, end);
    if (!recording_seal(r, &err))
        trace_notice(r->trace, "%s", err.text);
}

static bool deliver(struct recording *r, trace_sink *sink, void *closure, struct error *err)
{
    if (r->fatal_notice)
        return fail(err, "nothing was recorded: %s", trace_text(r->trace, r->fatal_notice));
    if (!sink)
        return true;
    return sink(recording_to_trace(r), closure, err);
}

bool wwt_load(const char *path, int descriptor, const struct run_end *end, trace_sink *sink,
              void *closure, struct error *err)
{
    struct recording *r = recording_open(path, descriptor, err);
    if (!r)
        return false;

    if (!r->is_sealed) {
        recording_symbolize(r);
        if (end)
            seal_after_run(r, end);
    }

    bool was_delivered = deliver(r, sink, closure, err);
    recording_close(r);
    return was_delivered;
}
