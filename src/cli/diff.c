/* whywait diff */
#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "cli/outputs.h"
#include "job/workers.h"
#include "report/baseline.h"
#include "report/changes.h"

enum { OLD, NEW, SIDES };

struct diff {
    struct outputs outputs;
    word_list paths;
    texts files[SIDES];
    struct analysis *runs[SIDES];
};

/* Unlike a single run, a comparison may fail on notes: on any wait that was not there before. */
static bool prepare(struct diff *diff, struct error *err)
{
    diff->outputs.gates_notes = true;
    texts all = {0};
    bool done = true;
    for (int side = OLD; side < SIDES; side++)
        done = done && load_expand(diff->paths.at[side], &diff->files[side], err) &&
               load_expand(diff->paths.at[side], &all, err);
    done = done && outputs_prepare(&diff->outputs, &all, err);
    texts_free(&all);
    return done;
}

/* A report lacks the waits that found the GPU idle, so against one a trace is read without them. */
static bool analyse(struct diff *diff, struct error *err)
{
    struct diagnose_options *options = &diff->outputs.judging.options;
    options->every_wait = !is_baseline(diff->paths.at[OLD]) && !is_baseline(diff->paths.at[NEW]);
    for (int side = OLD; side < SIDES; side++) {
        const char *path = diff->paths.at[side];
        diff->runs[side] = is_baseline(path) ? baseline_load(path, err)
                                             : job_analyse(&diff->files[side], options, NULL, err);
        if (!diff->runs[side])
            return false;
        suppressions_apply(options->suppressions, diff->runs[side]);
    }
    return true;
}

static bool write_to(const char *path, void (*write)(const struct comparison *, FILE *),
                     const struct comparison *c, struct error *err)
{
    FILE *out = path ? output_open(path, err) : NULL;
    if (out)
        write(c, out);
    return !path || (out && output_close(out, path, err));
}

static bool conclude(const struct diff *diff, struct outcome *outcome, struct error *err)
{
    const struct outputs *o = &diff->outputs;
    struct comparison c = compare_analyses(diff->runs[OLD], diff->runs[NEW]);
    for (uint32_t i = 0; i < c.changes.count; i++)
        outcome->gate_failed |=
            is_setback(&c.changes.at[i]) && c.changes.at[i].now->severity >= o->gate;
    if (!outputs_use_stdout(o))
        print_comparison(&c, stdout, o->all);
    bool done = write_to(o->paths[OUTPUT_JSON], comparison_json, &c, err) &&
                write_to(o->paths[OUTPUT_SARIF], comparison_sarif, &c, err);
    free(c.changes.at);
    return done && (outcome->gate_failed || gate_saw_all(o, diff->runs[NEW], err));
}

static bool run_diff(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    struct diff diff = {0};
    struct outputs *o = &diff.outputs;
    const struct option_spec specs[] = {
        JUDGING_OPTIONS(&o->judging),
        GATE_OPTIONS(o),
        {"--json", .value = &o->paths[OUTPUT_JSON]},
        {"--all", .flag = &o->all},
        {0},
    };
    bool done = options_parse(argc, argv, specs, false, &diff.paths, err) &&
                (diff.paths.count == SIDES ||
                 fail(err, "diff needs two runs, the old and the new; see whywait diff --help")) &&
                prepare(&diff, err) && analyse(&diff, err) && conclude(&diff, outcome, err);
    for (int side = OLD; side < SIDES; side++) {
        analysis_free(diff.runs[side]);
        texts_free(&diff.files[side]);
    }
    outputs_free(o);
    free(diff.paths.at);
    return done;
}

const struct verb diff_verb = {
    "diff",
    "show the waits that came and went between two runs",
    "usage: whywait diff [OPTION...] OLD NEW\n\n"
    "Each run is a trace, a folder of traces, or a report that --json wrote. Findings are paired\n"
    "by function and source text, so lines may shift. A FILE of - is standard output.\n\n"
    "  --all              also show what has not changed\n"
    "  --json FILE        write the changes as JSON\n"
    "  --sarif FILE       write what is new or worse as SARIF\n"
    "  --fail-on LEVEL    exit with 1 if something new or worse is an error, a warning or worse,\n"
    "                     or a note or worse\n" SUPPRESSIONS_HELP JUDGING_HELP "\nexamples:\n"
    "  whywait diff whywait.solver.1 whywait.solver.2\n"
    "  whywait diff --fail-on warning baseline.json traces\n",
    run_diff,
};
