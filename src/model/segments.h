/* Cuts the host's pauses into segments, each with what the host did in it. */
#ifndef WHYWAIT_MODEL_SEGMENTS_H
#define WHYWAIT_MODEL_SEGMENTS_H

#include "model/outside_waits.h"
#include "model/steps.h"

/* Fills m->segments. Apart from the outside waits, only the time in `span` is cut. */
void segments_find(struct model *m, const struct sites *sites, const struct steps *steps,
                   const spans *span, const outside_waits *waits);

#endif
