/* Reads back what budget_json.c wrote, as far as a comparison needs it. */
#include "report/diff/baseline_budget.h"

#include <stdlib.h>
#include <string.h>

#include "diagnose/budget.h"
#include "report/diff/members.h"

/* The time of a cause that only a newer whywait knows is unexplained to this one. */
static void add_idle(struct budget *budget, const char *cause, struct idle_entry entry)
{
    bool is_overhead = cause && strcmp(cause, idle_cause_name(CAUSE_OVERHEAD)) == 0;

    if (is_overhead || (cause && cause_named(cause) != CAUSE_COUNT)) {
        entry.cause = is_overhead ? CAUSE_OVERHEAD : cause_named(cause);
        VEC_PUSH(&budget->idle, entry);
    } else {
        location_free(&entry.site);
    }
}

static void read_idle(struct json_scanner *s, void *into)
{
    if (!json_scan_enter(s, '['))
        return;

    while (json_scan_element(s)) {
        struct idle_entry entry = {0};
        char *cause = NULL;
        const struct member members[] = {
            {.key = "cause", .text = &cause},
            {.key = "ns", .number = &entry.ns},
            {.key = "site", .read = read_location, .into = &entry.site},
            {.key = "source", .text = &entry.site.source},
            {0},
        };

        read_object(s, members);
        add_idle(into, cause, entry);
        free(cause);
    }
}

static enum work_class class_named(const char *name)
{
    for (enum work_class class = 0; name && class < WORK_CLASS_COUNT; class ++)
        if (strcmp(name, work_class_names[class]) == 0)
            return class;
    return WORK_COMPUTE;
}

static void read_work(struct json_scanner *s, void *into)
{
    work_entries *entries = into;
    if (!json_scan_enter(s, '['))
        return;

    while (json_scan_element(s)) {
        struct work_entry entry = {0};
        char *class = NULL;
        int64_t mean_size = 0;
        const struct member members[] = {
            {.key = "name", .text = &entry.name},
            {.key = "class", .text = &class},
            {.key = "ns", .number = &entry.ns},
            {.key = "count", .number = &entry.count},
            {.key = "size", .number = &mean_size},
            {.key = "site", .read = read_location, .into = &entry.site},
            {.key = "source", .text = &entry.site.source},
            {0},
        };

        read_object(s, members);
        entry.class = class_named(class);
        entry.size = (double)mean_size * (double)entry.count;
        if (!entry.name)
            entry.name = xstrdup("");
        VEC_PUSH(entries, entry);
        free(class);
    }
}

/* What is unexplained is the rest of the idle time. No entry may claim more than there is, which
 * also keeps their sums from overflowing. */
static void settle_idle_time(struct budget *budget)
{
    budget->unexplained_ns = budget->idle_ns = min64(budget->idle_ns, budget->span_ns);

    for (uint32_t i = 0; i < budget->idle.count; i++) {
        struct idle_entry *entry = &budget->idle.at[i];

        entry->ns = min64(entry->ns, budget->unexplained_ns);
        budget->unexplained_ns -= entry->ns;
    }
}

void read_budget(struct json_scanner *s, void *into)
{
    struct budget *budget = into;
    const struct member members[] = {
        {.key = "span_ns", .number = &budget->span_ns},
        {.key = "compute_ns", .number = &budget->work_ns[WORK_COMPUTE]},
        {.key = "transfer_ns", .number = &budget->work_ns[WORK_TRANSFER]},
        {.key = "communication_ns", .number = &budget->work_ns[WORK_COMMUNICATION]},
        {.key = "idle_ns", .number = &budget->idle_ns},
        {.key = "idle", .read = read_idle, .into = budget},
        {.key = "work", .read = read_work, .into = &budget->work},
        {.key = "launch_gaps", .read = read_work, .into = &budget->launch_gaps},
        {.key = "gpus", .count = &budget->gpus},
        {0},
    };

    read_object(s, members);
    settle_idle_time(budget);
}

static void read_step_change(struct json_scanner *s, void *into)
{
    struct step_change *change = into;
    const struct member members[] = {
        {.key = "after_step", .count = &change->after_step},
        {.key = "before_ns", .number = &change->before_ns},
        {.key = "after_ns", .number = &change->after_ns},
        {0},
    };

    read_object(s, members);
}

void read_steps(struct json_scanner *s, void *into)
{
    struct step_summary *steps = into;
    const struct member members[] = {
        {.key = "count", .count = &steps->count},
        {.key = "warm_up", .count = &steps->warm_up},
        {.key = "mean_ns", .number = &steps->mean_ns},
        {.key = "median_ns", .number = &steps->median_ns},
        {.key = "deviation_ns", .number = &steps->deviation_ns},
        {.key = "change", .read = read_step_change, .into = &steps->change},
        {0},
    };

    steps->deviation_ns = -1; /* earlier reports lack it */
    read_object(s, members);
}
