/* A sum keeps the digest of its first piece, and adds those of the others to it. */
#include "diagnose/digest_sums.h"

#include "diagnose/clips.h"

/* The map of a job has so many cells, but each rank no fewer than the second number. */
enum { JOB_PERIODS = 32768, MIN_PERIODS = 32 };

struct digest *digest_new(const struct diagnosis *d, const struct analysis *a)
{
    struct digest *digest = xmalloc(sizeof *digest);
    uint32_t processes = (uint32_t)max64(1, d->options->processes);

    *digest = (struct digest){
        .process = xstrdup(a->process),
        .rank = d->t->rank,
        .flame = idle_flame_of(d),
        .clips = clips_of(d, a),
    };

    periods_append(&digest->periods, &d->idle.periods, 0);
    periods_shorten(&digest->periods, (uint32_t)max64(MIN_PERIODS, JOB_PERIODS / processes));
    return digest;
}

void digest_add(digest_list *whole, digest_list *part, uint32_t steps_before)
{
    if (!whole->count || !part->count)
        return;

    struct digest *sum = whole->at[0];
    struct digest *more = part->at[0];

    periods_append(&sum->periods, &more->periods, steps_before);
    idle_flame_add(&sum->flame, &more->flame);

    for (uint32_t i = 0; i < more->clips.count; i++) {
        more->clips.at[i]->first_step += steps_before;
        VEC_PUSH(&sum->clips, more->clips.at[i]);
    }
    more->clips.count = 0;
    keep_best_clips(&sum->clips);
    digests_free(part);
}

static void adopt_figures(struct chart_finding *copy, const struct analysis *sum)
{
    for (uint32_t i = 0; i < sum->findings.count; i++) {
        const struct finding *f = &sum->findings.at[i];

        if (f->identity == copy->identity) {
            copy->count = f->count;
            copy->blocked_ns = f->blocked_ns;
            copy->saving_ns = f->saving_ns;
            copy->saving_alone_ns = f->saving_alone_ns;
        }
    }
}

void digest_finish(struct analysis *sum)
{
    if (!sum->digests.count)
        return;

    const chart_list *clips = &sum->digests.at[0]->clips;

    for (uint32_t i = 0; i < clips->count; i++) {
        clips->at[i]->is_whole = false; /* as one of several captures is, taken by itself */
        for (uint32_t n = 0; n < clips->at[i]->findings.count; n++)
            adopt_figures(&clips->at[i]->findings.at[n], sum);
    }
}
