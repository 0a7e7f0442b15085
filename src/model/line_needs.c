/* What unify_rounds() in needs.c does within a trace, across the slices of a run. */
#include "model/line_needs.h"

#include <stdlib.h>

uint64_t line_key(const struct model *m, const struct sites *sites, uint32_t index)
{
    const struct call *call = model_call(m, index);
    uint64_t site = site_of(sites, call->stack)->key;
    if (site)
        return site;

    const char *name = trace_text(m->trace, m->trace->call_names.at[call->name].name);
    return hash_text(call->stack, name) | 1;
}

static void add(struct line_needs *lines, struct line_need more)
{
    uint32_t index = map_get(&lines->index, more.line);
    if (index == NONE) {
        map_set(&lines->index, more.line, VEC_PUSH(&lines->list, more));
        return;
    }

    struct line_need *line = &lines->list.at[index];

    if (line->need == NEED_NONE || (more.need != NEED_NONE && more.need < line->need))
        line->need = more.need;
    if (line->enough_line && more.enough_line && line->enough_line != more.enough_line)
        line->is_narrow = true;
    if (!line->enough_line)
        line->enough_line = more.enough_line;

    line->is_needless |= more.is_needless;
    line->is_movable |= more.is_movable;
    line->is_narrow |= more.is_narrow;
}

struct line_needs line_needs_of(const struct model *m, const struct sites *sites,
                                const struct needs *needs)
{
    struct line_needs lines = {0};

    for (uint32_t i = 0; i < m->trace->calls.count; i++) {
        if (!is_deliberate_wait(m, i) || needs->of_call[i] == NEED_LAST ||
            !is_own_time(&m->trace->slice, model_call(m, i)->start_ns))
            continue;

        uint32_t enough = map_get(&needs->enough, i);
        struct line_need round = {
            .line = line_key(m, sites, i),
            .need = needs->of_call[i],
            .is_needless = needs->of_call[i] == NEED_NONE,
            .is_movable = needs->of_call[i] == NEED_RARE_TIMER,
            .enough_line = enough == NONE ? 0 : line_key(m, sites, m->nodes.at[enough].call),
            .is_narrow = enough == NONE,
        };

        add(&lines, round);
    }
    return lines;
}

void line_needs_add(struct line_needs *whole, const struct line_needs *part)
{
    for (uint32_t i = 0; i < part->list.count; i++)
        add(whole, part->list.at[i]);
}

void line_needs_free(struct line_needs *lines)
{
    free(lines->list.at);
    map_free(&lines->index);
}

bool line_needs_disagree(const struct line_needs *lines)
{
    for (uint32_t i = 0; i < lines->list.count; i++) {
        const struct line_need *line = &lines->list.at[i];

        if ((line->is_needless && line->need != NEED_NONE) ||
            (line->is_movable && line->need != NEED_RARE_TIMER) ||
            (line->enough_line && line->is_narrow))
            return true;
    }
    return false;
}

void line_needs_apply(const struct line_needs *lines, const struct model *m,
                      const struct sites *sites, struct needs *needs)
{
    for (uint32_t i = 0; lines->list.count && i < m->trace->calls.count; i++) {
        uint32_t index =
            is_deliberate_wait(m, i) ? map_get(&lines->index, line_key(m, sites, i)) : NONE;
        if (index == NONE)
            continue;

        if (needs->of_call[i] == NEED_NONE || needs->of_call[i] == NEED_RARE_TIMER)
            needs->of_call[i] = lines->list.at[index].need;
        if (lines->list.at[index].is_narrow && map_get(&needs->enough, i) != NONE)
            map_set(&needs->enough, i, NONE);
    }
}
