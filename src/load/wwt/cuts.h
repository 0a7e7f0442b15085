/* Where a long recording is cut into slices. */
#ifndef WHYWAIT_LOAD_WWT_CUTS_H
#define WHYWAIT_LOAD_WWT_CUTS_H

#include "load/wwt/survey.h"

/* On the file's clock. The first slice has no start, and the last no end. */
struct slice_cut {
    struct extent own;
    struct extent seen;  /* that and the margins */
    int64_t work_end_ns; /* the work of its last calls is sought until then */
    uint32_t thinning;   /* it takes one in so many of the host's samples */
};

typedef VEC(struct slice_cut) slice_cuts;

/* Slices of about `size` ticks, with margins of at least `margin`. */
slice_cuts cut_slices(const struct survey *s, uint32_t size, uint32_t margin);

#endif
