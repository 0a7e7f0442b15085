/* The sentences of a comparison. Its tables are made in tables.c. */
#include "report/diff/story.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "diagnose/significance.h"
#include "report/phrases.h"

/* The sentence on the gain names so many findings. */
enum { MAX_NAMED_FIXES = 3 };

static struct quantity time_text(double ns)
{
    return duration(llround(ns));
}

static const char *per_unit(const struct time_change *time)
{
    return time->unit == UNIT_STEP ? " a step" : "";
}

static char *why_no_times(const struct comparison *c)
{
    enum which_run run = c->runs[OLD]->budget.gpus && c->runs[OLD]->budget.span_ns ? NEW : OLD;

    return xasprintf("Step times cannot be compared: the %s run has no budget, since it shows no "
                     "work on a GPU or is a report from an earlier version.",
                     run == OLD ? "old" : "new");
}

static char *headline(const struct comparison *c)
{
    const struct time_change *time = &c->time;
    if (time->unit == UNIT_NONE)
        return why_no_times(c);

    const char *subject = "A step";
    if (time->unit == UNIT_SPAN)
        subject = is_selection(c->runs[NEW]) ? "The range" : "From first to last, the GPU's work";

    char *text = xasprintf("%s took %s, and now takes %s: ", subject, time_text(time->ns[OLD]).text,
                           time_text(time->ns[NEW]).text);

    if (time->is_clear)
        append(&text, "%s %s (%+.0f%%).", time_text(fabs(time->change_ns)).text,
               time->change_ns > 0 ? "slower" : "faster", time->percent);
    else
        append(&text, "no clear change (%s, %+.1f%%).", signed_duration(time->change_ns).text,
               time->percent);
    return text;
}

static char *noise_sentence(const struct comparison *c)
{
    const struct time_change *time = &c->time;
    const struct step_summary *old = &c->runs[OLD]->steps;
    const struct step_summary *new = &c->runs[NEW]->steps;
    char *text = NULL;

    if (time->has_noise)
        append(&text,
               "Its %s steps vary by ±%s, and the %s before by ±%s, so noise explains up to %s of "
               "that.",
               grouped(new->count).text, duration(new->deviation_ns).text, grouped(old->count).text,
               duration(old->deviation_ns).text, time_text(time->noise_ns).text);
    else if (time->unit != UNIT_NONE)
        append(&text,
               "The noise is unknown, since that takes the times of several steps of each run.");

    /* Where it is large, these times would else seem to contradict the runs' own reports. */
    double overhead_ns = fmax(time->overhead_ns[OLD], time->overhead_ns[NEW]);
    if (text && overhead_ns * 100 >= fmin(time->ns[OLD], time->ns[NEW]) * WARNING_PERCENT)
        append(&text, " The profiler's own cost is taken out: %s now, and %s before.",
               time_text(time->overhead_ns[NEW]).text, time_text(time->overhead_ns[OLD]).text);
    return text;
}

static char *list_fixed(const struct promise *promise)
{
    char *list = NULL;

    for (uint32_t i = 0; i < promise->fixed.count && i < MAX_NAMED_FIXES; i++) {
        const struct finding *f = promise->fixed.at[i].was;
        char *place = location_phrase(&f->site);

        separate(&list, ", ");
        append(&list, "%s%s", cause_info(f->cause)->name, place);
        free(place);
    }

    if (promise->fixed.count > MAX_NAMED_FIXES)
        append(&list, " and %u more", promise->fixed.count - MAX_NAMED_FIXES);
    return list;
}

static char *gain_sentence(const struct promise *promise, const struct time_change *time)
{
    if (!promise->fixed.count)
        return NULL;

    char *text = list_fixed(promise);
    set_text(&text, "For %s, the old report promised %s %s%s (%.0f%%). ", text,
             saving_qualifier(promise->is_upper_bound), time_text(promise->ns).text, per_unit(time),
             100 * promise->ns / fmax(1, time->ns[OLD]));

    if (time->change_ns < 0)
        append(&text, "The real gain is %s (%.0f%%).", time_text(-time->change_ns).text,
               -time->percent);
    else
        append(&text, "That loss is gone, but nothing was gained.");

    if (promise->left_ns * 100 >= time->ns[NEW] * WARNING_PERCENT)
        append(&text, " The new report promises %s more.", time_text(promise->left_ns).text);
    return text;
}

