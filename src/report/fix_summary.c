/* Tells which waits --fix removed, which it kept, and why: on the terminal and in the JSON. */
#include "report/fix_summary.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "diagnose/significance.h"
#include "report/json.h"

/* With four outcomes, this many of each still fit on a screen beside the findings. */
enum { MAX_WAITS_PER_OUTCOME = 4 };

static const char *const outcome_words[WAIT_OUTCOME_COUNT] = {
    [WAIT_REMOVED] = "removed",
    [WAIT_VOUCHED] = "vouched",
    [WAIT_KEPT] = "kept",
    [WAIT_FINISHED_LATER] = "paid",
};

/* Why `launch` or `sync` did nothing. */
struct excuse {
    const char *word; /* in the JSON */
    const char *sentence;
};

static const struct excuse aside_excuses[ASIDE_REASON_COUNT] = {
    [ASIDE_RECORDING] = {"recording",
                         "--pinpoint or a profiler must see each call where it is made"},
    [ASIDE_BLOCKING] = {"blocking", "CUDA_LAUNCH_BLOCKING is set"},
    [ASIDE_ONE_CORE] = {"one-core", "the process has no second core for a submit thread"},
    [ASIDE_LIBRARY] = {"library", "OptiX or a video codec is loaded, whose work cannot be seen"},
    [ASIDE_ERROR] = {"error", "a kernel or a queued call failed"},
};

/* Any program waits a few times as it starts and ends. */
enum { FEW_WAITS = 100 };

static const struct excuse no_excuse;
static const struct excuse too_few = {"few", "the program made too few to gain anything"};
static const struct excuse no_gain = {
    "no-gain", "it was tried, and gained too little: the calls are far apart, or the program soon "
               "needs their results"};
static const struct excuse tight_loop = {
    "tight-loop", "the program reads a result back after every few calls, so a queue would only "
                  "delay them"};

static bool was_asked_for(const struct fixes *fixes, const char *remedy)
{
    for (uint32_t i = 0; i < fixes->remedies.count; i++)
        if (strcmp(fixes->remedies.at[i], remedy) == 0)
            return true;
    return false;
}

/* Trials queue a few calls even where nothing is to be gained. */
static bool is_mostly(uint64_t done, uint64_t not_done)
{
    return done > not_done;
}

/* The first trial ends overdrawn, and then a second follows, or with a comparison that is lost. */
static bool was_tried(const struct queue_stats *q)
{
    return q->trials > 1 || q->audited_direct_ns > 0;
}

static struct excuse launch_excuse(const struct queue_stats *q)
{
    if (q->aside_for != ASIDE_NONE)
        return aside_excuses[q->aside_for];
    if (is_mostly(q->queued_launches, q->direct_launches))
        return no_excuse;
    if (q->spared_trials > q->trials)
        return tight_loop;
    return was_tried(q) ? no_gain : too_few;
}

static struct excuse sync_excuse(const struct queue_stats *q)
{
    if (q->aside_for != ASIDE_NONE && q->aside_for != ASIDE_ONE_CORE)
        return aside_excuses[q->aside_for];
    if (is_mostly(q->deferred_waits, q->kept_waits))
        return no_excuse;
    if (q->sync_kept_for != KEEP_NONE)
        return (struct excuse){keep_reason_word(q->sync_kept_for),
                               keep_reason_sentence(q->sync_kept_for)};
    return was_tried(q) && q->kept_waits >= FEW_WAITS ? no_gain : too_few;
}

/* Frees the text. */
static void print_remedy(const struct screen *s, const char *name, char *text, struct excuse excuse)
{
    char *lead = xasprintf("  %-8s", name);

    if (excuse.sentence)
        append(&text, ": %s", excuse.sentence);
    screen_paragraph(s, INK_FRAME, lead, INK_PLAIN, "%s", text);
    free(lead);
    free(text);
}

/* 0 if the program never ran in turns with and without the queue. */
static double audited_speedup(const struct queue_stats *q)
{
    if (!q->audited_queued_ns)
        return 0;
    return (double)q->audited_direct_ns / (double)q->audited_queued_ns;
}

