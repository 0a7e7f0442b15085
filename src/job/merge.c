/* Merges the processes of one job. They run side by side, so times are never added: a finding
 * keeps the figures of the process in which it is worst, and only counts are summed. */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "diagnose/analysis.h"

static uint64_t hash_text(uint64_t seed, const char *text)
{
    return hash_bytes(seed, text ? text : "", text ? strlen(text) : 0);
}

uint64_t finding_identity(const struct finding *f)
{
    const struct location *site = &f->site;
    uint64_t key = hash_word(hash_word(f->cause, site->line), site->line ? 0 : site->offset);
    key = hash_text(hash_text(hash_text(key, site->file), site->function), f->inside);
    return site->is_known ? key : hash_text(hash_text(key, f->api), f->kernel);
}

bool analysis_is_bystander(const struct analysis *a)
{
    for (uint32_t i = 0; i < a->findings.count; i++)
        if (!a->findings.at[i].is_start_up)
            return false;
    return !a->all_are_ranks && !a->kernels && !a->gpu_busy_ns && !a->dropped && !a->signal;
}

static bool is_worse(const struct finding *a, const struct finding *b)
{
    if (a->severity != b->severity)
        return a->severity > b->severity;
    if (a->saving_ns != b->saving_ns)
        return a->saving_ns > b->saving_ns;
    return a->blocked_ns != b->blocked_ns ? a->blocked_ns > b->blocked_ns
                                          : strverscmp(a->process, b->process) < 0;
}

static void merge_finding(struct finding *kept, struct finding *other)
{
    if (is_worse(other, kept)) {
        struct finding worse = *other;
        *other = *kept;
        *kept = worse;
    }
    kept->processes += other->processes;
    kept->count += other->count;
    finding_free(other);
}

static void merge_findings(struct analysis *whole, struct analysis *part)
{
    struct map known = {0};
    for (uint32_t i = 0; i < whole->findings.count; i++)
        map_set(&known, finding_identity(&whole->findings.at[i]), i);
    for (uint32_t i = 0; i < part->findings.count; i++) {
        uint64_t key = finding_identity(&part->findings.at[i]);
        uint32_t same = map_get(&known, key);
        if (same == NONE)
            VEC_PUSH(&whole->findings, part->findings.at[i]);
        else
            merge_finding(&whole->findings.at[same], &part->findings.at[i]);
        map_set(&known, key, NONE); /* a process counts once */
    }
    part->findings.count = 0;
    map_free(&known);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void merge_texts(texts *whole, texts *part)
{
    for (uint32_t i = 0; i < part->count; i++)
        texts_add(whole, part->at[i]);
    part->count = 0;
    VEC_SORT(whole, compare_texts);
}

static void swap(char **a, char **b)
{
    char *first = *a;
    *a = *b;
    *b = first;
}

/* The headline is that of the process that waited longest. */
static void merge_headline(struct analysis *whole, struct analysis *part)
{
    if (whole->process &&
        (part->host_wait_ns != whole->host_wait_ns ? part->host_wait_ns < whole->host_wait_ns
                                                   : strverscmp(part->process, whole->process) > 0))
        return;
    swap(&whole->command, &part->command);
    swap(&whole->device, &part->device);
    swap(&whole->tool, &part->tool);
    swap(&whole->path, &part->path);
    swap(&whole->process, &part->process);
    whole->host_wait_ns = part->host_wait_ns;
    whole->gpu_busy_ns = part->gpu_busy_ns;
    whole->overlap_ns = part->overlap_ns;
    whole->is_host_bound = part->is_host_bound;
    whole->own_format = part->own_format;
}

void analysis_merge(struct analysis *whole, struct analysis *part)
{
    whole->all_are_ranks = part->all_are_ranks && (whole->all_are_ranks || !whole->processes);
    whole->processes += part->processes;
    whole->pinpointed |= part->pinpointed;
    whole->is_upper_bound |= part->is_upper_bound;
    whole->signal = (int)max64(whole->signal, part->signal);
    whole->api_calls += part->api_calls;
    whole->kernels += part->kernels;
    whole->dropped += part->dropped;
    whole->wall_ns = max64(whole->wall_ns, part->wall_ns);
    whole->judged_ns = max64(whole->judged_ns, part->judged_ns);
    whole->wall_after_ns = max64(whole->wall_after_ns, part->wall_after_ns);
    whole->largest_saving_ns = max64(whole->largest_saving_ns, part->largest_saving_ns);
    whole->replay_error_ns = max64(whole->replay_error_ns, part->replay_error_ns);
    /* A job ends with its slowest rank. Of other processes we do not know who waits for whom. */
    whole->predicted_saving_ns =
        whole->all_are_ranks ? whole->wall_ns - whole->wall_after_ns : whole->largest_saving_ns;
    merge_headline(whole, part);
    merge_findings(whole, part);
    while (part->charts.count)
        VEC_PUSH(&whole->charts, part->charts.at[--part->charts.count]);
    merge_texts(&whole->notices, &part->notices);
    merge_texts(&whole->doubts, &part->doubts);
    analysis_free(part);
}
