/* Writes an analysis wherever it was asked for, and applies the gate. */
#include "cli/outputs.h"

#include <stdlib.h>

#include "base/output.h"
#include "base/text.h"
#include "diagnose/fix_summary.h"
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

bool judging_spared(const struct judging *j, const char *output, struct error *err)
{
    return spares(output, j->profile, "is the profile", err);
}

void judging_free(struct judging *j)
{
    free(j->options.libraries.at);
    free(j->options.mine.at);
}

bool outputs_prepare(struct outputs *o, const texts *inputs, struct error *err)
{
    o->gate = severity_named(o->fail_on);
    if (o->fail_on && (o->gate == SEVERITY_COUNT || (o->gate == SEVERITY_NOTE && !o->gates_notes)))
        return fail(err, "--fail-on takes %s, not '%s'",
                    o->gates_notes ? "error, warning or note" : "error or warning", o->fail_on);
    for (int i = 0; i < OUTPUT_COUNT; i++) {
        for (int earlier = 0; earlier < i; earlier++)
            if (is_same_place(o->paths[earlier], o->paths[i]))
                return fail(err, "two outputs are to go to %s", o->paths[i]);
        if (!spares(o->paths[i], o->suppressions_path, "holds the suppressions", err) ||
            !judging_spared(&o->judging, o->paths[i], err) || !can_write(o->paths[i], inputs, err))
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
    return o->fail_on || o->suppressions_path || o->judging.options.range || o->judging.profile;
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
    return outcome->gate_failed || gate_saw_all(o, a, err);
}

bool gate_saw_all(const struct outputs *o, const struct analysis *a, struct error *err)
{
    return !o->fail_on || !a->files_left_out ||
           fail(err, "--fail-on cannot pass: %u file%s could not be read", a->files_left_out,
                plural(a->files_left_out));
}

void outputs_free(struct outputs *o)
{
    suppressions_free(o->suppressions);
    judging_free(&o->judging);
}
