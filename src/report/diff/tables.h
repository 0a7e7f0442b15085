/* The splits of a change in time, as tables for people. */
#ifndef WHYWAIT_REPORT_DIFF_TABLES_H
#define WHYWAIT_REPORT_DIFF_TABLES_H

#include "query/time_change.h"

struct table_row {
    char *label;
    bool is_code;       /* the label is the program's own word, such as a kernel or a line */
    char *remark;       /* "was line 41", or NULL */
    const char *source; /* of a line, or NULL */

    struct quantity old, new, change;
    double change_ns;
};

struct change_table {
    const char *heading;
    VEC(struct table_row) rows; /* empty if the table has nothing to tell */
};

/* Parts that have hardly changed share the last row, unless `all` are asked for. */
struct change_table tabulate(const struct time_change *time, enum split split, bool all);
void change_table_free(struct change_table *table);

/* "+1.2 ms" */
struct quantity signed_duration(double ns);

#endif
