/* The slices of a long trace that another profiler wrote. */
#ifndef WHYWAIT_LOAD_IMPORT_SLICES_H
#define WHYWAIT_LOAD_IMPORT_SLICES_H

#include "load/slices.h"
#include "load/spill.h"

/* In place of builder_link() and builder_finish(), after spill_finish(). The builder's trace must
 * have its start and end. It stands for the whole run: what is added to its tables and notices
 * later is in every slice.
 *
 * NULL if the trace is short, or has flaws that only the whole shows how to mend. The builder then
 * has all events again. */
struct slices *imported_slices_new(struct builder *b, struct spill *spill,
                                   const struct capture_options *options);
void imported_slices_free(struct slices *slices);

#endif
