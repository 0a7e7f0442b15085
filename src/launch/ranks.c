/* No rank ever waits for another. Each leaves a hidden file that lists its recordings, by an atomic
 * rename, and then counts those files. Of ranks that see them all, one wins by renaming rank 0's.
 */
#include "launch/ranks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"
#include "load/load.h"
#include "wire/ranks.h"

/* `job` names the variables whose values tell one job from another. */
#define SCHEDULERS                                                                        \
    "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports", \
        "PMI_JOBID", "PMI_KVSNAME", "SLURM_JOB_ID", "SLURM_STEP_ID", "PBS_JOBID"
static const struct launcher {
    const char *rank, *size, *job[12];
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", {SCHEDULERS}},
    {"PMI_RANK", "PMI_SIZE", {SCHEDULERS}},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {SCHEDULERS}},
    {"LOCAL_RANK",
     "LOCAL_WORLD_SIZE",
     {SCHEDULERS, "TORCHELASTIC_RUN_ID", "GROUP_RANK", "MASTER_PORT"}},
};

static uint64_t job_hash(const struct launcher *launcher)
{
    uint64_t hash = 0;
    for (const char *const *variable = launcher->job; *variable; variable++) {
        const char *value = getenv(*variable);
        hash = value ? hash_bytes(hash, value, strlen(value)) : hash;
    }
    return hash;
}

struct job job_from_environment(void)
{
    struct job job = {0};
    for (size_t i = 0; i < COUNT_OF(launchers) && job.size < 2; i++) {
        const char *rank = getenv(launchers[i].rank), *size = getenv(launchers[i].size);
        job.rank = rank ? strtol(rank, NULL, 10) : 0;
        job.size = rank && size ? strtol(size, NULL, 10) : 0;
        snprintf(job.id, sizeof job.id, "%08" PRIx32, (uint32_t)job_hash(&launchers[i]));
    }
    job.size = job.size < 2 ? 0 : job.size;
    return job;
}

static char *list_path(const struct job *job, const char *folder, long rank, const char *suffix)
{
    return xasprintf("%s/.job-%s.%ld.%s", folder, job->id, rank, suffix);
}

/* A job that was killed may have left its lists, under the same id. */
void job_join(const struct job *job, const char *folder)
{
    char *stale = list_path(job, folder, job->rank, "done");
    unlink(stale);
    free(stale);
}

static void write_list(const char *draft, const char *path, const texts *files)
{
    FILE *list = fopen(draft, "we");
    for (uint32_t i = 0; list && i < files->count; i++)
        fprintf(list, "%s\n", base_name(files->at[i]));
    if (list && fclose(list) == 0)
        rename(draft, path);
}

static void take_list(const char *path, const char *folder, texts *files)
{
    FILE *list = fopen(path, "re");
    char name[512];
    while (list && fgets(name, sizeof name, list))
        VEC_PUSH(files, xasprintf("%s/%.*s", folder, (int)strcspn(name, "/\n"), name));
    if (list)
        fclose(list);
    unlink(path);
}

bool job_leave(const struct job *job, const char *folder, texts *files)
{
    char *draft = list_path(job, folder, job->rank, "draft"),
         *own = list_path(job, folder, job->rank, "done");
    char *first = list_path(job, folder, 0, "done"), *prefix = xasprintf(".job-%s.", job->id);
    write_list(draft, own, files);
    texts lists = files_in(folder, prefix, ".done");
    bool reports = lists.count >= job->size && rename(first, draft) == 0;
    if (reports) {
        texts_free(files);
        take_list(draft, folder, files);
        for (uint32_t i = 0; i < lists.count; i++)
            take_list(lists.at[i], folder, files);
    }
    texts_free(&lists);
    free(draft);
    free(own);
    free(first);
    free(prefix);
    return reports;
}
