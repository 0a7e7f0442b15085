/* Runs a program with no input and with its output hidden, to compare one run with another. */
#ifndef WHYWAIT_LAUNCH_QUIET_RUN_H
#define WHYWAIT_LAUNCH_QUIET_RUN_H

#include <regex.h>

#include "load/load.h"

struct quiet_command {
    const char *const *argv; /* ends with NULL */
    double timeout_s;        /* 0 for none */
    bool ignores_lines;
    regex_t ignored_lines;
};

struct quiet_result {
    struct run_end end;
    int64_t wall_ns;
    uint64_t output_hash; /* of standard output, less the ignored lines */
};

/* Leaves lines that match out of the hash. False if `pattern` is no extended regular expression. */
bool quiet_command_ignore(struct quiet_command *command, const char *pattern);
void quiet_command_free(struct quiet_command *command);

/* The program inherits the environment as it is. A run that timed out or was interrupted fails; one
 * that ends with a bad status does not. */
bool quiet_run(const struct quiet_command *command, struct quiet_result *result, struct error *err);

#endif
