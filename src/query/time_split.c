/* Each budget is first laid out as a flat list of shares, in which every instant stands once. The
 * three splits are three ways to sum the same shares, and so cannot disagree. */
#include "query/time_split.h"

#include <math.h>
#include <stdlib.h>

#include "base/map.h"
#include "query/line_pairs.h"

/* Sequences of varying length move a launch's mean size by less than this. */
enum { MIN_RESIZE_PERCENT = 20 };

bool is_resized(const struct time_part *part)
{
    double was = mean_size(part, OLD);
    double now = mean_size(part, NEW);

    return has_sizes(part) && fabs(now - was) * 100 >= fmin(was, now) * MIN_RESIZE_PERCENT;
}

struct share {
    const char *entry; /* its work class or its cause */
    const char *name;  /* its kernel or its cause; NULL if the kernel is unknown */
    bool is_idle;
    const struct location *site; /* or NULL */
    uint32_t line;               /* in its run's lines, or NONE */
    double ns, count, size;
};

typedef VEC(struct share) shares;

static void list_work(const struct budget *budget, bool has_details, shares *list)
{
    for (enum work_class class = 0; !has_details && class < WORK_CLASS_COUNT; class ++)
        VEC_PUSH(list,
                 (struct share){work_class_names[class], .ns = (double)budget->work_ns[class]});

    for (uint32_t i = 0; has_details && i < budget->work.count; i++) {
        const struct work_entry *work = &budget->work.at[i];

        VEC_PUSH(list,
                 (struct share){work_class_names[work->class], work->name, .site = &work->site,
                                .ns = (double)work->ns, .count = (double)work->count / budget->gpus,
                                .size = work->size / budget->gpus});
    }
}

static void add_idle(shares *list, const char *cause, const struct location *site, int64_t ns)
{
    VEC_PUSH(list, (struct share){cause, cause, .is_idle = true, .site = site, .ns = (double)ns});
}

static void list_idling(const struct budget *budget, bool has_details, shares *list)
{
    for (uint32_t i = 0; i < budget->idle.count; i++) {
        const struct idle_entry *idle = &budget->idle.at[i];
        bool is_split = has_details && idle->cause == CAUSE_LAUNCH_BOUND;

        if (idle->cause != CAUSE_OVERHEAD && !is_split)
            add_idle(list, idle_cause_name(idle->cause), &idle->site, idle->ns);
    }

    for (uint32_t i = 0; has_details && i < budget->launch_gaps.count; i++)
        add_idle(list, idle_cause_name(CAUSE_LAUNCH_BOUND), &budget->launch_gaps.at[i].site,
                 budget->launch_gaps.at[i].ns);
    add_idle(list, "unexplained", NULL, budget->unexplained_ns);
}

/* `has_details` is false if either run is a baseline from before the budget had its kernels. */
static shares list_shares(const struct budget *budget, bool has_details, double scale)
{
    shares list = {0};

    list_work(budget, has_details, &list);
    list_idling(budget, has_details, &list);

    for (uint32_t i = 0; i < list.count; i++) {
        list.at[i].ns *= scale;
        list.at[i].count *= scale;
        list.at[i].size *= scale;
    }
    return list;
}

/* 0 for a mere address, which means nothing in another build. */
static uint64_t line_key(const struct location *site)
{
    if (site && site->file && site->line)
        return hash_word(hash_text(0, site->file), site->line);
    return site && site->function ? hash_text(1, site->function) : 0;
}

/* Sets each share's `line`. */
static run_lines find_lines(shares *list)
{
    run_lines lines = {0};
    struct map index = {0};

    for (uint32_t i = 0; i < list->count; i++) {
        struct share *share = &list->at[i];
        uint64_t key = line_key(share->site);

        if (key && map_get(&index, key) == NONE)
            map_set(&index, key, VEC_PUSH(&lines, (struct run_line){.site = share->site}));
        share->line = map_get(&index, key);

        /* A sum, since the order of the shares depends on their times. */
        if (share->line != NONE && !share->is_idle)
            lines.at[share->line].work += hash_text(0, share->name);
    }

    map_free(&index);
    return lines;
}

struct table {
    time_parts parts;
    struct map index;
};

