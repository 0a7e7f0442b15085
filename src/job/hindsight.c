/* A verdict on a line rests on all of its calls, in whichever slices they are. */
#include "job/hindsight.h"

#include "diagnose/groups.h"
#include "diagnose/idle_lines.h"
#include "job/run_loop.h"

static void add_counts(struct map *whole, const struct map *part)
{
    for (uint32_t i = 0; i < part->room; i++) {
        const struct map_slot *more = &part->slots[i];
        int64_t count = more->taken ? (int64_t)map_get_or(whole, more->key, 0) + more->index : 0;

        if (count)
            map_set(whole, more->key, (uint32_t)min64(count, NONE - 1));
    }
}

static uint32_t as_us(int64_t ns)
{
    return (uint32_t)min64(ns / US, NONE - 1);
}

struct hindsight hindsight_of(const struct diagnosis *d)
{
    struct hindsight found = {
        .lines = line_needs_of(d->m, &d->sites, &d->needs),
        .host_lines = host_lines_of(&d->m->segments, &d->sites),
        .compiling = compiling_of(d),
        .steps = step_count(&d->steps) + d->steps.is_open,
    };

    for (uint32_t i = 0; i < d->refuted.count; i++)
        map_set(&found.refuted, d->refuted.at[i], true);

    for (uint32_t i = 0; i < d->groups.count; i++) {
        const struct group *g = &d->groups.at[i];

        if (group_is_finding(g)) {
            map_set(&found.waiting, g->identity, true);
            map_set(&found.waiting, verdict_key(d, g), true);
        } else {
            map_set(&found.overlooked_us, g->identity, as_us(g->edited_own_ns));
        }
    }

    for (uint32_t i = 0; i < d->site_verdicts.count; i++) {
        const struct site_verdict *site = &d->site_verdicts.at[i];

        map_set(site->is_costly ? &found.costly_us : &found.cheap_us, site->key, as_us(site->ns));
    }
    return found;
}

void hindsight_add(struct hindsight *whole, const struct hindsight *next)
{
    line_needs_add(&whole->lines, &next->lines);
    host_lines_add(&whole->host_lines, &next->host_lines);
    add_counts(&whole->refuted, &next->refuted);
    add_counts(&whole->overlooked_us, &next->overlooked_us);
    add_counts(&whole->waiting, &next->waiting);
    add_counts(&whole->costly_us, &next->costly_us);
    add_counts(&whole->cheap_us, &next->cheap_us);

    if (next->compiling.happens) {
        if (!whole->compiling.happens)
            whole->compiling.first_step = whole->steps + next->compiling.first_step;
        whole->compiling.last_step = whole->steps + next->compiling.last_step;
        whole->compiling.happens = true;
    }
    whole->steps += next->steps;
}

void hindsight_free(struct hindsight *found)
{
    line_needs_free(&found->lines);
    host_lines_free(&found->host_lines);
    map_free(&found->refuted);
    map_free(&found->overlooked_us);
    map_free(&found->waiting);
    map_free(&found->costly_us);
    map_free(&found->cheap_us);
}

/* Whether a site is costly in the run, and slices have left out a notable part of it. */
static bool lacks_costly_calls(const struct hindsight *found, int64_t span_ns)
{
    for (uint32_t i = 0; i < found->costly_us.room; i++) {
        const struct map_slot *site = &found->costly_us.slots[i];

        if (site->taken && is_notable_in(span_ns, site->index * US) &&
            is_notable_in(span_ns, map_get_or(&found->cheap_us, site->key, 0) * US))
            return true;
    }
    return false;
}

static bool changes_finding(const struct hindsight *found, const struct finding *f)
{
    int64_t overlooked_ns = map_get_or(&found->overlooked_us, f->identity, 0) * US;

    return map_get(&found->refuted, f->identity) != NONE ||
           is_notable_in(f->span_ns, overlooked_ns);
}

bool hindsight_revise(const struct hindsight *found, const struct analysis *a,
                      struct run_facts *run)
{
    bool starts_elsewhere = revise_warm_up(&run->loop, a->steps.median_ns, a->span_ns);
    bool has_changed_finding = false;
    bool has_host_code = false;
    int64_t compilings = 0;

    for (uint32_t i = 0; i < a->findings.count; i++) {
        has_changed_finding |= changes_finding(found, &a->findings.at[i]);
        has_host_code |= a->findings.at[i].cause == CAUSE_HOST_CODE;
        if (a->findings.at[i].cause == CAUSE_COMPILE)
            compilings += a->findings.at[i].count;
    }

    bool splits_block = has_host_code &&
                        is_notable_in(a->span_ns, time_beside_longest_lines_ns(&found->host_lines));

    run->lines = found->lines;
    run->host_lines = found->host_lines;
    run->refuted = found->refuted;
    run->confirmed = found->waiting;
    run->costly_us = found->costly_us;
    run->span_ns = a->span_ns;
    run->compiles_once = !starts_elsewhere && compiling_is_once(found->compiling);

    return starts_elsewhere || has_changed_finding || line_needs_disagree(&found->lines) ||
           lacks_costly_calls(found, a->span_ns) || splits_block ||
           (run->compiles_once && compilings > 1);
}
