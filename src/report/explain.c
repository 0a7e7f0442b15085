/* Formats the rows of the tables, and holds no knowledge of its own about any cause. */
#include "report/explain.h"

#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "base/spelling.h"
#include "base/text.h"
#include "diagnose/causes.h"
#include "report/screen.h"

void explain_list(FILE *out)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct cause_info *info = cause_info(cause);
        int first_sentence = (int)strcspn(info->why, ".");

        fprintf(out, "%-18s %.*s\n", info->name, first_sentence, info->why);
    }
}

void explain_markdown(FILE *out)
{
    fputs("# Causes\n\n"
          "`whywait explain --markdown` writes this page; `whywait explain CAUSE` or "
          "`whywait explain cudaFree`\n"
          "prints one entry. [How the diagnosis decides](internals/diagnosis.md) has the rules "
          "behind them.\n",
          out);

    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct cause_info *info = cause_info(cause);

        fprintf(out, "\n## %s\n\n%s\n\n**Fix:** %s.\n", info->name, info->why, info->fix);
        if (info->before)
            fprintf(out, "\n```\n// before\n%s\n\n// after\n%s\n```\n", info->before, info->after);
    }
}

/* Code is indented, and never wrapped. */
static void print_code(FILE *out, const char *title, const char *code)
{
    fprintf(out, "\n%s:\n", title);

    while (*code) {
        size_t length = strcspn(code, "\n");

        fprintf(out, "    %.*s\n", (int)length, code);
        code += length;
        if (*code == '\n')
            code++;
    }
}

/* A paragraph that begins with "NAME: " in bold. */
static void print_entry(const struct screen *s, const char *name, const char *text)
{
    char *lead = xasprintf("%s: ", name);

    screen_paragraph(s, INK_BOLD, lead, INK_PLAIN, "%s", text);
    free(lead);
}

static void explain_cause(const struct screen *s, enum cause cause)
{
    const struct cause_info *info = cause_info(cause);

    print_entry(s, info->name, info->why);
    fputc('\n', s->out);
    screen_paragraph(s, INK_BOLD, "Fix: ", INK_PLAIN, "%s.", info->fix);

    if (info->before) {
        print_code(s->out, "Before", info->before);
        print_code(s->out, "After", info->after);
    }
}

/* A cause's row lists kinds of calls. The causes of copies also depend on the form of the call. */
static bool call_can_have(const struct api *api, enum cause cause)
{
    if (api->unmaps)
        return cause == CAUSE_FREE || cause == CAUSE_SLOW_CALL;
    if (cause == CAUSE_BLOCKING_COPY && api->async && api->kind != API_COPY)
        return false;
    if (cause == CAUSE_PAGEABLE_COPY && !api->async)
        return false;
    if (cause == CAUSE_READBACK && api->direction == COPY_H2D)
        return false;

    return cause_info(cause)->calls & UINT64_C(1) << api->kind;
}

/* The likeliest cause comes first in the table, and is explained in full. The others are named. */
static void explain_call(const struct screen *s, const char *name, const struct api *api)
{
    bool is_first = true;
    char *others = NULL;

    print_entry(s, name, api_behaviour(api));

    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (!call_can_have(api, cause))
            continue;

        if (is_first) {
            fputc('\n', s->out);
            explain_cause(s, cause);
            is_first = false;
        } else {
            append(&others, "%s%s", others ? ", " : "", cause_info(cause)->name);
        }
    }

    if (others) {
        fputc('\n', s->out);
        screen_paragraph(s, INK_PLAIN, "", INK_PLAIN, "Its other causes: %s.", others);
    }
    free(others);
}

static bool refuse_topic(const char *topic, struct error *err)
{
    struct suggestion suggestion = {.typed = topic};

    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        suggestion_consider(&suggestion, cause_info(cause)->name);

    if (suggestion.nearest)
        return fail(err, "'%s' is no cause; did you mean %s?", topic, suggestion.nearest);
    return fail(err,
                "'%s' is no cause, and no CUDA call that whywait has a rule for; whywait explain "
                "lists the causes",
                topic);
}

bool explain_topic(const char *topic, FILE *out, struct error *err)
{
    struct screen s = screen_of(out);
    enum cause cause = cause_named(topic);
    const struct api *api = api_find(topic);

    if (cause != CAUSE_COUNT)
        explain_cause(&s, cause);
    else if (api->kind != API_OTHER || api->unmaps)
        explain_call(&s, topic, api);
    else
        return refuse_topic(topic, err);
    return true;
}
