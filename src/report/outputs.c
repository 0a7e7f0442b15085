/* Writes one analysis in each format that was asked for, so that all of them agree. */
#include "report/outputs.h"

#include "base/output.h"
#include "base/path.h"
#include "report/output_checks.h"
#include "report/report.h"

static void (*const writers[OUTPUT_COUNT])(const struct analysis *a, FILE *out) = {
    [OUTPUT_JSON] = report_json,
    [OUTPUT_HTML] = report_html,
    [OUTPUT_PERFETTO] = report_perfetto,
    [OUTPUT_SARIF] = report_sarif,
};

static bool check_path(const struct outputs *o, enum output output, const texts *inputs,
                       struct error *err)
{
    const char *path = o->paths[output];

    for (enum output earlier = 0; earlier < output; earlier++)
        if (is_same_place(o->paths[earlier], path))
            return fail(err, "two outputs are to go to %s", path);

    if (!check_output_not_in_settings(path, &o->settings, err))
        return false;
    return check_output_writable(path, inputs, err);
}

bool outputs_prepare(struct outputs *o, const texts *inputs, struct error *err)
{
    if (!gate_prepare(&o->gate, err))
        return false;

    for (enum output output = 0; output < OUTPUT_COUNT; output++)
        if (!check_path(o, output, inputs, err))
            return false;

    /* Pictures take time and memory, so they are made only for the outputs that draw them. */
    if (o->paths[OUTPUT_HTML])
        o->settings.options.pictures |= PICTURE_DIGEST;
    if (o->paths[OUTPUT_PERFETTO])
        o->settings.options.pictures |= PICTURE_WHOLE_RUN;

    return settings_load(&o->settings, err);
}

bool outputs_use_stdout(const struct outputs *o)
{
    for (enum output output = 0; output < OUTPUT_COUNT; output++)
        if (is_stdout(o->paths[output]))
            return true;
    return false;
}

bool outputs_need_trace(const struct outputs *o)
{
    const struct diagnose_settings *settings = &o->settings;

    for (enum output output = 0; output < OUTPUT_COUNT; output++)
        if (o->paths[output] && output != OUTPUT_JSON)
            return true;

    return o->gate.fail_on || settings->suppressions_path || settings->profile_path ||
           settings->options.range;
}

struct document {
    enum output format;
    const struct analysis *analysis;
};

static void write_document(const void *data, FILE *out)
{
    const struct document *document = data;

    writers[document->format](document->analysis, out);
}

bool outputs_write(struct outputs *o, struct analysis *a, FILE *terminal, const char *trace,
                   struct error *err)
{
    suppressions_apply(o->settings.suppressions, a);
    if (terminal)
        report_terminal(a, terminal, o->all, trace);

    for (enum output output = 0; output < OUTPUT_COUNT; output++) {
        struct document document = {.format = output, .analysis = a};

        if (!output_save(o->paths[output], write_document, &document, err))
            return false;
    }

    return gate_apply(&o->gate, a, err);
}

void outputs_free(struct outputs *o)
{
    settings_free(&o->settings);
}

bool outputs_are_wanted(const struct outputs *o)
{
    return outputs_need_trace(o) || o->paths[OUTPUT_JSON];
}
