/* It looks into a few slices that are spread evenly over the run. */
#include "job/run_pauses.h"

#include <stdatomic.h>

#include "base/threads.h"
#include "diagnose/diagnose.h"
#include "diagnose/diagnosis.h"
#include "model/segments.h"

struct survey_of_pauses {
    struct slices *all;
    const struct diagnose_options *options;
    atomic_uint next_look;

    struct turns turns; /* guards what follows */
    struct known_pauses known;
};

static void *look(void *closure)
{
    struct survey_of_pauses *s = closure;
    uint32_t count = slices_count(s->all);

    /* As many as can be looked into at once. They hold seconds of the run, so a kind of pause that
     * takes a percent of it has some dozen samples there. */
    uint32_t looks = (uint32_t)min64(MAX_WORKERS, count);

    for (uint32_t i; (i = atomic_fetch_add(&s->next_look, 1)) < looks;) {
        struct trace *t = slice_preview(s->all, count * (2 * i + 1) / (2 * looks));
        struct diagnosis *d = diagnosis_begin(t, s->options);

        turn_begin(&s->turns, i);
        learn_pauses(d->m, &d->sites, &s->known);
        turn_end(&s->turns);

        diagnosis_free(d);
        trace_close(t);
    }
    return NULL;
}

struct known_pauses find_run_pauses(struct slices *all, const struct diagnose_options *options,
                                    uint32_t workers)
{
    struct survey_of_pauses s = {.all = all, .options = options, .turns = TURNS_INITIALIZER};

    if (all->outline.has_samples)
        run_workers(workers, look, &s);
    return s.known;
}
