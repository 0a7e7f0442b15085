/* One such variable makes --fix keep its waits, so the first is all that a report needs to know. */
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
    static atomic_bool is_recorded;

    struct cubin cubin;
    if (is_recorded || !cubin_open(&cubin, (struct span){.at = image, .bytes = bytes}))
        return;

    if (has_managed_variable(&cubin))
        is_recorded = log_record(RECORD_MANAGED_VARIABLE, 0, NULL, 0);
}
