/* The program's loop. A step is one round of it: a batch, a token, a time step. */
#ifndef WHYWAIT_MODEL_STEPS_H
#define WHYWAIT_MODEL_STEPS_H

#include "frames/sites.h"
#include "model/loop.h"
#include "model/regions.h"
#include "model/work.h"

struct steps {
    /* Where each step after warm-up begins, and at last where the last one ends. A step begins when
     * the host has reached it and the GPU has finished the step before. Empty if there is no loop.
     */
    times_ns bounds_ns;
    uint32_t warm_up; /* steps before those */
    uint32_t call;    /* one that comes once a step, or NONE */
    int64_t median_ns, p95_ns;
};

/* Only the calls in selected time, and before `first_fault`, count. */
struct steps steps_find(const struct model *m, const struct sites *sites,
                        const struct regions *regions, uint32_t first_fault);
void steps_free(struct steps *steps);

static inline uint32_t step_count(const struct steps *steps)
{
    return steps->bounds_ns.count ? steps->bounds_ns.count - 1 : 0;
}

static inline struct span step_span(const struct steps *steps, uint32_t step)
{
    return (struct span){steps->bounds_ns.at[step], steps->bounds_ns.at[step + 1]};
}

/* From the start of the first to the end of the last. There must be one. */
static inline struct span steps_span(const struct steps *steps)
{
    return (struct span){steps->bounds_ns.at[0], steps->bounds_ns.at[step_count(steps)]};
}

/* The step that a time lies in, or NONE. */
uint32_t step_at(const struct steps *steps, int64_t ns);
/* Whether a step took so much longer than the others that it needs a reason of its own. */
bool is_outlier(const struct steps *steps, uint32_t step);

#endif