static char *queued_text(const struct queue_stats *q)
{
    if (!q->queued_launches || q->aside_for == ASIDE_ONE_CORE)
        return xstrdup("no launches queued");

    char *text = xasprintf("%s of %s launches queued", grouped(q->queued_launches).text,
                           grouped(q->queued_launches + q->direct_launches).text);
    if (q->graphed_launches)
        append(&text, ", %s of them through %s graph%s", grouped(q->graphed_launches).text,
               grouped(q->graphs_built).text, plural(q->graphs_built));

    /* The turns say little about a run in which the queue was mostly off. */
    if (audited_speedup(q) > 0 && is_mostly(q->queued_launches, q->direct_launches))
        append(&text, " (%.2f times as fast, in turns with and without)", audited_speedup(q));
    return text;
}

static char *deferred_text(const struct queue_stats *q)
{
    if (!q->deferred_waits)
        return xstrdup("no explicit waits deferred");
    return xasprintf("%s of %s explicit waits deferred", grouped(q->deferred_waits).text,
                     grouped(q->deferred_waits + q->kept_waits).text);
}

static void print_queue(const struct screen *s, const struct fixes *fixes)
{
    const struct queue_stats *q = &fixes->queue;
    bool has_launch = was_asked_for(fixes, FIX_LAUNCH);
    bool has_sync = was_asked_for(fixes, FIX_SYNC);

    if (has_launch && has_sync && q->aside_for == ASIDE_RECORDING) {
        print_remedy(s, "off", xstrdup(FIX_SYNC " and " FIX_LAUNCH), launch_excuse(q));
        return;
    }

    if (has_launch)
        print_remedy(s, FIX_LAUNCH, queued_text(q), launch_excuse(q));
    if (has_sync)
        print_remedy(s, FIX_SYNC, deferred_text(q), sync_excuse(q));
    if (q->queued_uploads)
        print_remedy(s, FIX_UPLOAD,
                     xasprintf("%s small upload%s queued", grouped(q->queued_uploads).text,
                               plural(q->queued_uploads)),
                     no_excuse);
}

/* Allocated. NULL unless the wait was kept. */
static char *why_kept(const struct fixed_wait *wait)
{
    if (wait->outcome != WAIT_KEPT)
        return NULL;

    char *text = xstrdup(keep_reason_sentence(wait->reason));
    if (wait->culprit)
        append(&text, " (%s)", wait->culprit);
    return text;
}

static void print_totals(const struct screen *s, const struct fixes *fixes)
{
    char *lead = xstrdup("whywait --fix");
    for (uint32_t i = 0; i < fixes->remedies.count; i++)
        append(&lead, "%c%s", i == 0 ? '=' : ',', fixes->remedies.at[i]);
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

/* As in "  kept    cudaFree at output.cu:15, 5 calls, 49 ms: the driver refused a call". */
static void print_wait(const struct screen *s, const struct fixed_wait *wait)
{
    char *text = xstrdup(wait->api);
    if (wait->site.is_known) {
        char *place = location_text(&wait->site);
        append(&text, " at %s", place);
        free(place);
    }
    append(&text, ", %s call%s", grouped(wait->count).text, plural(wait->count));

    char *why = why_kept(wait);
    if (why)
        append(&text, ", %s: %s", duration(wait->blocked_ns).text, why);
    else if (wait->outcome == WAIT_FINISHED_LATER)
        append(&text, ", %s: it had to make up for removed waits", duration(wait->blocked_ns).text);

    char *lead = xasprintf("  %-8s", outcome_words[wait->outcome]);
    screen_paragraph(s, INK_FRAME, lead, INK_PLAIN, "%s", text);
    free(lead);
    free(why);
    free(text);
}

static void print_waits(const struct screen *s, const struct fixes *fixes, bool all)
{
    uint32_t shown[WAIT_OUTCOME_COUNT] = {0};
    uint32_t hidden = 0;

    for (uint32_t i = 0; i < fixes->waits.count; i++) {
        const struct fixed_wait *wait = &fixes->waits.at[i];
        if (all || shown[wait->outcome] < MAX_WAITS_PER_OUTCOME) {
            print_wait(s, wait);
            shown[wait->outcome]++;
        } else {
            hidden++;
        }
    }

    if (hidden)
        screen_paragraph(s, INK_PLAIN, "  ", INK_PLAIN, "and %u more (--all)", hidden);
}

/* Only for the longest wait that --vouch would remove. */
static void suggest_vouching(const struct screen *s, const struct fixes *fixes)
{
    for (uint32_t i = 0; i < fixes->waits.count; i++) {
        const struct fixed_wait *wait = &fixes->waits.at[i];
        if (!wait->can_vouch || wait->blocked_ns < SIGNIFICANT_NS || !wait->site.line)
            continue;

        char *site = vouch_text(&wait->site);
        screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN,
                         "if you know that nothing relies on that wait, add --vouch %s", site);
        free(site);
        return;
    }
}

