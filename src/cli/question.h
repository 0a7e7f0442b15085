/* What `replay` and `order` share: one question, put to each process of a trace. */
#ifndef WHYWAIT_CLI_QUESTION_H
#define WHYWAIT_CLI_QUESTION_H

#include "base/json.h"
#include "cli/outputs.h"

struct question {
    struct judging judging;
    const char *json_path;
    /* Prints to `out` and writes one object to `j`; `out` may be NULL. */
    bool (*answer)(const struct diagnosis *d, const void *closure, FILE *out, json *j,
                   struct error *err);
    const void *closure;
    const char *if_several; /* why it cannot be put to several files, or NULL */
};

#define QUESTION_OPTIONS(q)                \
    JUDGING_OPTIONS(&(q)->judging),        \
    {                                      \
        "--json", .value = &(q)->json_path \
    }
#define QUESTION_HELP \
    "  --json FILE        write the answer as JSON; - is standard output\n" JUDGING_HELP

/* Fails if no process has an answer. */
bool question_ask(struct question *q, const char *trace, struct error *err);

#endif
