/* The report for people. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "report/fix_summary.h"
#include "report/report.h"
#include "report/screen.h"
#include "report/timeline/strip.h"

enum { MAX_SHOWN = 8 };

static void print_headline(const struct screen *s, const struct analysis *a)
{
    char *text =
        xasprintf("%s ran %s", a->command ? a->command : "the program", duration(a->wall_ns).text);
    if (a->processes > 1)
        append(&text, " in %u %s", a->processes, a->all_are_ranks ? "ranks" : "processes");
    if (a->device)
        append(&text, " on %s %s", strchr("AEIOUN", *a->device) ? "an" : "a", a->device);
    if (a->signal)
        append(&text, " and was ended by signal %d (%s)", a->signal, strsignal(a->signal));
    if (a->pinpointed) {
        append(&text, ", with a wait after each launch; so no savings are given.");
    } else {
        if (a->processes > 1)
            append(&text, ". The host of %s waited longest for the GPU, %s", a->process,
                   duration(a->host_wait_ns).text);
        else
            append(&text, ". Its host waited %s for the GPU", duration(a->host_wait_ns).text);
        if (a->judged_ns < a->wall_ns)
            append(&text, " in the %s judged", duration(a->judged_ns).text);
        if (a->is_worth_fixing)
            append(&text, "; %s %s can be won back", a->is_upper_bound ? "up to" : "about",
                   duration(a->predicted_saving_ns).text);
        append(&text, ".");
    }
    screen_paragraph(s, INK_BOLD, "whywait: ", INK_PLAIN, "%s", text);
    free(text);
}

static void print_source_line(const struct screen *s, uint32_t number, const char *text,
                              size_t margin)
{
    char lead[32];
    snprintf(lead, sizeof lead, "%5u | ", number);
    screen_clipped(s, INK_FRAME, lead, text + margin);
}

static size_t indent_of(const char *line)
{
    return strspn(line, " \t");
}

static void print_source(const struct screen *s, const struct finding *f)
{
    const char *before =
        f->source_before && f->source_before[indent_of(f->source_before)] ? f->source_before : NULL;
    size_t indent = indent_of(f->source_line);
    size_t margin = before && indent_of(before) < indent ? indent_of(before) : indent;
    if (before)
        print_source_line(s, f->site.line - 1, before, margin);
    print_source_line(s, f->site.line, f->source_line, margin);
    char lead[32];
    snprintf(lead, sizeof lead, "      | %*s^ ",
             (int)min64((int64_t)(indent - margin), s->width < 60 ? 0 : 8), "");
    screen_paragraph(s, INK_FRAME, lead, INK_PLAIN, "%s", f->words.evidence);
}

static void print_place(const struct screen *s, const struct finding *f)
{
    char *place = location_text(&f->site);
    if (f->site.line && f->site.function)
        append(&place, " in %s", f->site.function);
    for (uint32_t i = 0; i < f->callers.count; i++)
        append(&place, ", from %s", f->callers.at[i]);
    if (f->site.is_known)
        screen_paragraph(s, INK_FRAME, "  --> ", INK_PLAIN, "%s", place);
    free(place);
}

static void print_point(const struct screen *s, const char *label, const char *text)
{
    screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN, "%s%s", label, text);
}

static void print_context(const struct screen *s, const struct finding *f, const struct analysis *a)
{
    char *text = NULL;
    if (f->library || f->inside)
        append(&text, "inside %s%s%s", f->library ? f->library : "",
               f->library && f->inside ? ": " : "", f->inside ? f->inside : "");
    if (f->range)
        append(&text, "%sin the range \"%s\"", text ? ", " : "", f->range);
    if (a->processes > 1)
        append(&text, "%sin %u of %u %s; the times are those of the worst, %s", text ? "; " : "",
               f->processes, a->processes, a->all_are_ranks ? "ranks" : "processes", f->process);
    if (text)
        print_point(s, "", text);
    free(text);
}

static void print_fix(const struct screen *s, const struct finding *f)
{
    char *text = xstrdup(f->words.fix);
    if (f->promises_saving && f->saving_percent >= 0.5)
        append(&text, ". Saves %s %s (%.0f%%)", f->is_upper_bound ? "up to" : "about",
               duration(f->saving_ns).text, f->saving_percent);
    else if (f->promises_saving && f->saving_ns >= 1000000)
        append(&text, ". Saves only %s here", duration(f->saving_ns).text);
    else if (f->promises_saving)
        append(&text, ". That gains next to nothing here");
    for (uint32_t i = 0; i < f->words.pays_with.count; i++)
        append(&text, "%s%s",
               !i                                 ? ", but only together with the fix for "
               : i + 1 < f->words.pays_with.count ? ", "
                                                  : " and ",
               f->words.pays_with.at[i]);
    if (f->words.pays_with.count && f->saving_alone_ns >= 1000000)
        append(&text, "; alone, %s", duration(f->saving_alone_ns).text);
    print_point(s, "fix: ", text);
    free(text);
    if (f->words.command) { /* on one line, to be copied */
        screen_put(s, INK_FRAME, "   = ");
        screen_put(s, INK_PLAIN, "run: ");
        screen_put(s, INK_BOLD, f->words.command);
        fputc('\n', s->out);
    }
}

