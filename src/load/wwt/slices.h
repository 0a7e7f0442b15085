/* A long recording as a row of slices; see trace/slice.h. */
#ifndef WHYWAIT_LOAD_WWT_SLICES_H
#define WHYWAIT_LOAD_WWT_SLICES_H

#include "load/wwt/cuts.h"

struct slices;

uint32_t slices_count(const struct slices *all);
/* The slice whose own time holds this time of the run. */
uint32_t slice_at(const struct slices *all, int64_t ns);

/* The finished trace of a slice. Several threads may call this at once. It waits for the slice
 * before, so each must be asked for, in their order. */
struct trace *slice_load(struct slices *all, uint32_t index);
/* Lets that begin again with the first. */
void slices_rewind(struct slices *all);

/* Any one slice by itself, without the calls before it. */
struct trace *slice_preview(const struct slices *all, uint32_t index);

/* For wwt.c. What the arguments point to must outlive the result. */
struct slices *slices_new(const struct survey *s, const struct recording *r,
                          const struct block_file *file, const slice_cuts *cuts);
void slices_free(struct slices *all);

#endif
