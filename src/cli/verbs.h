/* The verbs. Each gets its own words, with argv[0] the verb, and leaves the exit code to main(). */
#ifndef WHYWAIT_CLI_VERBS_H
#define WHYWAIT_CLI_VERBS_H

#include "base/error.h"

/* What a verb that did its job has to tell. One that could not returns false and fills `err`. */
struct outcome {
    bool gate_failed;
    int program_status; /* run: as a shell gives it; 126 or 127 if the program did not start */
    int program_signal; /* run: that ended the program, or 0 */
};

struct verb {
    const char *name;
    const char *summary; /* one line */
    const char *help;    /* usage, options and examples, for `whywait NAME --help` */
    bool (*run)(int argc, char **argv, struct outcome *outcome, struct error *err);
};

extern const struct verb run_verb, try_verb, report_verb, replay_verb, order_verb, diff_verb,
    explain_verb, probe_verb, layout_verb;

#endif
