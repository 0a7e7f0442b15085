/* A loop of queries makes millions of calls. After its first few, a query is recorded only if its
 * answer is news or a while has passed, and that record then spans those left out before it. */
#ifndef WHYWAIT_INJECT_RECORD_POLLS_H
#define WHYWAIT_INJECT_RECORD_POLLS_H

#include "inject/record/log.h"

/* On entry to a query: when the loop that it is deep in began, or 0. */
int64_t polls_enter(void);
/* On entry to any other call. */
void polls_end(void);
/* On leaving a query: whether to record it. */
bool polls_leave(struct call_record *call);

#endif
