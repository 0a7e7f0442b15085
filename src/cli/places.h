/* Checks, before any work is done, that an output can be written and destroys nothing. A path that
 * is NULL, or "-" for standard output, passes. */
#ifndef WHYWAIT_CLI_PLACES_H
#define WHYWAIT_CLI_PLACES_H

#include "base/error.h"
#include "base/path.h"

/* `role` completes "FILE ...", as in "is the profile". */
bool spares(const char *output, const char *input, const char *role, struct error *err);
/* `command` ends with NULL. */
bool spares_command(const char *output, const char *const *command, struct error *err);
/* `inputs` may be NULL. */
bool can_write(const char *output, const texts *inputs, struct error *err);

#endif
