/* The report for people: a headline, the findings in the form of a compiler's diagnostics, and a
 * footer. Whatever it hides, it counts in the footer. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "diagnose/significance.h"
#include "report/budget.h"
#include "report/fix_summary.h"
#include "report/phrases.h"
#include "report/ranks.h"
#include "report/report.h"
#include "report/screen.h"
#include "report/timeline/strip.h"

enum {
    /* The GPU's idle time gets a line from this share of the saving on. Less does not explain the
     * saving. */
    MIN_IDLE_PERCENT = 10,
    /* The caret follows the source line's indentation only so far, and on a narrow screen not at
     * all, since the evidence wraps in the columns to the right of it. */
    MAX_CARET_INDENT = 8,
    MIN_COLUMNS_TO_INDENT_CARET = 60,
};

static const char *processes_noun(const struct analysis *a)
{
    return a->all_are_ranks ? "ranks" : "processes";
}

/* N is among the vowels for "an NVIDIA H100". */
static const char *article_for(const char *device)
{
    return strchr("AEIOUN", *device) ? "an" : "a";
}

/* "./solver ran 2.1 s in 4 ranks on an NVIDIA H100" */
static char *run_phrase(const struct analysis *a)
{
    const char *subject = a->command ? a->command : "the program";
    char *text = xasprintf("%s ran %s", subject, duration(a->wall_ns).text);

    if (a->processes > 1)
        append(&text, " in %u %s", a->processes, processes_noun(a));
    if (a->device)
        append(&text, " on %s %s", article_for(a->device), a->device);

    char *ending = ending_phrase(a);
    if (ending)
        append(&text, " and %s", ending);
    free(ending);
    return text;
}

static void append_losses(char **text, const struct analysis *a)
{
    struct quantity wait = duration(a->host_wait_ns);

    if (a->judged_ns < a->wall_ns)
        append(text, ", of which %s are judged", duration(a->judged_ns).text);
    if (a->is_worth_fixing)
        append(text, "; %s %s can be saved", saving_qualifier(a->is_upper_bound),
               duration(a->shown_saving_ns).text);

    /* Where the GPU waits for the host, the host's own waits are beside the point. */
    if (a->host_wait_ns < SIGNIFICANT_NS)
        return;

    if (a->processes > 1)
        append(text, ". The host waited longest for the GPU in %s: %s", a->process, wait.text);
    else
        append(text, ". The host waited %s for the GPU", wait.text);
}

static void print_headline(const struct screen *s, const struct analysis *a)
{
    char *text = run_phrase(a);

    if (a->pinpointed)
        append(&text, ", with a wait after each launch; so no savings are given");
    else
        append_losses(&text, a);

    char *loss = larger_loss_phrase(a);
    if (loss)
        append(&text, ". %s", loss);
    free(loss);

    screen_paragraph(s, INK_BOLD, "whywait: ", INK_PLAIN, "%s.", text);
    free(text);
}

static void print_sentence(const struct screen *s, const char *text)
{
    screen_paragraph(s, INK_PLAIN, "", INK_PLAIN, "%s", text);
}

/* What a run without warnings and errors is told. */
static void print_health(const struct screen *s, const struct analysis *a)
{
    char *text = health_phrase(a);

    if (a->gpu_busy_ns && !a->pinpointed) {
        append(&text, ". The GPU worked for %s, and for %s of that (%.0f%%)",
               duration(a->gpu_busy_ns).text, duration(a->overlap_ns).text,
               percent_of(a->overlap_ns, a->gpu_busy_ns));
        append(&text, " the host was free to work beside it");
        fputc('\n', s->out);
    }
    screen_paragraph(s, INK_PLAIN, "", INK_PLAIN, "%s.", text);
    free(text);
}

static void print_title(const struct screen *s, const struct finding *f)
{
    char *lead = xasprintf("%s[%s]: ", severity_names[f->severity], cause_info(f->cause)->name);

    /* `replay --remove` takes this number, and the page and the JSON have it too. */
    set_text(&lead, "%u. %s", f->id, lead);
    screen_paragraph(s, severity_ink(f->severity), lead, INK_BOLD, "%s", f->words.message);
    free(lead);
}

static void print_site(const struct screen *s, const struct finding *f)
{
    if (!f->site.is_known)
        return;

    char *text = site_phrase(f);
    for (uint32_t i = 0; i < f->callers.count; i++)
        append(&text, ", from %s", f->callers.at[i]);

    screen_paragraph(s, INK_FRAME, "  --> ", INK_PLAIN, "%s", text);
    free(text);
}

static int indent_of(const char *line)
{
    return (int)strspn(line, " \t");
}

