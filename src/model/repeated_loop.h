/* Finds the program's main loop from the pattern of its calls. */
#ifndef WHYWAIT_MODEL_REPEATED_LOOP_H
#define WHYWAIT_MODEL_REPEATED_LOOP_H

#include "frames/sites.h"
#include "model/loop.h"
#include "model/regions.h"
#include "model/work.h"

/* Only the calls in selected time, and before `first_fault`, count. */
struct loop repeated_loop(const struct model *m, const struct sites *sites,
                          const struct regions *regions, uint32_t first_fault);

/* In a slice: the rounds of the run's loop, however few. */
struct loop repeated_rounds(const struct model *m, const struct sites *sites,
                            const struct regions *regions, uint32_t first_fault,
                            const struct run_loop *known);
/* When in the whole run calls with the name and the stack of this one begin. */
struct recurrence call_recurrence(const struct trace *t, uint32_t call);

#endif
