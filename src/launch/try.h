/* Measures what --fix gains, and checks that it changes nothing: the work of `whywait try`. */
#ifndef WHYWAIT_LAUNCH_TRY_H
#define WHYWAIT_LAUNCH_TRY_H

#include "launch/fix.h"

struct try_request {
    word_list command;     /* ends with NULL */
    int64_t runs;          /* without --fix, and as many with it */
    double timeout_s;      /* of each run; 0 for none */
    const char *ignore;    /* a regular expression for lines that are not compared, or NULL */
    const char *json_path; /* or NULL */
    bool all;
    struct fix fix;
};

/* Sets *changed if the program's status or output was different under --fix. */
bool try_fix(struct try_request *request, bool *changed, struct error *err);

#endif
