/* whywait explain */
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/verbs.h"
#include "diagnose/causes.h"
#include "report/screen.h"

static void print_code(const char *title, const char *code)
{
    printf("\n%s:\n", title);
    for (size_t length; *code; code += length + (code[length] == '\n')) {
        length = strcspn(code, "\n");
        printf("    %.*s\n", (int)length, code);
    }
}

static void explain_cause(const struct screen *s, const struct cause_text *cause)
{
    char *lead = xasprintf("%s: ", cause->name);
    screen_paragraph(s, INK_BOLD, lead, INK_PLAIN, "%s", cause->why);
    putchar('\n');
    screen_paragraph(s, INK_BOLD, "Fix: ", INK_PLAIN, "%s.", cause->fix);
    if (cause->before) {
        print_code("Before", cause->before);
        print_code("After", cause->after);
    }
    free(lead);
}

static bool can_have(const struct api *api, enum cause cause)
{
    if (api->async ? cause == CAUSE_BLOCKING_COPY && api->kind != API_COPY
                   : cause == CAUSE_PAGEABLE_COPY)
        return false;
    return causes[cause].calls & 1u << api->kind &&
           !(cause == CAUSE_READBACK && api->direction == COPY_H2D);
}

/* The likeliest cause comes first in the table, and is explained in full. */
static void explain_call(const struct screen *s, const char *name)
{
    const struct api *api = api_find(name);
    char *lead = xasprintf("%s: ", name), *others = NULL;
    bool is_first = true;
    screen_paragraph(s, INK_BOLD, lead, INK_PLAIN, "%s", api_behaviour(api));
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (can_have(api, cause) && is_first) {
            putchar('\n');
            explain_cause(s, &causes[cause]);
            is_first = false;
        } else if (can_have(api, cause)) {
            append(&others, "%s%s", others ? ", " : "", causes[cause].name);
        }
    }
    if (others) {
        putchar('\n');
        screen_paragraph(s, INK_PLAIN, "", INK_PLAIN, "Its other causes: %s.", others);
    }
    free(others);
    free(lead);
}

static void print_markdown(void)
{
    puts("# Causes\n\n`whywait explain --markdown` writes this page; `whywait explain CAUSE` or "
         "`whywait explain cudaFree`\n"
         "prints one entry. [How the diagnosis decides](diagnosis.md) has the rules behind them.");
    for (const struct cause_text *cause = causes; cause < causes + CAUSE_COUNT; cause++) {
        printf("\n## %s\n\n%s\n\n**Fix:** %s.\n", cause->name, cause->why, cause->fix);
        if (cause->before)
            printf("\n```\n// before\n%s\n\n// after\n%s\n```\n", cause->before, cause->after);
    }
}

static bool refuse(const char *word, struct error *err)
{
    const char *nearest = NULL;
    for (size_t cause = 0, best = 0; cause < CAUSE_COUNT; cause++)
        if (is_nearer(word, causes[cause].name, &best))
            nearest = causes[cause].name;
    if (nearest)
        return fail(err, "'%s' is no cause; did you mean %s?", word, nearest);
    return fail(err,
                "'%s' is no cause, and no CUDA call that whywait has a rule for; whywait explain "
                "lists the causes",
                word);
}

static bool explain(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    (void)outcome;
    bool markdown = false;
    word_list topics = {0};
    struct screen s = screen_of(stdout);
    bool done =
        options_parse(argc, argv, (struct option_spec[]){{"--markdown", .flag = &markdown}, {0}},
                      false, &topics, err);
    if (done && markdown)
        print_markdown();
    for (enum cause cause = 0; done && !markdown && !topics.count && cause < CAUSE_COUNT; cause++)
        printf("%-18s %.*s\n", causes[cause].name, (int)strcspn(causes[cause].why, "."),
               causes[cause].why);
    for (uint32_t i = 0; done && i < topics.count; i++) {
        if (i)
            putchar('\n');
        if (cause_named(topics.at[i]) != CAUSE_COUNT)
            explain_cause(&s, &causes[cause_named(topics.at[i])]);
        else if (api_find(topics.at[i])->kind != API_OTHER)
            explain_call(&s, topics.at[i]);
        else
            done = refuse(topics.at[i], err);
    }
    free(topics.at);
    return done;
}

const struct verb explain_verb = {
    "explain",
    "say when and why a cause or a CUDA call blocks, and how to fix it",
    "usage: whywait explain [--markdown] [CAUSE|CALL...]\n\n"
    "With no word it lists the causes; --markdown prints them all as a page.\n\n"
    "examples:\n"
    "  whywait explain readback\n"
    "  whywait explain cudaMemcpyAsync\n",
    explain,
};
