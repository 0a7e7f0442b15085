/* CUPTI refuses some GPUs and some ways of running them, and another version would do the same. */
#ifndef WHYWAIT_INJECT_RECORD_REFUSALS_H
#define WHYWAIT_INJECT_RECORD_REFUSALS_H

#include <cupti_result.h>

/* Why it refuses and what to do, as a sentence. NULL if the result is no such refusal. */
const char *refusal_reason(CUptiResult result);

#endif