static void print_spared(const struct screen *s, const char *name, uint64_t calls)
{
    static const struct excuse timed = {.sentence = "the fix is timed in turns with and without, "
                                                    "and steps aside where it gains nothing"};

    if (calls)
        print_remedy(s, name,
                     xasprintf("%s call%s left to the driver", grouped(calls).text, plural(calls)),
                     timed);
}

void print_fixes(const struct screen *s, const struct fixes *fixes, bool all)
{
    print_totals(s, fixes);
    print_waits(s, fixes, all);
    suggest_vouching(s, fixes);
    print_spared(s, FIX_FREE, fixes->direct_frees);
    print_spared(s, FIX_UPLOAD, fixes->direct_uploads);
    print_queue(s, fixes);

    if (fixes->cleared_blocking)
        screen_paragraph(s, INK_WARNING, "caution: ", INK_PLAIN,
                         "a program may depend on blocking launches, so check its results");
    if (fixes->fault_at_exit)
        screen_paragraph(s, INK_ERROR, "error: ", INK_PLAIN,
                         "a kernel failed (%s), which a removed wait would have told the "
                         "program. Run it without --fix",
                         fixes->fault_at_exit);
}

static void write_wait(json *j, const struct fixed_wait *wait)
{
    char *why = why_kept(wait);

    json_object(j, NULL);
    json_text(j, "outcome", outcome_words[wait->outcome]);
    json_text(j, "reason", keep_reason_word(wait->reason));
    json_text(j, "message", why);
    json_text(j, "api", wait->api);
    json_integer(j, "count", (int64_t)wait->count);
    json_integer(j, "blocked_ns", wait->blocked_ns);
    write_location(j, "site", &wait->site);
    json_object_end(j);

    free(why);
}

static void write_excuse(json *j, struct excuse excuse)
{
    json_text(j, "reason", excuse.word);
    json_text(j, "message", excuse.sentence);
}

static void write_queue(json *j, const struct fixes *fixes)
{
    const struct queue_stats *q = &fixes->queue;

    json_integer(j, "queued_uploads", (int64_t)q->queued_uploads);
    if (was_asked_for(fixes, FIX_LAUNCH)) {
        json_object(j, FIX_LAUNCH);
        json_integer(j, "queued", (int64_t)q->queued_launches);
        json_integer(j, "direct", (int64_t)q->direct_launches);
        json_integer(j, "graphed", (int64_t)q->graphed_launches);
        json_integer(j, "graphs", (int64_t)q->graphs_built);
        json_integer(j, "compared_queued_ns", (int64_t)q->audited_queued_ns);
        json_integer(j, "compared_direct_ns", (int64_t)q->audited_direct_ns);
        write_excuse(j, launch_excuse(q));
        json_object_end(j);
    }

    if (was_asked_for(fixes, FIX_SYNC)) {
        json_object(j, FIX_SYNC);
        json_integer(j, "deferred", (int64_t)q->deferred_waits);
        json_integer(j, "kept", (int64_t)q->kept_waits);
        write_excuse(j, sync_excuse(q));
        json_object_end(j);
    }
}

void write_fixes(json *j, const struct fixes *fixes)
{
    json_object(j, "fix");
    write_texts(j, "remedies", &fixes->remedies);
    json_integer(j, "removed", (int64_t)fixes->removed);
    json_integer(j, "kept", (int64_t)fixes->kept);
    json_integer(j, "allocations", (int64_t)fixes->allocations);
    json_integer(j, "reused", (int64_t)fixes->reused);
    json_integer(j, "direct_frees", (int64_t)fixes->direct_frees);
    json_integer(j, "direct_uploads", (int64_t)fixes->direct_uploads);
    json_bool(j, "cleared_launch_blocking", fixes->cleared_blocking);
    json_text(j, "fault_at_exit", fixes->fault_at_exit);
    write_queue(j, fixes);

    json_array(j, "waits");
    for (uint32_t i = 0; i < fixes->waits.count; i++)
        write_wait(j, &fixes->waits.at[i]);
    json_array_end(j);
    json_object_end(j);
}