static void print_source_line(const struct screen *s, uint32_t number, const char *text)
{
    char *lead = xasprintf("%5u | ", number);

    screen_clipped(s, INK_FRAME, lead, text);
    free(lead);
}

/* Prints the line of the call, the one before it unless that is blank, and a caret with the
 * evidence. The indentation that both lines share is left out. */
static void print_source(const struct screen *s, const struct finding *f)
{
    const char *before = f->source_before;
    int indent = indent_of(f->source_line);
    int shared_indent = indent;

    if (before && before[indent_of(before)] != '\0') {
        shared_indent = (int)min64(indent, indent_of(before));
        print_source_line(s, f->site.line - 1, before + shared_indent);
    }
    print_source_line(s, f->site.line, f->source_line + shared_indent);

    int caret_indent = 0;
    if (s->width >= MIN_COLUMNS_TO_INDENT_CARET)
        caret_indent = (int)min64(indent - shared_indent, MAX_CARET_INDENT);

    char *lead = xasprintf("      | %*s^ ", caret_indent, "");
    screen_paragraph(s, INK_FRAME, lead, INK_PLAIN, "%s", f->words.evidence);
    free(lead);
}

static void print_detail(const struct screen *s, const char *text)
{
    screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN, "%s", text);
}

/* Where the finding occurs: in which library, which range, and which processes. */
static void print_context(const struct screen *s, const struct finding *f, const struct analysis *a)
{
    char *text = library_phrase(f);
    if (text)
        set_text(&text, "inside %s", text);

    if (f->range) {
        separate(&text, ", ");
        append(&text, "in the range \"%s\"", f->range);
    }
    if (a->processes > 1 && f->group != NONE) {
        separate(&text, "; ");
        append(&text, "in %u of %u %s; the times are those of the worst, %s", f->processes,
               a->processes, processes_noun(a), f->process);
    }

    if (text)
        print_detail(s, text);
    free(text);
}

/* While the GPU idles, a framework's own line is only the door to its loader or its compiler. */
static void print_library_line(const struct screen *s, const struct finding *f)
{
    bool is_relevant = !has_trait(f->cause, TRAIT_IS_IDLING) || f->library_evidence.is_others_line;

    if (f->inside_source && is_relevant)
        screen_clipped(s, INK_FRAME, "      | ", f->inside_source + indent_of(f->inside_source));
}

static void print_idle_time(const struct screen *s, const struct finding *f)
{
    int64_t min_ns = max64(SIGNIFICANT_NS, f->saving_ns * MIN_IDLE_PERCENT / 100);
    if (!f->promises_saving || f->idle_after_ns < min_ns || has_trait(f->cause, TRAIT_IS_IDLING))
        return;

    char *text = xasprintf("the GPU then sat idle for %s while the host went on",
                           duration(f->idle_after_ns).text);
    print_detail(s, text);
    free(text);
}

/* The saving is that of all the finding's lines. */
static void append_parts(char **text, const struct finding *f)
{
    if (!f->parts)
        return;

    if (f->parts == 1)
        append(text, ", together with the line below");
    else
        append(text, ", together with the %u lines below", f->parts);

    char *alone = saving_alone_phrase(f);
    if (alone)
        append(text, "; alone, %s", alone);
    free(alone);
}

static void print_advice(const struct screen *s, const struct finding *f)
{
    char *text = xasprintf("fix: %s", f->words.fix);
    char *saving = saving_phrase(f);

    if (saving)
        append(&text, ". %s", saving);
    append_parts(&text, f);
    print_detail(s, text);

    free(saving);
    free(text);
}

/* A command is never wrapped, so that it can be copied. */
static void print_command(const struct screen *s, const char *command)
{
    screen_put(s, INK_FRAME, "   = ");
    screen_put(s, INK_PLAIN, "run: ");
    screen_put(s, INK_BOLD, command);
    fputc('\n', s->out);
}

static void print_evidence(const struct screen *s, const struct finding *f)
{
    print_site(s, f);

    if (f->source_line)
        print_source(s, f);
    else
        print_detail(s, f->words.evidence);
}

/* A further line of a finding. Advice that the line before it has given is not repeated. */
static void print_part(const struct screen *s, const struct finding *part,
                       const struct finding *before)
{
    char *lead = xasprintf("  %u. and[%s]: ", part->id, cause_info(part->cause)->name);

    screen_paragraph(s, INK_FRAME, lead, INK_PLAIN, "%s", part->words.message);
    print_evidence(s, part);

    /* One line of the user's can lead to several of a library's. */
    if (part->inside_source) {
        char *library = library_phrase(part);

        screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN, "inside %s", library);
        print_library_line(s, part);
        free(library);
    }

    if (strcmp(part->words.fix, before->words.fix) != 0)
        screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN, "fix: %s", part->words.fix);
    free(lead);
}

