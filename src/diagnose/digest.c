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
        charts_number_findings(&digest->clips, findings, count);
    }
    VEC_SORT(digests, compare_digests);
}
