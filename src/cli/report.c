/* whywait report */
#include <stdlib.h>

#include "cli/outputs.h"
#include "job/workers.h"

static bool report(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    struct outputs outputs = {0};
    const struct option_spec specs[] = {OUTPUT_OPTIONS(&outputs), {0}};
    word_list paths = {0};
    texts files = {0};
    bool done = options_parse(argc, argv, specs, false, &paths, err) &&
                (paths.count || fail(err, "report needs a trace: a file, or a folder of them"));
    for (uint32_t i = 0; done && i < paths.count; i++)
        done = load_expand(paths.at[i], &files, err);
    struct analysis *a = done && outputs_prepare(&outputs, &files, err)
                             ? job_analyse(&files, &outputs.judging.options, NULL, err)
                             : NULL;
    done = a && outputs_write(&outputs, a, outputs_use_stdout(&outputs) ? NULL : stdout, NULL,
                              outcome, err);
    analysis_free(a);
    outputs_free(&outputs);
    texts_free(&files);
    free(paths.at);
    return done;
}

const struct verb report_verb = {
    "report",
    "diagnose stored traces: whywait's, Nsight Systems' or PyTorch's; needs no GPU",
    "usage: whywait report [OPTION...] TRACE...\n\n"
    "A TRACE is a whywait recording, an Nsight Systems export (.sqlite) or report (.nsys-rep), a\n"
    "PyTorch profiler trace (.json), any of them gzipped, or a folder of them. Several are merged\n"
    "as the ranks of one job. A FILE of - is standard output.\n\n" OUTPUT_HELP "\nexamples:\n"
    "  whywait report whywait.solver.1\n"
    "  whywait report --json - profile.sqlite\n"
    "  whywait report --fail-on warning rank*.pt.trace.json.gz\n",
    report,
};
