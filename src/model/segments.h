/* Cuts the host's pauses into segments, each with what the host did in it. */
#ifndef WHYWAIT_MODEL_SEGMENTS_H
#define WHYWAIT_MODEL_SEGMENTS_H

#include "model/outside_waits.h"
#include "model/samples.h"
#include "model/steps.h"

/* Adds those of the trace's long pauses that samples fell into. */
void learn_pauses(struct model *m, const struct sites *sites, struct known_pauses *known);

/* Fills m->segments. Apart from the outside waits, only the time in `span` is cut. `of_run` is NULL
 * unless the trace is a slice. */
void segments_find(struct model *m, const struct sites *sites, const struct steps *steps,
                   const spans *span, const outside_waits *waits,
                   const struct known_pauses *of_run);

#endif
