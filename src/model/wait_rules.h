/* What a call waits for according to the rules, whatever the timeline shows of that call. */
#ifndef WHYWAIT_MODEL_WAIT_RULES_H
#define WHYWAIT_MODEL_WAIT_RULES_H

#include "model/model.h"

/* By the table of calls, and for polling loops. */
enum wait_scope scope_by_rule(const struct model *m, const struct call *call);

/* Whether every launch of this run waits for its own kernel. */
bool all_launches_block(const struct model *m);

/* Whether CUDA_LAUNCH_BLOCKING is known to be on. */
bool setting_blocks_launches(const struct trace *t);

#endif
