/* The options that `run` and `report` share: how to judge, what to write, and when to fail. */
#ifndef WHYWAIT_CLI_OUTPUTS_H
#define WHYWAIT_CLI_OUTPUTS_H

#include <stdio.h>

#include "cli/options.h"
#include "cli/places.h"
#include "cli/verbs.h"
#include "diagnose/diagnose.h"

enum output { OUTPUT_JSON, OUTPUT_HTML, OUTPUT_PERFETTO, OUTPUT_SARIF, OUTPUT_COUNT };

struct judging {
    const char *profile;
    struct diagnose_options options;
};

struct outputs {
    struct judging judging;
    const char *paths[OUTPUT_COUNT];
    const char *fail_on, *suppressions_path;
    struct suppressions *suppressions;
    enum severity gate; /* SEVERITY_COUNT for none */
    bool gates_notes, all;
};

/* clang-format off */
#define JUDGING_OPTIONS(j) \
    {"--profile", .value = &(j)->profile}, \
    {"--library", .values = &(j)->options.libraries}, \
    {"--mine", .values = &(j)->options.mine}, \
    {"--range", .value = &(j)->options.range}

#define GATE_OPTIONS(o) \
    {"--sarif", .value = &(o)->paths[OUTPUT_SARIF]}, \
    {"--suppressions", .value = &(o)->suppressions_path}, \
    {"--fail-on", .value = &(o)->fail_on}

#define OUTPUT_OPTIONS(o) \
    JUDGING_OPTIONS(&(o)->judging), \
    {"--json", .value = &(o)->paths[OUTPUT_JSON]}, \
    {"--html", .value = &(o)->paths[OUTPUT_HTML]}, \
    {"--perfetto", .value = &(o)->paths[OUTPUT_PERFETTO]}, \
    {"--all", .flag = &(o)->all}, \
    GATE_OPTIONS(o)

#define JUDGING_HELP \
    "  --profile FILE     this machine's figures, from whywait probe\n" \
    "  --range NAME       judge only what lies in NVTX ranges of that name\n" \
    "  --library PATTERN  code in matching files, functions or modules is not yours\n" \
    "  --mine PATTERN     it is yours, wherever it is installed\n"

#define SUPPRESSIONS_HELP \
    "  --suppressions FILE  leave out the findings that it lists and gives reasons for\n"

#define OUTPUT_HELP \
    "  --all              show every finding, notes too\n" \
    "  --json FILE        write the findings as JSON\n" \
    "  --html FILE        write a page with the timeline, as recorded and with each fix\n" \
    "  --perfetto FILE    write the timeline for ui.perfetto.dev\n" \
    "  --sarif FILE       write them as SARIF, for annotations on pull requests\n" \
    "  --fail-on LEVEL    exit with 1 if there is an error, or a warning or worse\n" \
    SUPPRESSIONS_HELP \
    JUDGING_HELP
/* clang-format on */

bool judging_prepare(struct judging *j, struct error *err);
bool judging_spared(const struct judging *j, const char *output, struct error *err);
void judging_free(struct judging *j);

/* Checks all that can be checked before the work: levels, the profile, the files' places. */
bool outputs_prepare(struct outputs *o, const texts *inputs, struct error *err);
bool outputs_use_stdout(const struct outputs *o);
/* Whether anything is asked for that a run with --no-record cannot give. */
bool outputs_need_trace(const struct outputs *o);
/* `terminal` may be NULL. `trace` is where the trace was left, or NULL. */
bool outputs_write(const struct outputs *o, struct analysis *a, FILE *terminal, const char *trace,
                   struct outcome *outcome, struct error *err);
/* Fails if there is a gate and a file was left out, which may be the one with the fault. */
bool gate_saw_all(const struct outputs *o, const struct analysis *a, struct error *err);
void outputs_free(struct outputs *o);

#endif
