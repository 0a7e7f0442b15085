/* Sums up the waits of many stacks and processes, so that each line of the user's appears once for
 * each outcome and reason. */
#include "diagnose/fix_summary.h"

#include <stdlib.h>
#include <string.h>

static void wait_free(struct fixed_wait *wait)
{
    free(wait->culprit);
    free(wait->api);
    location_free(&wait->site);
}

/* Either may be NULL. */
static bool is_same_text(const char *a, const char *b)
{
    if (!a || !b)
        return a == b;
    return strcmp(a, b) == 0;
}

/* Where there is no line, the offset tells places apart. */
static bool is_same_place(const struct location *a, const struct location *b)
{
    if (a->line != b->line || (!a->line && a->offset != b->offset))
        return false;
    return is_same_text(a->file, b->file) && is_same_text(a->module, b->module);
}

static bool belong_together(const struct fixed_wait *a, const struct fixed_wait *b)
{
    return a->outcome == b->outcome && a->reason == b->reason &&
           is_same_text(a->culprit, b->culprit) && is_same_text(a->api, b->api) &&
           is_same_place(&a->site, &b->site);
}

void fixes_add(struct fixes *fixes, struct fixed_wait wait)
{
    if (wait.outcome == WAIT_REMOVED || wait.outcome == WAIT_VOUCHED)
        fixes->removed += wait.count;
    else if (wait.outcome == WAIT_KEPT)
        fixes->kept += wait.count;

    for (uint32_t i = 0; i < fixes->waits.count; i++) {
        struct fixed_wait *known = &fixes->waits.at[i];
        if (!belong_together(known, &wait))
            continue;

        known->count += wait.count;
        known->blocked_ns += wait.blocked_ns;
        wait_free(&wait);
        return;
    }

    VEC_PUSH(&fixes->waits, wait);
}

static int compare_waits(const void *left, const void *right)
{
    const struct fixed_wait *a = left;
    const struct fixed_wait *b = right;

    if (a->outcome != b->outcome)
        return compare64(a->outcome, b->outcome);
    if (a->blocked_ns != b->blocked_ns)
        return compare64(b->blocked_ns, a->blocked_ns);
    if (a->count != b->count)
        return compare64((int64_t)b->count, (int64_t)a->count);
    return compare64(a->site.line, b->site.line);
}

void fixes_sort(struct fixes *fixes)
{
    VEC_SORT(&fixes->waits, compare_waits);
}

void fixes_free(struct fixes *fixes)
{
    if (!fixes)
        return;

    for (uint32_t i = 0; i < fixes->waits.count; i++)
        wait_free(&fixes->waits.at[i]);
    free(fixes->waits.at);
    texts_free(&fixes->remedies);
    free(fixes);
}
