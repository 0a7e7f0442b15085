/* Names must be typed in full. getopt_long() would accept abbreviations, and a new option could
 * then break a script that uses one. */
#include "cli/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/spelling.h"
#include "cli/verbs.h"
#include "launch/python.h"

struct parser {
    const char *verb;
    const struct option_spec *specs;
    char **next; /* the words that are still to be read */
    char **end;
};

/* `word` is `--name` or `--name=VALUE`. Returns NULL if there is no such option. */
static const struct option_spec *find_spec(const struct parser *p, const char *word)
{
    size_t length = strcspn(word, "=");

    for (const struct option_spec *spec = p->specs; spec->name; spec++)
        if (strlen(spec->name) == length && strncmp(spec->name, word, length) == 0)
            return spec;
    return NULL;
}

static bool refuse_unknown(const struct parser *p, const char *word, struct error *err)
{
    struct suggestion suggestion = {.typed = word};

    for (const struct option_spec *spec = p->specs; spec->name; spec++)
        suggestion_consider(&suggestion, spec->name);

    const struct verb *owner = verb_with_option(word);
    if (owner)
        return fail(err, "%s is an option of whywait %s, not of %s; see whywait %s --help", word,
                    owner->name, p->verb, p->verb);

    if (suggestion.nearest)
        return fail(err, "unknown option %s; did you mean %s?", word, suggestion.nearest);
    return fail(err, "unknown option %s; see whywait %s --help", word, p->verb);
}

/* A value may begin with dashes, as in `--ignore '--- took'`. But in `--json --all` the value was
 * forgotten, and NULL is returned. */
static const char *take_value(struct parser *p)
{
    if (p->next == p->end || strcmp(*p->next, "--") == 0 || find_spec(p, *p->next))
        return NULL;
    return *p->next++;
}

/* In `--fix sync ./app` the value lacks its equals sign, and /bin/sync would be run. */
static bool is_followed_by_value(const struct parser *p, const struct option_spec *spec)
{
    if (!spec->implied || p->end - p->next < 2)
        return false;

    char *values = xasprintf(",%s,", spec->implied);
    char *first = xasprintf(",%.*s,", (int)strcspn(*p->next, ","), *p->next);
    bool is_among_them = strstr(values, first) != NULL;

    free(values);
    free(first);
    return is_among_them;
}

static bool parse_option(struct parser *p, const char *word, struct error *err)
{
    const struct option_spec *spec = find_spec(p, word);
    if (!spec)
        return refuse_unknown(p, word, err);

    const char *equals = strchr(word, '=');
    if (spec->flag) {
        if (equals)
            return fail(err, "%s takes no value", spec->name);
        *spec->flag = true;
        return true;
    }

    if (!equals && is_followed_by_value(p, spec))
        return fail(err, "write %s=%s; or, if %s is your program, put -- before it", word, *p->next,
                    *p->next);

    const char *value;
    if (equals)
        value = equals + 1;
    else if (spec->implied)
        value = spec->implied;
    else
        value = take_value(p);
    if (!value || !*value)
        return fail(err, "%s needs a value", spec->name);

    if (spec->values)
        VEC_PUSH(spec->values, value);
    else
        *spec->value = value;
    return true;
}

static bool parse(int argc, char **argv, const struct option_spec *specs, bool stop_at_operand,
                  word_list *operands, struct error *err)
{
    struct parser p = {.verb = argv[0], .specs = specs, .next = argv + 1, .end = argv + argc};

    while (p.next < p.end) {
        const char *word = *p.next++;
        if (strcmp(word, "--") == 0)
            break;

        /* A lone "-" is an operand, and so is the -m that starts a command. */
        bool starts_command = stop_at_operand && strcmp(word, PYTHON_MODULE_OPTION) == 0;
        if (word[0] == '-' && word[1] && !starts_command) {
            if (!parse_option(&p, word, err))
                return false;
            continue;
        }

        VEC_PUSH(operands, word);
        if (stop_at_operand)
            break;
    }

    for (; p.next < p.end; p.next++)
        VEC_PUSH(operands, *p.next);
    return true;
}

bool options_parse(int argc, char **argv, const struct option_spec *specs, word_list *operands,
                   struct error *err)
{
    return parse(argc, argv, specs, false, operands, err);
}

bool options_parse_command(int argc, char **argv, const struct option_spec *specs,
                           word_list *command, struct error *err)
{
    if (!parse(argc, argv, specs, true, command, err))
        return false;
    if (!command->count)
        return fail(err, "%s needs a program; see whywait %s --help", argv[0], argv[0]);

    VEC_PUSH(command, NULL);
    return python_complete_command(command, err);
}

bool option_number(const char *name, const char *text, double min, double max, double *number,
                   struct error *err)
{
    if (!text)
        return true;

    char *end;
    double value = strtod(text, &end);
    bool is_in_range = value >= min && value <= max; /* false for "nan" */
    if (end == text || *end || !is_in_range)
        return fail(err, "%s takes a number from %g to %g, not '%s'", name, min, max, text);

    *number = value;
    return true;
}

bool option_integer(const char *name, const char *text, int64_t min, int64_t max, int64_t *integer,
                    struct error *err)
{
    if (!text)
        return true;

    double value;
    if (!option_number(name, text, (double)min, (double)max, &value, err))
        return false;
    if (value != (double)(int64_t)value)
        return fail(err, "%s takes a whole number, not '%s'", name, text);

    *integer = (int64_t)value;
    return true;
}

bool option_time(const char *name, const char *text, int64_t *ns, struct error *err)
{
    /* Thirty years. Twice that, added to the date, still fits into 64-bit nanoseconds. */
    const double min_s = 0.001;
    const double max_s = 1e9;
    double seconds = 0;

    if (!option_number(name, text, min_s, max_s, &seconds, err))
        return false;
    if (text)
        *ns = (int64_t)(seconds * (double)SECOND);
    return true;
}
