/* Owns the digests' memory, and orders them once the processes have been merged. */
#include "diagnose/digest.h"

#include <stdlib.h>
#include <string.h>

void digests_free(digest_list *digests)
{
    for (uint32_t i = 0; i < digests->count; i++) {
        struct digest *digest = digests->at[i];

        charts_free(&digest->clips);
        idle_flame_free(&digest->flame);
        free(digest->periods.at);
        free(digest->process);
        free(digest);
    }

    free(digests->at);
    *digests = (digest_list){0};
}

/* The slow steps come after so many findings. */
enum { LEADING_FINDINGS = 4 };

/* The lower, the more the clip is wanted. */
static uint32_t precedence_of(const struct chart *clip)
{
    uint32_t first = clip->slow_step_ns ? LEADING_FINDINGS + 1 : NONE;

    for (uint32_t i = 0; i < clip->findings.count; i++) {
        const struct chart_finding *f = &clip->findings.at[i];

        if (f->typical_event != NONE && f->id && f->id < first)
            first = f->id;
    }
    return first;
}

static int compare_clips(const void *left, const void *right)
{
    return compare64(precedence_of(*(struct chart *const *)left),
                     precedence_of(*(struct chart *const *)right));
}

static int compare_digests(const void *left, const void *right)
{
    const struct digest *a = *(struct digest *const *)left;
    const struct digest *b = *(struct digest *const *)right;

    if (a->first_worst_id != b->first_worst_id)
        return compare64(a->first_worst_id, b->first_worst_id);
    return strverscmp(a->process, b->process);
}

void digests_rank(digest_list *digests, const struct finding *findings, uint32_t count)
{
    for (uint32_t i = 0; i < digests->count; i++) {
        struct digest *digest = digests->at[i];

        digest->first_worst_id = NONE;
        for (uint32_t n = count; n-- > 0;)
            if (strcmp(findings[n].process, digest->process) == 0)
                digest->first_worst_id = findings[n].id;

        /* The first has the typical step, and stays first. */
        charts_number_findings(&digest->clips, findings, count);
        if (digest->clips.count)
            sort(digest->clips.at + 1, digest->clips.count - 1, sizeof(struct chart *),
                 compare_clips);
    }
    VEC_SORT(digests, compare_digests);
}
