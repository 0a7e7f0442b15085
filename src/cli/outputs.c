/* Writes an analysis wherever it was asked for, and applies the gate. */
#include "cli/outputs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "base/text.h"
#include "diagnose/fixes.h"
#include "report/report.h"

static void (*const writers[OUTPUT_COUNT])(const struct analysis *a, FILE *out) = {
    [OUTPUT_JSON] = report_json,
    [OUTPUT_HTML] = report_html,
    [OUTPUT_PERFETTO] = report_perfetto,
    [OUTPUT_SARIF] = report_sarif,
};

bool judging_prepare(struct judging *j, struct error *err)
{
    j->options.profile = default_profile;
    return !j->profile || profile_load(&j->options.profile, j->profile, err);
}

void judging_free(struct judging *j)
{
    free(j->options.libraries.at);
    free(j->options.mine.at);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool can_write(const char *path, const texts *inputs, struct error *err)
{
    if (!path || is_stdout(path))
        return true;
    for (uint32_t i = 0; inputs && i < inputs->count; i++)
        if (is_same_file(path, inputs->at[i]))
            return fail(err, "%s is a trace to be read; name another file for the output", path);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return fail(err, "cannot create %s: it is a folder", path);
    char *folder = xasprintf("%.*s.", (int)(base_name(path) - path), path);
    bool is_allowed = access(exists ? path : folder, W_OK) == 0 ||
                      fail(err, "cannot create %s: %s", path, strerror(errno));
    free(folder);
    return is_allowed;
}

bool outputs_prepare(struct outputs *o, const texts *inputs, struct error *err)
{
    o->gate = SEVERITY_WARNING;
    while (o->gate < SEVERITY_COUNT &&
           (!o->fail_on || strcmp(o->fail_on, severity_names[o->gate]) != 0))
        o->gate++;
    if (o->fail_on && o->gate == SEVERITY_COUNT)
        return fail(err, "--fail-on takes error or warning, not '%s'", o->fail_on);
    for (int i = 0; i < OUTPUT_COUNT; i++) {
        for (int earlier = 0; o->paths[i] && earlier < i; earlier++)
            if (o->paths[earlier] && strcmp(o->paths[earlier], o->paths[i]) == 0)
                return fail(err, "two outputs are to go to %s", o->paths[i]);
        if (o->paths[i] && o->suppressions_path && is_same_file(o->paths[i], o->suppressions_path))
            return fail(err, "%s holds the suppressions; name another file for the output",
                        o->paths[i]);
        if (!can_write(o->paths[i], inputs, err))
            return false;
    }
    o->judging.options.charts = (o->paths[OUTPUT_HTML] ? CHART_PREDICTIONS : 0) |
                                (o->paths[OUTPUT_PERFETTO] ? CHART_DEPTHS : 0);
    if (o->suppressions_path && !(o->suppressions = suppressions_load(o->suppressions_path, err)))
        return false;
    o->judging.options.suppressions = o->suppressions;
    return judging_prepare(&o->judging, err);
}

bool outputs_use_stdout(const struct outputs *o)
{
    for (int i = 0; i < OUTPUT_COUNT; i++)
        if (is_stdout(o->paths[i]))
            return true;
    return false;
}

bool outputs_need_trace(const struct outputs *o)
{
    for (int i = 0; i < OUTPUT_COUNT; i++)
        if (o->paths[i] && i != OUTPUT_JSON)
            return true;
    return o->fail_on;
}

bool outputs_write(const struct outputs *o, struct analysis *a, FILE *terminal, const char *trace,
                   struct outcome *outcome, struct error *err)
{
    suppressions_apply(o->suppressions, a);
    if (terminal)
        report_terminal(a, terminal, o->all, trace);
    outcome->gate_failed = a->findings.count && a->findings.at[0].severity >= o->gate;
    outcome->gate_failed |= a->fixes && a->fixes->fault_at_exit;
    for (int i = 0; i < OUTPUT_COUNT; i++) {
        FILE *out = o->paths[i] ? output_open(o->paths[i], err) : NULL;
        if (out)
            writers[i](a, out);
        if (o->paths[i] && (!out || !output_close(out, o->paths[i], err)))
            return false;
    }
    return true;
}

void outputs_free(struct outputs *o)
{
    suppressions_free(o->suppressions);
    judging_free(&o->judging);
}
