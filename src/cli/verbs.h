/* The verbs. Each parses its options and calls the room that does the work; main() alone prints an
 * error and picks the exit code. */
#ifndef WHYWAIT_CLI_VERBS_H
#define WHYWAIT_CLI_VERBS_H

#include "base/error.h"

/* What a verb has to tell main(), beside success or failure. It starts as all zero. */
struct outcome {
    bool gate_failed;
    int program_status;  /* run: as a shell gives it; 126 or 127 if the program did not start */
    int program_signal;  /* run: the signal that ended the program, or 0 */
    const char *program; /* run: the first word of the command, or NULL */
};

struct verb {
    const char *name;
    const char *summary; /* one line */
    const char *help;    /* usage, options and examples, for `whywait NAME --help` */
    bool takes_command;  /* its options are followed by a program and that program's arguments */

    /* argv[0] is the verb's name. Returns false, and fills `err`, if it could not do its job. */
    bool (*run)(int argc, char **argv, struct outcome *outcome, struct error *err);
};

/* In the order of the help. It ends with NULL. */
extern const struct verb *const verbs[];

/* Each returns NULL if there is none. */
const struct verb *find_verb(const char *name);
const struct verb *verb_with_option(const char *option);

extern const struct verb run_verb;
extern const struct verb capture_verb;
extern const struct verb top_verb;
extern const struct verb try_verb;
extern const struct verb report_verb;
extern const struct verb replay_verb;
extern const struct verb order_verb;
extern const struct verb diff_verb;
extern const struct verb explain_verb;
extern const struct verb doctor_verb;
extern const struct verb probe_verb;
extern const struct verb layout_verb;

#endif
