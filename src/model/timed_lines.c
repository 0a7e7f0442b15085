/* Finds the lines whose wait can move to the timers that rely on it. */
#include "model/timed_lines.h"

#include <stdlib.h>

/* With a timer after more of its rounds than this, the line is that timer's own wait. */
enum { MAX_TIMED_PERCENT = 50 };

struct line {
    uint64_t site;
    uint64_t rounds, timed_rounds;
    bool has_other_need;
};

/* 0 unless the call is an explicit wait with a line. */
static uint64_t site_of_wait(const struct model *m, const struct sites *sites, uint32_t call)
{
    if (!api_is_explicit_wait(model_kind(m, call)))
        return 0;
    return site_of(sites, model_call(m, call)->stack)->key;
}

static struct map find_rarely_timed(const struct needs *needs, const struct model *m,
                                    const struct sites *sites, uint32_t first_fault)
{
    VEC(struct line) lines = {0};
    struct map index = {0}, found = {0};

    for (uint32_t i = 0; i < first_fault; i++) {
        uint64_t site = site_of_wait(m, sites, i);
        if (!site || needs->of_call[i] == NEED_LAST)
            continue;

        if (map_get(&index, site) == NONE)
            map_set(&index, site, VEC_PUSH(&lines, (struct line){.site = site}));

        struct line *line = &lines.at[map_get(&index, site)];

        line->rounds++;
        if (map_get(&needs->only_timer, i) != NONE)
            line->timed_rounds++;
        else if (needs->of_call[i] != NEED_NONE)
            line->has_other_need = true;
    }

    for (uint32_t i = 0; i < lines.count; i++) {
        const struct line *line = &lines.at[i];
        bool is_rare = line->timed_rounds * 100 <= line->rounds * MAX_TIMED_PERCENT;

        if (line->timed_rounds && is_rare && !line->has_other_need)
            map_set(&found, line->site, true);
    }

    free(lines.at);
    map_free(&index);
    return found;
}

static void replace_need(const struct map *lines, struct needs *needs, const struct model *m,
                         const struct sites *sites, uint32_t first_fault, enum need from,
                         enum need to)
{
    for (uint32_t i = 0; lines->used && i < first_fault; i++) {
        uint64_t site = site_of_wait(m, sites, i);

        if (site && needs->of_call[i] == from && map_get(lines, site) != NONE)
            needs->of_call[i] = (uint8_t)to;
    }
}

struct map release_timed_lines(struct needs *needs, const struct model *m,
                               const struct sites *sites, uint32_t first_fault)
{
    if (!needs->only_timer.used)
        return (struct map){0};

    struct map lines = find_rarely_timed(needs, m, sites, first_fault);

    replace_need(&lines, needs, m, sites, first_fault, NEED_TIMER, NEED_NONE);
    return lines;
}

void mark_timed_lines(const struct map *released, struct needs *needs, const struct model *m,
                      const struct sites *sites, uint32_t first_fault)
{
    replace_need(released, needs, m, sites, first_fault, NEED_NONE, NEED_RARE_TIMER);
}
