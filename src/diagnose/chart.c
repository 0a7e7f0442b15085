/* Owns a chart's memory, and finds its findings again after the processes have been merged. */
#include "diagnose/chart.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

static void chart_free(struct chart *c)
{
    for (uint32_t i = 0; i < c->runs.count; i++)
        free(c->runs.at[i].times);
    free(c->runs.at);

    free(c->step_bounds_ns.at);
    free(c->threads.at);
    free(c->streams.at);
    free(c->gpu_ids.at);
    free(c->subjects.at);
    free(c->events.at);
    free(c->unexplained_waits.at);
    free(c->queued.at);
    free(c->findings.at);

    names_free(&c->names);
    free(c->process);
    free(c);
}

void charts_free(chart_list *charts)
{
    for (uint32_t i = 0; i < charts->count; i++)
        chart_free(charts->at[i]);
    free(charts->at);
}

const char *idling_name(uint32_t cause)
{
    if (cause == IDLE_UNEXPLAINED)
        return "unexplained";
    if (cause == IDLE_NOT_JUDGED)
        return "not-judged";
    return idle_cause_name(cause);
}

uint64_t turn_key(const char *process, uint64_t gpu)
{
    return hash_text(gpu, process);
}

void charts_name_turns(const chart_list *charts, const struct map *turns)
{
    for (uint32_t i = 0; i < charts->count; i++) {
        struct chart *c = charts->at[i];

        for (struct subject *s = c->subjects.at; s < c->subjects.at + c->subjects.count; s++)
            if (s->kind == SUBJECT_IDLE && s->turn && map_get(turns, s->turn) != NONE)
                s->name = names_add(&c->names, idling_name(CAUSE_SHARED_GPU));
    }
}

/* Names the very group whose figures a job's finding has. An identity alone does not: every process
 * has it, and two groups of one process may share it. */
static uint64_t origin_key(uint64_t identity, const char *process, uint32_t group)
{
    return hash_word(hash_bytes(identity, process, strlen(process)), group);
}

/* `ids` has each finding's id under its identity, and under its origin_key(). */
static void set_ids(struct chart *c, const struct map *ids)
{
    for (uint32_t i = 0; i < c->findings.count; i++) {
        struct chart_finding *f = &c->findings.at[i];
        uint32_t id = map_get(ids, origin_key(f->identity, c->process, f->group));

        if (id == NONE)
            id = map_get(ids, f->identity);
        f->id = id == NONE ? 0 : id;
    }
}

static int compare_charts(const void *left, const void *right)
{
    const struct chart *a = *(struct chart *const *)left;
    const struct chart *b = *(struct chart *const *)right;

    return strverscmp(a->process, b->process);
}

void charts_number_findings(const chart_list *charts, const struct finding *findings,
                            uint32_t count)
{
    if (!charts->count)
        return;

    /* Backwards, so that of two findings with one identity the first wins. */
    struct map ids = {0};
    for (uint32_t i = count; i-- > 0;) {
        const struct finding *f = &findings[i];

        map_set(&ids, f->identity, f->id);
        map_set(&ids, origin_key(f->identity, f->process, f->group), f->id);
    }

    for (uint32_t i = 0; i < charts->count; i++)
        set_ids(charts->at[i], &ids);
    map_free(&ids);
}

void charts_rank(chart_list *charts, const struct finding *findings, uint32_t count)
{
    charts_number_findings(charts, findings, count);
    VEC_SORT(charts, compare_charts);
}
