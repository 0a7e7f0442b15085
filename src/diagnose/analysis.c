/* Owns an analysis's memory, and puts its findings in order. */
#include "diagnose/analysis.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "diagnose/chart.h"
#include "diagnose/fix_summary.h"

enum { WORTH_SHOWING_NS = 100000, WORTH_FIXING_NS = 1000000 };

void location_free(struct location *where)
{
    free(where->function);
    free(where->file);
    free(where->module);
}

void finding_free(struct finding *f)
{
    char *owned[] = {f->api,           f->words.message, f->words.evidence, f->words.fix,
                     f->words.command, f->source_line,   f->source_before,  f->library,
                     f->inside,        f->kernel,        f->range,          f->process,
                     f->suppressed};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    texts_free(&f->words.details);
    texts_free(&f->words.pays_with);
    texts_free(&f->callers);
    location_free(&f->site);
    for (uint32_t i = 0; i < f->stack.count; i++)
        location_free(&f->stack.at[i]);
    for (uint32_t i = 0; i < f->waited_for.count; i++) {
        free(f->waited_for.at[i].name);
        free(f->waited_for.at[i].stream);
        location_free(&f->waited_for.at[i].site);
    }
    free(f->stack.at);
    free(f->waited_for.at);
}

void analysis_free(struct analysis *a)
{
    if (!a)
        return;
    for (uint32_t i = 0; i < a->findings.count; i++)
        finding_free(&a->findings.at[i]);
    for (uint32_t i = 0; i < a->suppressed.count; i++)
        finding_free(&a->suppressed.at[i]);
    for (uint32_t i = 0; i < a->charts.count; i++)
        chart_free(a->charts.at[i]);
    free(a->charts.at);
    void *owned[] = {a->findings.at, a->suppressed.at, a->command, a->device,
                     a->tool,        a->path,          a->process};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    texts_free(&a->notices);
    texts_free(&a->doubts);
    fixes_free(a->fixes);
    free(a);
}

char *location_text(const struct location *where)
{
    if (where->file && where->line)
        return xasprintf("%s:%u", base_name(where->file), where->line);
    if (where->function)
        return xstrdup(where->function);
    if (where->module)
        return xasprintf("%s+0x%" PRIx64, base_name(where->module), where->offset);
    return xstrdup("an unknown place");
}

char *vouch_text(const struct location *where)
{
    char *place = location_text(where);
    if (where->module && contains_any(base_name(where->module), LIST(".so")))
        append(&place, "@%s", where->module);
    char *word = as_shell_word(place);
    free(place);
    return word;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int64_t keys[][2] = {{b->severity, a->severity},
                         {a->is_start_up, b->is_start_up},
                         {b->severity ? b->saving_ns : 0, a->severity ? a->saving_ns : 0},
                         {b->blocked_ns, a->blocked_ns},
                         {a->cause, b->cause},
                         {a->site.line, b->site.line},
                         {b->count, a->count}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return compare64(keys[i][0], keys[i][1]);
    return strcmp(a->words.message, b->words.message);
}

static const struct finding *longest_wait(const struct analysis *a)
{
    const struct finding *longest = NULL;
    for (const struct finding *f = a->findings.at; f && f < a->findings.at + a->findings.count; f++)
        if (!f->is_start_up && f->waited_for.count &&
            f->blocked_ns > (longest ? longest->blocked_ns : WORTH_SHOWING_NS))
            longest = f;
    return longest;
}

void analysis_rank(struct analysis *a)
{
    VEC_SORT(&a->findings, compare_findings);
    a->is_worth_fixing = a->predicted_saving_ns >= max64(WORTH_FIXING_NS, a->judged_ns / 200);
    const struct finding *longest = longest_wait(a);
    for (uint32_t i = 0; i < a->findings.count; i++) {
        struct finding *f = &a->findings.at[i];
        f->id = i + 1;
        f->is_longest_wait = f == longest;
        f->is_shown = f->severity != SEVERITY_NOTE || f == longest ||
                      (longest && f->cause == CAUSE_NARROW_LAUNCH &&
                       strcmp(f->kernel, longest->waited_for.at[0].name) == 0);
    }
    charts_link(a);
}
