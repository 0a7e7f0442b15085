/* Any kernel may use such a variable, so the first of each kind is all that a report needs. */
#include "inject/record/managed.h"

#include <stdatomic.h>

#include "inject/common/cubin.h"
#include "inject/record/log.h"

static bool has_managed_variable(const struct cubin *cubin)
{
    for (size_t i = 0; i < cubin->symbol_count; i++)
        if (cubin_symbol(cubin, i).is_managed)
            return true;
    return false;
}

void managed_note_module(const void *image, size_t bytes)
{
    static atomic_bool has_recorded_variables, has_recorded_managed;

    struct cubin cubin;
    if (has_recorded_variables && has_recorded_managed)
        return;

    /* Code that cannot be read may have any. */
    bool is_readable = cubin_open(&cubin, (struct span){.at = image, .bytes = bytes});
    if (!has_recorded_variables && (!is_readable || cubin.has_variables))
        has_recorded_variables = log_record(RECORD_VARIABLES, 0, NULL, 0);

    if (!has_recorded_managed && is_readable && has_managed_variable(&cubin))
        has_recorded_managed = log_record(RECORD_MANAGED_VARIABLE, 0, NULL, 0);
}
