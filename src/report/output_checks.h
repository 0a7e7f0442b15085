/* Checks, before any work is done, that an output can be written and destroys nothing. An `output`
 * that is NULL, or "-" for standard output, passes them all. */
#ifndef WHYWAIT_REPORT_OUTPUT_CHECKS_H
#define WHYWAIT_REPORT_OUTPUT_CHECKS_H

#include "base/error.h"
#include "base/text.h"
#include "job/settings.h"

/* Fails if the file cannot be created, or would replace a program, a trace, or one of `inputs`,
 * which may be NULL. */
bool check_output_writable(const char *output, const texts *inputs, struct error *err);

/* Fails if it is the profile or the file of suppressions. */
bool check_output_not_in_settings(const char *output, const struct diagnose_settings *settings,
                                  struct error *err);

/* Fails if a word of `command`, which ends with NULL, names the same file. */
bool check_output_not_in_command(const char *output, const char *const *command, struct error *err);

#endif
