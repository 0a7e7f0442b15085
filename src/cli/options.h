/* Reads a verb's options from a table, and suggests the nearest name for a mistyped one. */
#ifndef WHYWAIT_CLI_OPTIONS_H
#define WHYWAIT_CLI_OPTIONS_H

#include "base/alloc.h"
#include "base/error.h"

/* Exactly one of the targets is set. A table ends with an entry that has no name. */
struct option_spec {
    const char *name; /* with its dashes */
    bool *flag;
    const char **value; /* as `--name VALUE` or `--name=VALUE` */
    word_list *values;  /* the same, repeatable */
    const char *bare;   /* with `value`: only `=VALUE` counts, and the bare name means this */
};

/* Collects what is no option into `rest`. With `stop_early`, the first such word ends the options,
 * as a program's name must; `--` always does. */
bool options_parse(int argc, char **argv, const struct option_spec *specs, bool stop_early,
                   word_list *rest, struct error *err);

/* Reads an option's value as a number from `least` to `most`. */
bool option_number(const char *name, const char *text, double least, double most, double *number,
                   struct error *err);
bool option_integer(const char *name, const char *text, int64_t least, int64_t most,
                    int64_t *integer, struct error *err);

/* Whether `typed` is a better misspelling of `name` than *best, which starts as 0. */
bool is_nearer(const char *typed, const char *name, size_t *best);

#endif
