/* A comparison put into words, once, for the terminal, Markdown and the page. All of its texts may
 * hold the program's own, and so must be escaped. */
#ifndef WHYWAIT_REPORT_DIFF_STORY_H
#define WHYWAIT_REPORT_DIFF_STORY_H

#include "query/diff.h"
#include "report/diff/tables.h"

/* What became of one finding. */
struct change_words {
    const struct change *change;
    char *title; /* "new warning[readback]" */
    const char *message;
    char *place;
    const char *source; /* or NULL */
    texts remarks;
};

struct story {
    const struct comparison *comparison;

    char *headline;
    char *noise; /* what the change is held against, or NULL */
    char *gain;  /* promised and real, or NULL */
    struct change_table tables[SPLIT_COUNT];

    char *findings; /* how many came and went */
    VEC(struct change_words) changes;
    texts notices;
};

/* With `all`, it has what has not changed too. It borrows the comparison. */
struct story story_of(const struct comparison *c, bool all);
void story_free(struct story *story);

/* What comes before each of a comparison's warnings. */
#define NOT_COMPARABLE "the runs may not be comparable: "

#endif
