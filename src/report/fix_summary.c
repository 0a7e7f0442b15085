/* Tells people which waits --fix removed, which it kept, and why. */
#include "report/fix_summary.h"

#include "report/json.h"

#include <stdlib.h>

#include "base/text.h"

enum { MAX_OF_A_KIND = 4, WORTH_VOUCHING_NS = 1000000 };

static void print_totals(const struct screen *s, const struct fixes *fixes)
{
    char *lead = xstrdup("whywait --fix");
    for (uint32_t i = 0; i < fixes->remedies.count; i++)
        append(&lead, "%c%s", i ? ',' : '=', fixes->remedies.at[i]);
    append(&lead, ": ");
    char *text = xasprintf("%s wait%s removed, %s kept", grouped(fixes->removed).text,
                           plural(fixes->removed), grouped(fixes->kept).text);
    if (fixes->reused)
        append(&text, "; %s of %s allocations came from the cache", grouped(fixes->reused).text,
               grouped(fixes->allocations).text);
    if (fixes->cleared_blocking)
        append(&text, "; CUDA_LAUNCH_BLOCKING cleared");
    screen_paragraph(s, INK_BOLD, lead, INK_PLAIN, "%s.", text);
    free(text);
    free(lead);
}

static void print_wait(const struct screen *s, const struct treated_wait *wait)
{
    char lead[32], *place = location_text(&wait->site);
    snprintf(lead, sizeof lead, "  %-8s", treatment_names[wait->treatment]);
    char *text =
        xasprintf("%s%s%s, %s call%s", wait->api, wait->site.is_known ? " at " : "",
                  wait->site.is_known ? place : "", grouped(wait->count).text, plural(wait->count));
    if (wait->treatment >= WAIT_KEPT)
        append(&text, ", %s", duration(wait->blocked_ns).text);
    if (wait->treatment == WAIT_PAID)
        append(&text, ": it had to make up for removed waits");
    else if (wait->why)
        append(&text, ": %s", wait->why);
    screen_paragraph(s, INK_FRAME, lead, INK_PLAIN, "%s", text);
    free(text);
    free(place);
}

static void print_vouching(const struct screen *s, const struct fixes *fixes)
{
    for (uint32_t i = 0; i < fixes->waits.count; i++) {
        const struct treated_wait *wait = &fixes->waits.at[i];
        if (!wait->can_vouch || wait->blocked_ns < WORTH_VOUCHING_NS || !wait->site.line)
            continue;
        char *word = vouch_text(&wait->site);
        screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN,
                         "if you know that nothing relies on that wait, add --vouch %s", word);
        free(word);
        return;
    }
}

void print_fixes(const struct screen *s, const struct fixes *fixes, bool all)
{
    uint32_t shown[TREATMENT_COUNT] = {0}, hidden = 0;
    print_totals(s, fixes);
    for (uint32_t i = 0; i < fixes->waits.count; i++) {
        const struct treated_wait *wait = &fixes->waits.at[i];
        if (all || shown[wait->treatment]++ < MAX_OF_A_KIND)
            print_wait(s, wait);
        else
            hidden++;
    }
    if (hidden)
        screen_paragraph(s, INK_PLAIN, "  ", INK_PLAIN, "and %u more (--all)", hidden);
    print_vouching(s, fixes);
    if (fixes->cleared_blocking)
        screen_paragraph(s, INK_WARNING, "caution: ", INK_PLAIN,
                         "a program may depend on blocking launches, so check its results");
    if (fixes->fault_at_exit)
        screen_paragraph(s, INK_ERROR, "error: ", INK_PLAIN,
                         "a kernel failed (%s), which a removed wait would have told the "
                         "program. Run it without --fix",
                         fixes->fault_at_exit);
}

void write_fixes(json *j, const struct fixes *fixes)
{
    json_object(j, "fix");
    write_texts(j, "remedies", &fixes->remedies);
    json_integer(j, "removed", (int64_t)fixes->removed);
    json_integer(j, "kept", (int64_t)fixes->kept);
    json_integer(j, "allocations", (int64_t)fixes->allocations);
    json_integer(j, "reused", (int64_t)fixes->reused);
    json_bool(j, "cleared_launch_blocking", fixes->cleared_blocking);
    json_text(j, "fault_at_exit", fixes->fault_at_exit);
    json_array(j, "waits");
    for (uint32_t i = 0; i < fixes->waits.count; i++) {
        const struct treated_wait *wait = &fixes->waits.at[i];
        json_object(j, NULL);
        json_text(j, "outcome", treatment_names[wait->treatment]);
        json_text(j, "reason", wait->reason);
        json_text(j, "message", wait->why);
        json_text(j, "api", wait->api);
        json_integer(j, "count", (int64_t)wait->count);
        json_integer(j, "blocked_ns", wait->blocked_ns);
        write_location(j, "site", &wait->site);
        json_object_end(j);
    }
    json_array_end(j);
    json_object_end(j);
}
