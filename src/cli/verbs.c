/* The table of verbs. */
#include "cli/verbs.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

const struct verb *const verbs[] = {
    &run_verb,  &capture_verb, &top_verb,    &try_verb,   &report_verb, &replay_verb, &order_verb,
    &diff_verb, &explain_verb, &doctor_verb, &probe_verb, &layout_verb, NULL,
};

const struct verb *find_verb(const char *name)
{
    for (size_t i = 0; verbs[i]; i++)
        if (strcmp(verbs[i]->name, name) == 0)
            return verbs[i];
    return NULL;
}

/* In a verb's help, each option begins a line. */
static bool has_option(const struct verb *verb, const char *option)
{
    char *start = xasprintf("\n  %.*s", (int)strcspn(option, "="), option);
    bool is_listed = false;

    for (const char *at = verb->help; !is_listed && (at = strstr(at, start)); at++)
        is_listed = strchr(" [", at[strlen(start)]) != NULL;

    free(start);
    return is_listed;
}

const struct verb *verb_with_option(const char *option)
{
    for (size_t i = 0; verbs[i]; i++)
        if (has_option(verbs[i], option))
            return verbs[i];
    return NULL;
}
