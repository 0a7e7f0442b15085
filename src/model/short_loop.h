/* A loop that only launches, and has too few rounds to be told from a model's layers by its count.
 */
#ifndef WHYWAIT_MODEL_SHORT_LOOP_H
#define WHYWAIT_MODEL_SHORT_LOOP_H

#include "model/pattern.h"

/* Whether the rounds of `anchor` are steps all the same, in a program that has no other loop. */
bool is_time_loop(const struct pattern *p, const struct statement *anchor);

#endif