/* Returns the index of the part with that key. */
static uint32_t add_share(struct table *table, uint64_t key, const char *name, enum which_run run,
                          const struct share *share)
{
    uint32_t index = map_get(&table->index, key);

    if (index == NONE) {
        index = VEC_PUSH(&table->parts, (struct time_part){name, .is_idle = share->is_idle});
        map_set(&table->index, key, index);
    }
    table->parts.at[index].ns[run] += share->ns;
    table->parts.at[index].count[run] += share->count;
    table->parts.at[index].size[run] += share->size;
    return index;
}

struct splitter {
    struct table tables[SPLIT_COUNT];
    struct pairing line_pairs;

    struct table reasons;         /* by line and name */
    VEC(uint32_t) line_of_reason; /* its index among the parts by line */
};

/* A line that both runs have goes by its index in the old one. */
static uint64_t key_of_line(const struct splitter *s, enum which_run run, uint32_t line)
{
    if (line == NONE)
        return key_pair(NONE, NONE);
    if (run == NEW && s->line_pairs.partner[NEW][line] != NONE)
        return key_pair(OLD, s->line_pairs.partner[NEW][line]);
    return key_pair(run, line);
}

static void add_to_line(struct splitter *s, enum which_run run, const struct share *share)
{
    struct table *by_line = &s->tables[SPLIT_BY_LINE];
    uint32_t line = add_share(by_line, key_of_line(s, run, share->line), NULL, run, share);

    if (share->line != NONE)
        by_line->parts.at[line].site[run] = share->site;
    if (!share->name)
        return;

    uint64_t key = hash_text(key_pair(line, share->is_idle), share->name);
    if (add_share(&s->reasons, key, share->name, run, share) == s->line_of_reason.count)
        VEC_PUSH(&s->line_of_reason, line);
}

static void add_to_tables(struct splitter *s, enum which_run run, const struct share *share)
{
    add_share(&s->tables[SPLIT_BY_ENTRY], hash_text(share->is_idle, share->entry), share->entry,
              run, share);
    if (share->name && !share->is_idle)
        add_share(&s->tables[SPLIT_BY_KERNEL], hash_text(0, share->name), share->name, run, share);
    add_to_line(s, run, share);
}

/* Each line is named after what has changed most there, in the direction of the line as a whole. */
static void name_lines(struct splitter *s)
{
    time_parts *lines = &s->tables[SPLIT_BY_LINE].parts;
    double *largest_ns = xcalloc(lines->count, sizeof *largest_ns);

    for (uint32_t i = 0; i < s->line_of_reason.count; i++) {
        const struct time_part *reason = &s->reasons.parts.at[i];
        uint32_t index = s->line_of_reason.at[i];
        struct time_part *line = &lines->at[index];
        double ns = part_change_ns(reason) * copysign(1, part_change_ns(line));

        if (ns > largest_ns[index]) {
            largest_ns[index] = ns;
            line->name = reason->name;
            line->is_idle = reason->is_idle;
        }
    }
    free(largest_ns);
}

static int compare_parts(const void *left, const void *right)
{
    double a_ns = fabs(part_change_ns(left));
    double b_ns = fabs(part_change_ns(right));

    return (a_ns < b_ns) - (a_ns > b_ns);
}

void split_times(const struct analysis *const runs[RUN_COUNT], const double scale[RUN_COUNT],
                 time_parts splits[SPLIT_COUNT])
{
    bool has_details = runs[OLD]->budget.work.count && runs[NEW]->budget.work.count;
    shares lists[RUN_COUNT];
    run_lines lines[RUN_COUNT];

    for (enum which_run run = OLD; run < RUN_COUNT; run++) {
        lists[run] = list_shares(&runs[run]->budget, has_details, scale[run]);
        lines[run] = find_lines(&lists[run]);
    }

    struct splitter s = {.line_pairs = pair_lines(lines)};
    for (enum which_run run = OLD; run < RUN_COUNT; run++) {
        for (uint32_t i = 0; i < lists[run].count; i++)
            add_to_tables(&s, run, &lists[run].at[i]);
        free(lists[run].at);
        free(lines[run].at);
    }
    name_lines(&s);

    for (enum split split = 0; split < SPLIT_COUNT; split++) {
        splits[split] = s.tables[split].parts;
        VEC_SORT(&splits[split], compare_parts);
        map_free(&s.tables[split].index);
    }

    pairing_free(&s.line_pairs);
    free(s.reasons.parts.at);
    map_free(&s.reasons.index);
    free(s.line_of_reason.at);
}
