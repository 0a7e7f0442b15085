/* Finds a cause's row. */
#include "diagnose/causes.h"

#include <string.h>

#define AS_ROW(id, name) [CAUSE_##id] = &name##_cause,
static const struct cause_info *const rows[CAUSE_COUNT] = {CAUSES(AS_ROW)};

const char *const severity_names[SEVERITY_COUNT] = {"note", "warning", "error"};

const struct cause_info *cause_info(enum cause cause)
{
    return rows[cause];
}

enum cause cause_named(const char *name)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (strcmp(rows[cause]->name, name) == 0)
            return cause;
    return CAUSE_COUNT;
}

enum severity severity_named(const char *name)
{
    if (!name)
        return SEVERITY_COUNT;

    for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++)
        if (strcmp(severity_names[severity], name) == 0)
            return severity;
    return SEVERITY_COUNT;
}
