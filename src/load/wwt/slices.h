/* The slices of a long recording. */
#ifndef WHYWAIT_LOAD_WWT_SLICES_H
#define WHYWAIT_LOAD_WWT_SLICES_H

#include "load/slices.h"
#include "load/wwt/survey.h"

/* What the arguments point to must outlive the result. */
struct slices *recorded_slices_new(const struct survey *s, const struct recording *r,
                                   const struct block_file *file, const slice_cuts *cuts);
void recorded_slices_free(struct slices *slices);

#endif
