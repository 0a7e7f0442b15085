/* Finds the program's main loop from the pattern of its calls. */
#ifndef WHYWAIT_MODEL_REPEATED_LOOP_H
#define WHYWAIT_MODEL_REPEATED_LOOP_H

#include "frames/sites.h"
#include "model/loop.h"
#include "model/regions.h"
#include "model/work.h"

/* Only the calls in selected time, and before `first_fault`, count. `among_phases` is for a program
 * that has shown no loop without it. */
struct loop repeated_loop(const struct model *m, const struct sites *sites,
                          const struct regions *regions, uint32_t first_fault, bool among_phases);

/* In a slice: the rounds of the run's loop, however few. */
struct loop repeated_rounds(const struct model *m, const struct sites *sites,
                            const struct regions *regions, uint32_t first_fault,
                            const struct run_loop *known);

#endif
