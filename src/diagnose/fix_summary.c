/* Sums up the treated waits of many stacks and processes. */
#include "diagnose/fix_summary.h"

#include <stdlib.h>
#include <string.h>

const char *const treatment_names[TREATMENT_COUNT] = {"removed", "vouched", "kept", "paid"};

static void wait_free(struct treated_wait *wait)
{
    free(wait->why);
    free(wait->api);
    location_free(&wait->site);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_alike(const struct treated_wait *a, const struct treated_wait *b)
{
    return a->treatment == b->treatment && a->site.line == b->site.line &&
           (a->site.line || a->site.offset == b->site.offset) && same_text(a->why, b->why) &&
           same_text(a->api, b->api) && same_text(a->site.file, b->site.file) &&
           same_text(a->site.module, b->site.module);
}

void fixes_add(struct fixes *fixes, struct treated_wait wait)
{
    fixes->removed += wait.treatment <= WAIT_VOUCHED ? wait.count : 0;
    fixes->kept += wait.treatment == WAIT_KEPT ? wait.count : 0;
    for (uint32_t i = 0; i < fixes->waits.count; i++) {
        struct treated_wait *known = &fixes->waits.at[i];
        if (is_alike(known, &wait)) {
            known->count += wait.count;
            known->blocked_ns += wait.blocked_ns;
            wait_free(&wait);
            return;
        }
    }
    VEC_PUSH(&fixes->waits, wait);
}

static int compare_waits(const void *left, const void *right)
{
    const struct treated_wait *a = left, *b = right;
    if (a->treatment != b->treatment)
        return compare64(a->treatment, b->treatment);
    if (a->blocked_ns != b->blocked_ns)
        return compare64(b->blocked_ns, a->blocked_ns);
    return a->count != b->count ? compare64((int64_t)b->count, (int64_t)a->count)
                                : compare64(a->site.line, b->site.line);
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
