/* Sizes the table of correlations for a trace. */
#include "trace/correlations.h"

#include <stdlib.h>

/* Calls that were not recorded use up correlations too, so the array has gaps. */
enum { MAX_DENSE_SLOTS_PER_CALL = 8 };

struct correlations correlations_new(const struct trace *t)
{
    uint32_t lowest = NONE;
    uint32_t highest = 0;

    for (uint32_t i = 0; i < t->calls.count; i++) {
        uint32_t correlation = t->calls.at[i].correlation;

        if (correlation && correlation < lowest)
            lowest = correlation;
        if (correlation > highest)
            highest = correlation;
    }

    int64_t wanted = max64(0, (int64_t)highest - lowest + 1);
    uint32_t count = (uint32_t)min64(wanted, MAX_DENSE_SLOTS_PER_CALL * (int64_t)t->calls.count);
    return (struct correlations){
        .dense = new_indices(count), .first = lowest, .dense_count = count};
}

void correlations_free(struct correlations *c)
{
    free(c->dense);
    map_free(&c->sparse);
}
