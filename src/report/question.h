/* Puts one question to each process of a trace: the work of `whywait replay` and `whywait order`.
 * A process may lack what is asked about; the question fails only if all of them do. */
#ifndef WHYWAIT_REPORT_QUESTION_H
#define WHYWAIT_REPORT_QUESTION_H

#include "job/settings.h"
#include "query/what_if.h"

struct question {
    const char *trace;     /* a file, or a folder of them */
    const char *json_path; /* or NULL */
    struct diagnose_settings settings;
};

/* How long would the run have taken with these changes? */
bool ask_what_if(struct question *q, const struct what_if *what_if, struct error *err);

/* What orders these two kernels? They are named as for find_order(). */
bool ask_order(struct question *q, const char *first, const char *second, struct error *err);

#endif