static void print_finding(const struct screen *s, const struct finding *f, const struct analysis *a)
{
    char *lead = xasprintf("%s[%s]: ", severity_names[f->severity], causes[f->cause].name);
    fputc('\n', s->out);
    screen_paragraph(s, severity_ink(f->severity), lead, INK_BOLD, "%s", f->words.message);
    free(lead);
    print_place(s, f);
    if (f->source_line)
        print_source(s, f);
    else
        print_point(s, "", f->words.evidence);
    if (f->id == 1)
        print_strip(s, &f->strip);
    print_context(s, f, a);
    if (f->promises_saving && f->idle_after_ns >= max64(1000000, f->saving_ns / 10))
        screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN,
                         "the GPU then sat idle for %s while the host went on",
                         duration(f->idle_after_ns).text);
    for (uint32_t i = 0; i < f->words.details.count; i++)
        print_point(s, "", f->words.details.at[i]);
    print_fix(s, f);
}

static void print_health(const struct screen *s, const struct analysis *a)
{
    if (!a->gpu_busy_ns || a->pinpointed) {
        screen_paragraph(s, INK_PLAIN, "", INK_PLAIN, "Nothing here needs fixing.");
        return;
    }
    screen_paragraph(s, INK_PLAIN, "", INK_PLAIN,
                     "%s. The GPU worked for %s, and for %s of that (%.0f%%) "
                     "the host was free to work beside it.",
                     a->is_worth_fixing ? "No single fix gains 2% of the run"
                                        : "No wait is worth fixing",
                     duration(a->gpu_busy_ns).text, duration(a->overlap_ns).text,
                     100.0 * (double)a->overlap_ns / (double)a->gpu_busy_ns);
    if (a->is_host_bound)
        screen_paragraph(s, INK_PLAIN, "", INK_PLAIN,
                         "The GPU was idle for most of the time: the host sets the pace.");
}

static void print_footer(const struct screen *s, const struct analysis *a, const uint32_t *hidden,
                         const char *trace)
{
    char *text = NULL;
    for (int severity = SEVERITY_COUNT; severity-- > 0;)
        if (hidden[severity])
            append(&text, "%s%u %s%s", text ? ", " : "", hidden[severity], severity_names[severity],
                   plural(hidden[severity]));
    if (text)
        append(&text, " hidden (--all).");
    if (a->suppressed.count)
        append(&text, "%s%u suppressed.", text ? " " : "", a->suppressed.count);
    if (a->dropped)
        append(&text, "%s%s records dropped.", text ? " " : "", grouped(a->dropped).text);
    if (trace)
        append(&text, "%sTrace: %s", text ? " " : "", trace);
    if (text || a->notices.count || (a->is_worth_fixing && a->doubts.count))
        fputc('\n', s->out);
    for (uint32_t i = 0; i < a->notices.count; i++)
        screen_paragraph(s, INK_NOTE, "notice: ", INK_PLAIN, "%s", a->notices.at[i]);
    for (uint32_t i = 0; a->is_worth_fixing && i < a->doubts.count; i++)
        screen_paragraph(s, INK_NOTE, "caution: ", INK_PLAIN, "the savings may be off: %s",
                         a->doubts.at[i]);
    if (text)
        screen_paragraph(s, INK_PLAIN, "", INK_PLAIN, "%s", text);
    free(text);
}

void report_terminal(const struct analysis *a, FILE *out, bool all, const char *trace)
{
    struct screen s = screen_of(out);
    uint32_t hidden[SEVERITY_COUNT] = {0}, shown = 0;
    print_headline(&s, a);
    if (!a->findings.count || a->findings.at[0].severity == SEVERITY_NOTE)
        print_health(&s, a);
    for (uint32_t i = 0; i < a->findings.count; i++) {
        const struct finding *f = &a->findings.at[i];
        if (all || f->is_longest_wait || (f->is_shown && shown++ < MAX_SHOWN))
            print_finding(&s, f, a);
        else
            hidden[f->severity]++;
    }
    if (a->fixes) {
        fputc('\n', out);
        print_fixes(&s, a->fixes, all);
    }
    print_footer(&s, a, hidden, trace);
}
