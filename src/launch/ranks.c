/* No rank ever waits for another. Each leaves a hidden file that lists its recordings, such as
 * .job-0123abcd.2.done, and then counts those files. Several ranks may see them all; the one that
 * succeeds in renaming rank 0's list reports. */
#include "launch/ranks.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/path.h"
#include "wire/ranks.h"

#define LIST_PREFIX ".job-%s." /* with the job's id */
#define DONE_SUFFIX ".done"
#define DRAFT_SUFFIX ".draft" /* a list that the other ranks do not count */

/* The values of these are the same in all ranks of a job, and tell it from another job. */
static const char *const job_variables[] = {
    "PMIX_NAMESPACE",
    "OMPI_MCA_ess_base_jobid",
    "OMPI_MCA_orte_precondition_transports",
    "PMI_JOBID",
    "PMI_KVSNAME",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    "PBS_JOBID",
    "PALS_APID",
    "FLUX_JOB_ID",
    "LSB_JOBID",
    "MPIRUN_ID",
    NULL,
};

/* Where ranks count within one node, as under torchrun, these tell the nodes apart too. */
static const char *const node_variables[] = {
    "TORCHELASTIC_RUN_ID", "GROUP_RANK", "MASTER_PORT", "PALS_NODEID", NULL,
};

static uint64_t hash_variables(uint64_t hash, const char *const *names)
{
    for (const char *const *name = names; *name; name++) {
        const char *value = getenv(*name);

        if (value)
            hash = hash_bytes(hash, value, strlen(value));
    }
    return hash;
}

/* Returns whether this launcher's variables describe a job of several ranks. */
static bool read_rank(const struct rank_variable *variable, struct rank *rank)
{
    if (!variable->size || (variable->needs && !getenv(variable->needs)))
        return false;

    const char *number = getenv(variable->rank);
    const char *size = getenv(variable->size);
    if (!number || !size)
        return false;

    uint64_t hash = hash_variables(0, job_variables);
    if (variable->is_local)
        hash = hash_variables(hash, node_variables);

    rank->number = strtol(number, NULL, 10);
    rank->job_size = strtol(size, NULL, 10);
    snprintf(rank->job_id, sizeof rank->job_id, "%08" PRIx32, (uint32_t)hash);
    return rank->job_size > 1;
}

struct rank rank_from_environment(void)
{
    for (size_t i = 0; i < COUNT_OF(rank_variables); i++) {
        struct rank rank;

        if (read_rank(&rank_variables[i], &rank))
            return rank;
    }
    return (struct rank){0};
}

/* Allocated. */
static char *list_path(const struct rank *rank, const char *folder, long number, const char *suffix)
{
    return xasprintf("%s/" LIST_PREFIX "%ld%s", folder, rank->job_id, number, suffix);
}

void rank_join(const struct rank *rank, const char *folder)
{
    /* An earlier job that was killed may have left its lists, under the same id. */
    char *stale = list_path(rank, folder, rank->number, DONE_SUFFIX);

    unlink(stale);
    free(stale);
}

/* The list is written as a draft and then renamed, so that no rank sees half of it. */
static void publish_list(const char *draft, const char *path, const texts *recordings)
{
    FILE *list = fopen(draft, "we");
    if (!list)
        return;

    for (uint32_t i = 0; i < recordings->count; i++)
        fprintf(list, "%s\n", base_name(recordings->at[i]));

    if (fclose(list) == 0)
        rename(draft, path);
}

/* Adds the files of a list to `recordings`, and removes the list. */
static void consume_list(const char *path, const char *folder, texts *recordings)
{
    FILE *list = fopen(path, "re");

    if (list) {
        char line[NAME_MAX + sizeof "\n"];

        /* A name ends at a slash too, so that a list cannot lead out of the folder. */
        while (fgets(line, sizeof line, list))
            VEC_PUSH(recordings, xasprintf("%s/%.*s", folder, (int)strcspn(line, "/\n"), line));
        fclose(list);
    }

    unlink(path);
}

static texts published_lists(const struct rank *rank, const char *folder)
{
    char *prefix = xasprintf(LIST_PREFIX, rank->job_id);
    texts lists = files_in(folder, prefix, DONE_SUFFIX);

    free(prefix);
    return lists;
}

bool rank_leave(const struct rank *rank, const char *folder, texts *recordings)
{
    char *own_draft = list_path(rank, folder, rank->number, DRAFT_SUFFIX);
    char *own_list = list_path(rank, folder, rank->number, DONE_SUFFIX);
    char *first_list = list_path(rank, folder, 0, DONE_SUFFIX);

    publish_list(own_draft, own_list, recordings);
    texts lists = published_lists(rank, folder);

    /* Only one rename of rank 0's list can succeed. It moves to this rank's unused draft name. */
    bool reports = false;
    if (lists.count >= rank->job_size)
        reports = rename(first_list, own_draft) == 0;

    if (reports) {
        texts_free(recordings);
        consume_list(own_draft, folder, recordings);
        for (uint32_t i = 0; i < lists.count; i++)
            consume_list(lists.at[i], folder, recordings);
    }

    texts_free(&lists);
    free(first_list);
    free(own_list);
    free(own_draft);
    return reports;
}
