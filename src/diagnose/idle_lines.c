/* Makes findings of the lines at which the host leaves the GPU idle. */
#include "diagnose/idle_lines.h"

#include <stdlib.h>

#include "base/hash.h"
#include "diagnose/groups.h"
#include "diagnose/idling.h"
#include "diagnose/significance.h"

/* Every program idles a little on many lines. Half of what makes a warning is worth a note. */
enum { NOTABLE_PERCENT = 1 };

/* A slice passes on this part of what is notable. The sum of all slices then decides, and lacks so
 * much at most. */
enum { PARTS_OF_NOTABLE = 4 };

bool is_notable_in(int64_t of_span_ns, int64_t ns)
{
    return ns >= max64(SIGNIFICANT_NS, of_span_ns * NOTABLE_PERCENT / 100);
}

bool is_notable(const struct diagnosis *d, int64_t ns)
{
    return is_notable_in(span_ns(d), ns);
}

bool may_be_notable(const struct diagnosis *d, int64_t idle_ns)
{
    return is_notable(d, d->t->slice.outline ? idle_ns * PARTS_OF_NOTABLE : idle_ns);
}

/* The segments of one kind at one line. */
struct line_sum {
    uint32_t worst; /* the segment with the most idle time, of those at the site that has most */
    uint32_t site_us;
    int64_t idle_ns;
    uint32_t group; /* or NONE */
};

typedef VEC(struct line_sum) line_sums;

static uint64_t blamed_line(const struct diagnosis *d, const struct segment *segment)
{
    return site_of(&d->sites, segment->blamed)->user_key;
}

static bool is_unclaimed(const struct diagnosis *d, uint32_t segment, enum segment_kind kind)
{
    return d->m->segments.list.at[segment].kind == kind && d->fix_of_segment[segment] == NONE;
}

static uint64_t blamed_site(const struct diagnosis *d, const struct segment *segment)
{
    const struct site *site = site_of(&d->sites, segment->blamed);

    return hash_word(site->key, (uintptr_t)site->library);
}

/* One stack may stand for a long segment, and may have been cut short or unwound wrongly. So what a
 * line is said to do goes by the time of all its segments that agree. By blamed_site(). */
static struct map sum_sites_us(const struct diagnosis *d, enum segment_kind kind)
{
    const struct segments *all = &d->m->segments;
    struct map sums_us = {0};

    for (uint32_t i = 0; i < all->list.count; i++) {
        if (!is_unclaimed(d, i, kind))
            continue;

        uint64_t site = blamed_site(d, &all->list.at[i]);
        int64_t us = map_get_or(&sums_us, site, 0) + d->idle.of_segment[i] / US;

        map_set(&sums_us, site, (uint32_t)min64(us, NONE - 1));
    }
    return sums_us;
}

static line_sums sum_by_line(const struct diagnosis *d, enum segment_kind kind, struct map *index)
{
    const struct segments *all = &d->m->segments;
    struct map sites_us = sum_sites_us(d, kind);
    line_sums sums = {0};

    for (uint32_t i = 0; i < all->list.count; i++) {
        if (!is_unclaimed(d, i, kind))
            continue;

        uint64_t line = blamed_line(d, &all->list.at[i]);

        if (map_get(index, line) == NONE)
            map_set(index, line, VEC_PUSH(&sums, (struct line_sum){.worst = i, .group = NONE}));

        struct line_sum *sum = &sums.at[map_get(index, line)];
        uint32_t site_us = map_get(&sites_us, blamed_site(d, &all->list.at[i]));
        bool is_longer = d->idle.of_segment[i] > d->idle.of_segment[sum->worst];

        sum->idle_ns += d->idle.of_segment[i];
        if (site_us > sum->site_us || (site_us == sum->site_us && is_longer)) {
            sum->worst = i;
            sum->site_us = site_us;
        }
    }

    map_free(&sites_us);
    return sums;
}

void detect_segments(struct diagnosis *d, enum cause cause, enum grouping grouping)
{
    const struct segments *all = &d->m->segments;
    enum segment_kind kind = cause_info(cause)->segments;

    if (!may_be_notable(d, tallied_idle_ns(d, cause)))
        return;

    struct map index = {0};
    line_sums sums = sum_by_line(d, kind, &index);

    for (uint32_t i = 0; i < sums.count; i++) {
        const struct segment *worst = &all->list.at[sums.at[i].worst];
        struct occurrence line = {
            .cause = cause,
            .call = worst->call,
            .stack = worst->blamed,
            .is_between_calls = true,
            .lost_ns = per_gpu(d, sums.at[i].idle_ns),
            .grouping = grouping,
        };

        if (grouping == GROUP_WHOLE_PROCESS || may_be_notable(d, line.lost_ns))
            sums.at[i].group = add_occurrence(d, line);
    }

    for (uint32_t i = 0; i < all->list.count; i++) {
        if (!is_unclaimed(d, i, kind))
            continue;

        uint32_t group = sums.at[map_get(&index, blamed_line(d, &all->list.at[i]))].group;

        if (group != NONE)
            add_segment_to_group(d, group, i);
    }

    free(sums.at);
    map_free(&index);
}
