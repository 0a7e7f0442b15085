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

    /* A slice has the steps that the host begins in its own time, and the run's median. */
    bool is_open;       /* its last bound begins one more, whose end only a later slice sees */
    struct span extent; /* of all steps of the run, as far as this trace reaches */
};

/* Only the calls in selected time, and before `first_fault`, count. */
struct steps steps_find(const struct model *m, const struct sites *sites,
                        const struct regions *regions, uint32_t first_fault);
/* The same in a slice. */
struct steps steps_of_slice(const struct model *m, const struct sites *sites,
                            const struct regions *regions, uint32_t first_fault,
                            const struct run_loop *known);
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

/* How many of these steps, the first of a loop with `rounds` in all, are warm-up. Sets *is_settled
 * to whether further ones could change that. */
uint32_t warm_up_of(const struct steps *steps, uint64_t rounds, bool *is_settled);

/* The step that a time lies in, or NONE. */
uint32_t step_at(const struct steps *steps, int64_t ns);
/* Whether a step took so much longer than the others that it needs a reason of its own. */
bool is_slow_step(int64_t ns, int64_t median_ns);
bool is_outlier(const struct steps *steps, uint32_t step);

/* Where the 95th percentile stands among so many sorted lengths. */
static inline uint64_t p95_index(uint32_t count)
{
    return ((uint64_t)count * 95 + 99) / 100 - 1;
}

/* The steps of one search for the loop, which is left in *loop without its rounds. */
struct steps steps_search(const struct model *m, const struct sites *sites,
                          const struct regions *regions, uint32_t first_fault, bool among_phases,
                          struct loop *loop);

#endif
