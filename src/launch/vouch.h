/* Turns a site that the user vouches for into ranges of code, which the injected library can test.
 */
#ifndef WHYWAIT_LAUNCH_VOUCH_H
#define WHYWAIT_LAUNCH_VOUCH_H

#include "base/error.h"

/* `site` is FILE:LINE or FUNCTION, in `program` unless @BINARY follows. Appends to the allocated
 * string *ranges, in the form of ENV_FIX_VOUCHED. */
bool vouch_resolve(const char *site, const char *program, char **ranges, struct error *err);

#endif