static void print_parts(const struct screen *s, const struct finding *f, const struct analysis *a)
{
    const struct finding *before = f;

    for (uint32_t i = 0; f->parts && i < a->findings.count; i++) {
        if (a->findings.at[i].part_of == f->id) {
            print_part(s, &a->findings.at[i], before);
            before = &a->findings.at[i];
        }
    }
}

static void print_finding(const struct screen *s, const struct finding *f, const struct analysis *a)
{
    fputc('\n', s->out);
    print_title(s, f);
    print_evidence(s, f);
    if (f->id == 1)
        print_strip(s, &f->excerpt);

    print_context(s, f, a);
    print_library_line(s, f);
    print_idle_time(s, f);
    for (uint32_t i = 0; i < f->words.details.count; i++)
        print_detail(s, f->words.details.at[i]);

    print_advice(s, f);
    if (f->words.command)
        print_command(s, f->words.command);
    print_parts(s, f, a);
}

/* Counts in `hidden`, by severity, the findings that it does not print. */
static void print_findings(const struct screen *s, const struct analysis *a, bool all,
                           uint32_t hidden[SEVERITY_COUNT])
{
    uint32_t shown = 0;

    for (uint32_t i = 0; i < a->findings.count; i++) {
        const struct finding *f = &a->findings.at[i];

        if (f->part_of)
            continue;

        if (all || f->is_longest_wait) {
            print_finding(s, f, a);
        } else if (f->is_shown && shown < MAX_SHOWN) {
            print_finding(s, f, a);
            shown++;
        } else {
            hidden[f->severity]++;
        }
    }
}

/* "1 warning, 3 notes hidden (--all). 2 suppressed. Trace: a.wwt", or NULL if none of it applies */
static char *last_line(const struct analysis *a, const uint32_t hidden[SEVERITY_COUNT],
                       const char *trace)
{
    char *text = NULL;

    for (int severity = SEVERITY_COUNT - 1; severity >= 0; severity--) {
        uint32_t count = hidden[severity];
        if (count) {
            separate(&text, ", ");
            append(&text, "%u %s%s", count, severity_names[severity], plural(count));
        }
    }
    if (text)
        append(&text, " hidden (--all).");

    if (text && a->hidden_saving_ns >= SIGNIFICANT_NS)
        append(&text, " They would save %s more.", duration(a->hidden_saving_ns).text);

    if (a->suppressed.count) {
        separate(&text, " ");
        append(&text, "%u suppressed.", a->suppressed.count);
    }
    if (a->dropped) {
        separate(&text, " ");
        append(&text, "%s records dropped.", grouped(a->dropped).text);
    }
    if (trace) {
        separate(&text, " ");
        append(&text, "Trace: %s", trace);
    }
    return text;
}

static void print_footer(const struct screen *s, const struct analysis *a,
                         const uint32_t hidden[SEVERITY_COUNT], const char *trace)
{
    char *line = last_line(a, hidden, trace);

    /* Doubts about the savings matter only if the headline has promised one. */
    texts doubts = {0};
    if (a->is_worth_fixing)
        doubts = doubts_in_words(a->doubts);

    if (a->notices.count || doubts.count || line)
        fputc('\n', s->out);
    for (uint32_t i = 0; i < a->notices.count; i++)
        screen_paragraph(s, INK_NOTE, "notice: ", INK_PLAIN, "%s", a->notices.at[i].text);
    for (uint32_t i = 0; i < doubts.count; i++)
        screen_paragraph(s, INK_NOTE, "caution: ", INK_PLAIN, "the savings may be off: %s",
                         doubts.at[i]);
    texts_free(&doubts);

    if (line)
        print_sentence(s, line);
    free(line);
}

void report_terminal(const struct analysis *a, FILE *out, bool all, const char *trace)
{
    struct screen s = screen_of(out);
    print_headline(&s, a);
    if (!a->pinpointed)
        print_budget(&s, a);
    print_ranks(&s, &a->ranks);

    if (!analysis_has(a, SEVERITY_WARNING))
        print_health(&s, a);

    uint32_t hidden[SEVERITY_COUNT] = {0};
    print_findings(&s, a, all, hidden);

    if (a->fixes) {
        fputc('\n', out);
        print_fixes(&s, a->fixes, all);
    }
    print_footer(&s, a, hidden, trace);
}
