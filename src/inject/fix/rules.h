/* Picks the handler for a driver call, by the safety class in its row of api/table.c. */
#ifndef WHYWAIT_INJECT_FIX_RULES_H
#define WHYWAIT_INJECT_FIX_RULES_H

#include "inject/fix/call.h"

/* How the program named a function. */
enum name_form {
    NAMED_BY_SYMBOL, /* in full, with its suffixes */
    NAMED_CURRENT,   /* to cuGetProcAddress, which gave what it gives for API_CUDA_VERSION */
    NAMED_OTHER,     /* likewise, but it gave an older or a newer function */
};

/* The row to handle the call by. Never NULL: it is of SAFETY_UNKNOWN if the handler would read
 * arguments that this version of the function may not have. */
const struct api *rule_row(const char *name, enum name_form form);

/* NULL for SAFETY_LOOKUP, which is the hooks' own. */
handler *rule_handler(const struct api *api);

/* The named function does what we cannot see: keeps every wait from now on. */
void rules_note_unknown(const char *name);

#endif
