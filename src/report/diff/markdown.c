/* A comparison as a comment on a pull request, in GitHub's Markdown.
 *
 * A backslash is not enough to keep a program's names as text there: "@team" would still notify
 * people, and "www.example.org" become a link. Only a code span is left alone. So every word that
 * is more than letters, figures and harmless punctuation goes into one. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/diff/writers.h"

static size_t longest_run_of_backticks(const char *text)
{
    size_t longest = 0;

    for (const char *at = strchr(text, '`'); at; at = strchr(at + strspn(at, "`"), '`'))
        longest = (size_t)max64((int64_t)longest, (int64_t)strspn(at, "`"));
    return longest;
}

static void put_backticks(FILE *out, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fputc('`', out);
}

/* A span ends at a fence as long as its first, and one blank inside each fence is dropped. In a
 * table, a bar would end the cell even here. */
static void put_code(FILE *out, const char *raw, bool is_in_table)
{
    char *text = as_printable(raw);
    size_t inner = longest_run_of_backticks(text);
    const char *blank = inner || !*text ? " " : "";

    put_backticks(out, inner + 1);
    fputs(blank, out);
    for (const char *at = text; *at; at++) {
        if (*at == '|' && is_in_table)
            fputc('\\', out);
        fputc(*at, out);
    }
    fputs(blank, out);
    put_backticks(out, inner + 1);
    free(text);
}

static bool is_harmless(const char *word)
{
    for (const char *at = word; *at; at++) {
        unsigned char c = (unsigned char)*at;
        bool is_decimal_point = c == '.' && at > word && isdigit((unsigned char)at[-1]) &&
                                isdigit((unsigned char)at[1]);

        if (isascii(c) && !isalnum(c) && !strchr("%'(),;+-", c) && !is_decimal_point)
            return false;
    }
    return true;
}

/* Punctuation at a word's end is the sentence's, and stays outside the span. */
static void put_word(FILE *out, char *word, bool is_in_table)
{
    size_t length = strlen(word);

    while (length && strchr(".,;:", word[length - 1]))
        length--;

    char *ending = xstrdup(word + length);
    word[length] = '\0';

    if (is_harmless(word))
        fputs(word, out);
    else
        put_code(out, word, is_in_table);
    fputs(ending, out);
    free(ending);
}

static void put_text(FILE *out, const char *raw, bool is_in_table)
{
    char *text = as_printable(raw);

    for (char *rest = text; rest;) {
        put_word(out, strsep(&rest, " "), is_in_table);
        if (rest)
            fputc(' ', out);
    }
    free(text);
}

/* `before` and `after` are Markdown. Nothing is written if `text` is NULL. */
static void put_between(FILE *out, const char *before, const char *text, const char *after)
{
    if (!text)
        return;

    fputs(before, out);
    put_text(out, text, false);
    fputs(after, out);
}

static void put_row(FILE *out, const struct table_row *row)
{
    fputs("| ", out);
    if (row->is_code)
        put_code(out, row->label, true);
    else
        put_text(out, row->label, true);

    if (row->remark) {
        fputs(" (", out);
        put_text(out, row->remark, true);
        fputc(')', out);
    }
    if (row->source) {
        fputs("<br>", out);
        put_code(out, row->source, true);
    }
    fprintf(out, " | %s | %s | %s |\n", row->old.text, row->new.text, row->change.text);
}

static void put_table(FILE *out, const struct change_table *table)
{
    if (!table->rows.count)
        return;

    fprintf(out, "\n| by %s | before | now | change |\n|---|--:|--:|--:|\n", table->heading);
    for (uint32_t i = 0; i < table->rows.count; i++)
        put_row(out, &table->rows.at[i]);
}

static void put_change(FILE *out, const struct change_words *words)
{
    fprintf(out, "\n**%s**", words->title);
    put_between(out, ": ", words->message, "\n");

    put_between(out, "- at ", words->place, words->source ? ": " : "");
    if (words->source)
        put_code(out, words->source, false);
    fputc('\n', out);

    for (uint32_t i = 0; i < words->remarks.count; i++)
        put_between(out, "- ", words->remarks.at[i], "\n");
}

void story_markdown(const struct story *story, FILE *out)
{
    const texts *warnings = &story->comparison->warnings;

    put_between(out, "### whywait: ", story->headline, "\n");
    put_between(out, "\n", story->noise, "\n");
    put_between(out, "\n", story->gain, "\n");
    for (uint32_t i = 0; i < warnings->count; i++)
        put_between(out, "\n> **Warning:** " NOT_COMPARABLE, warnings->at[i], "\n");

    for (enum split split = 0; split < SPLIT_COUNT; split++)
        put_table(out, &story->tables[split]);

    put_between(out, "\n", story->findings, "\n");
    for (uint32_t i = 0; i < story->changes.count; i++)
        put_change(out, &story->changes.at[i]);

    for (uint32_t i = 0; i < story->notices.count; i++)
        put_between(out, "\nNotice: ", story->notices.at[i], "\n");
}
