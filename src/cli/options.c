/* Option parsing. getopt_long would accept abbreviations, which then could never be taken back. */
#include "cli/options.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 40, MAX_EDITS = 3 };

static size_t edit_distance(const char *a, size_t a_length, const char *b)
{
    size_t row[LONGEST_NAME + 1];
    for (size_t i = 0; i <= a_length; i++)
        row[i] = i;
    for (; *b; b++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= a_length; i++) {
            size_t replaced = diagonal + (a[i - 1] != *b);
            diagonal = row[i];
            row[i] = (size_t)min64((int64_t)replaced, min64(row[i], row[i - 1]) + 1);
        }
    }
    return row[a_length];
}

bool is_nearer(const char *typed, const char *name, size_t *best)
{
    size_t length = strcspn(typed, "=");
    if (length > LONGEST_NAME)
        return false;
    size_t edits = edit_distance(typed, length, name);
    if (edits > MAX_EDITS || edits * 3 > strlen(name) || MAX_EDITS + 1 - edits <= *best)
        return false;
    *best = MAX_EDITS + 1 - edits;
    return true;
}

static bool refuse(const char *verb, const char *word, const struct option_spec *specs,
                   struct error *err)
{
    const char *nearest = NULL;
    for (size_t best = 0; specs->name; specs++)
        if (is_nearer(word, specs->name, &best))
            nearest = specs->name;
    if (nearest)
        return fail(err, "unknown option %s; did you mean %s?", word, nearest);
    return fail(err, "unknown option %s; see whywait %s --help", word, verb);
}

/* The end of the table if the word names no option. */
static const struct option_spec *spec_of(const struct option_spec *spec, const char *word)
{
    size_t length = strcspn(word, "=");
    while (spec->name && (strncmp(spec->name, word, length) != 0 || spec->name[length]))
        spec++;
    return spec;
}

/* Takes the option at argv[*at], and moves *at past its value. */
static bool take(int argc, char **argv, int *at, const struct option_spec *specs, struct error *err)
{
    const char *word = argv[*at];
    size_t length = strcspn(word, "=");
    const struct option_spec *spec = spec_of(specs, word);
    if (!spec->name)
        return refuse(argv[0], word, specs, err);
    const char *value = word[length] ? word + length + 1 : spec->bare;
    if (spec->flag) {
        *spec->flag = true;
        return !value || fail(err, "%s takes no value", spec->name);
    }
    if (!value && *at + 1 < argc && strcmp(argv[*at + 1], "--") != 0 &&
        !spec_of(specs, argv[*at + 1])->name)
        value = argv[++*at];
    if (!value || !*value)
        return fail(err, "%s needs a value", spec->name);
    if (spec->values)
        VEC_PUSH(spec->values, value);
    else
        *spec->value = value;
    return true;
}

bool options_parse(int argc, char **argv, const struct option_spec *specs, bool stop_early,
                   word_list *rest, struct error *err)
{
    bool ended = false;
    for (int at = 1; at < argc; at++) {
        if (ended || argv[at][0] != '-' || !argv[at][1]) {
            VEC_PUSH(rest, argv[at]);
            ended |= stop_early;
        } else if (strcmp(argv[at], "--") == 0) {
            ended = true;
        } else if (!take(argc, argv, &at, specs, err)) {
            return false;
        }
    }
    return true;
}

bool option_number(const char *name, const char *text, double least, double most, double *number,
                   struct error *err)
{
    char *end;
    *number = strtod(text, &end);
    if (end == text || *end || !(*number >= least && *number <= most))
        return fail(err, "%s takes a number from %g to %g, not '%s'", name, least, most, text);
    return true;
}

bool option_integer(const char *name, const char *text, int64_t least, int64_t most,
                    int64_t *integer, struct error *err)
{
    double number;
    if (!option_number(name, text, (double)least, (double)most, &number, err))
        return false;
    *integer = (int64_t)number;
    return (double)*integer == number || fail(err, "%s takes a whole number, not '%s'", name, text);
}