static char *findings_sentence(const struct comparison *c)
{
    const struct analysis *old = c->runs[OLD];
    const struct analysis *new = c->runs[NEW];
    char *text = NULL;

    for (enum change_kind kind = 0; kind < CHANGE_COUNT; kind++) {
        if (c->counts[kind]) {
            separate(&text, ", ");
            append(&text, "%u %s", c->counts[kind], change_names[kind]);
        }
    }
    if (!text)
        text = xstrdup("no waits in either run");
    if (new->why_incomplete)
        append(&text, ", as far as the new recording goes, which is incomplete");

    set_text(
        &text,
        "Findings: %s. The host waited %s for the GPU, and now %s; the run took %s, and now %s.",
        text, duration(old->host_wait_ns).text, duration(new->host_wait_ns).text,
        duration(old->wall_ns).text, duration(new->wall_ns).text);
    return text;
}

static char *place_of(const struct change *change)
{
    const struct finding *f = latest_finding(change);
    const struct finding *was = change->was;
    char *text = site_phrase(f);

    if (f->inside)
        append(&text, ", inside %s", f->inside);
    if (was && was->site.line && was->site.line != f->site.line)
        append(&text, " (was line %u)", was->site.line);
    return text;
}

static struct change_words word_change(const struct change *change)
{
    const struct finding *f = latest_finding(change);
    struct change_words words = {
        .change = change,
        .title = xasprintf("%s %s[%s]", change_names[change->kind], severity_names[f->severity],
                           cause_info(f->cause)->name),
        .message = f->words.message,
        .place = place_of(change),
    };

    if (f->source_line)
        words.source = f->source_line + strspn(f->source_line, " \t");

    texts_add(&words.remarks, xstrdup(f->words.evidence));
    if (change->was && change->now)
        texts_add(&words.remarks,
                  xasprintf("before (%s): %s", severity_names[change->was->severity],
                            change->was->words.evidence));
    if (is_regression(change))
        texts_add(&words.remarks, xasprintf("fix: %s", f->words.fix));
    return words;
}

/* One that both runs have comes once. */
static texts list_notices(const notice_list *old, const notice_list *new)
{
    texts notices = {0};

    for (uint32_t i = 0; i < old->count; i++)
        if (!notices_have(new, old->at[i].text))
            texts_add(&notices, xasprintf("in the old run, %s", old->at[i].text));
    for (uint32_t i = 0; i < new->count; i++)
        texts_add(&notices, xstrdup(new->at[i].text));
    return notices;
}

struct story story_of(const struct comparison *c, bool all)
{
    struct story story = {
        .comparison = c,
        .headline = headline(c),
        .noise = noise_sentence(c),
        .gain = gain_sentence(&c->promise, &c->time),
        .findings = findings_sentence(c),
        .notices = list_notices(&c->runs[OLD]->notices, &c->runs[NEW]->notices),
    };

    for (enum split split = 0; split < SPLIT_COUNT; split++)
        story.tables[split] = tabulate(&c->time, split, all);

    for (uint32_t i = 0; i < c->changes.count; i++)
        if (all || c->changes.at[i].kind != CHANGE_SAME)
            VEC_PUSH(&story.changes, word_change(&c->changes.at[i]));
    return story;
}

void story_free(struct story *story)
{
    for (enum split split = 0; split < SPLIT_COUNT; split++)
        change_table_free(&story->tables[split]);

    for (uint32_t i = 0; i < story->changes.count; i++) {
        free(story->changes.at[i].title);
        free(story->changes.at[i].place);
        texts_free(&story->changes.at[i].remarks);
    }
    free(story->changes.at);

    texts_free(&story->notices);
    free(story->headline);
    free(story->noise);
    free(story->gain);
    free(story->findings);
}
