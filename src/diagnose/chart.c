/* Owns a chart's memory, and finds its findings again after the processes are merged. */
#include "diagnose/chart.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

const char *const bar_kind_names[BAR_KIND_COUNT] = {
    [BAR_CALL] = "call",       [BAR_KERNEL] = "kernel", [BAR_COPY] = "copy",
    [BAR_UNTIMED] = "untimed", [BAR_HELD] = "held",     [BAR_RANGE] = "range"};

void chart_free(struct chart *c)
{
    for (uint32_t i = 0; i < c->runs.count; i++) {
        free(c->runs.at[i].moments);
        free(c->runs.at[i].gaps.at);
    }
    void *owned[] = {c->process, c->gpus.at, c->lanes.at,    c->labels.at,
                     c->bars.at, c->runs.at, c->features.at, c->depths.at};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    names_free(&c->names);
    free(c);
}

/* Two findings of one process can have one identity; their groups tell them apart. */
static uint64_t exact_key(uint64_t identity, const char *process, uint32_t group)
{
    return hash_word(hash_bytes(identity, process, strlen(process)), group);
}

static void link_features(struct chart *c, const struct map *ids)
{
    c->urgency = NONE;
    for (uint32_t i = 0; i < c->features.count; i++) {
        struct feature *f = &c->features.at[i];
        uint32_t own = map_get(ids, exact_key(f->identity, c->process, f->group));
        uint32_t id = own == NONE ? map_get(ids, f->identity) : own;
        f->finding = id == NONE ? 0 : id;
        c->urgency = own < c->urgency ? own : c->urgency;
    }
}

static int compare_charts(const void *left, const void *right)
{
    const struct chart *a = *(struct chart *const *)left, *b = *(struct chart *const *)right;
    return a->urgency != b->urgency ? compare64(a->urgency, b->urgency)
                                    : strverscmp(a->process, b->process);
}

void charts_link(struct analysis *a)
{
    struct map ids = {0};
    for (uint32_t i = a->charts.count ? a->findings.count : 0; i-- > 0;) {
        const struct finding *f = &a->findings.at[i];
        map_set(&ids, f->identity, f->id);
        map_set(&ids, exact_key(f->identity, f->process, f->group), f->id);
    }
    for (uint32_t i = 0; i < a->charts.count; i++)
        link_features(a->charts.at[i], &ids);
    VEC_SORT(&a->charts, compare_charts);
    map_free(&ids);
}
