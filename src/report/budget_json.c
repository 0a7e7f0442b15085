/* The steps and the budget, as docs/report.schema.json describes them. */
#include <math.h>

#include "report/budget.h"
#include "report/report.h"

/* Only a damaged trace has more, which would not fit an integer. */
#define MAX_SIZE 1e18

static void write_work(json *j, const int64_t work_ns[WORK_CLASS_COUNT])
{
    json_integer(j, "compute_ns", work_ns[WORK_COMPUTE]);
    json_integer(j, "transfer_ns", work_ns[WORK_TRANSFER]);
    json_integer(j, "communication_ns", work_ns[WORK_COMMUNICATION]);
}

/* The line's text lets `diff` find it again after an edit. */
static void write_site(json *j, const struct location *site)
{
    write_location(j, "site", site);
    json_text(j, "source", site->source);
}

static void write_work_entries(json *j, const struct budget *budget)
{
    json_array(j, "work");
    for (uint32_t i = 0; i < budget->work.count; i++) {
        const struct work_entry *entry = &budget->work.at[i];

        json_object(j, NULL);
        json_text(j, "name", entry->name);
        json_text(j, "class", work_class_names[entry->class]);
        json_integer(j, "ns", entry->ns);
        json_integer(j, "count", entry->count);
        json_integer(j, "size",
                     llround(fmin(entry->size / fmax(1, (double)entry->count), MAX_SIZE)));
        json_integer(j, "run_ns", entry->run_ns);
        json_integer(j, "longest_ns", entry->longest_ns);
        write_site(j, &entry->site);
        json_object_end(j);
    }
    json_array_end(j);

    json_array(j, "launch_gaps");
    for (uint32_t i = 0; i < budget->launch_gaps.count; i++) {
        json_object(j, NULL);
        json_integer(j, "ns", budget->launch_gaps.at[i].ns);
        write_site(j, &budget->launch_gaps.at[i].site);
        json_object_end(j);
    }
    json_array_end(j);
}

static void write_outlier(json *j, const struct outlier *outlier)
{
    json_object(j, NULL);
    json_integer(j, "step", outlier->step);
    json_integer(j, "ns", outlier->ns);
    json_text(j, "cause", time_reason_name(outlier->reason));
    write_location(j, "site", &outlier->site);
    json_object_end(j);
}

static void write_change(json *j, const struct step_change *change)
{
    if (!change->after_step) {
        json_text(j, "change", NULL);
        return;
    }

    json_object(j, "change");
    json_integer(j, "after_step", change->after_step);
    json_integer(j, "within_steps", change->within_steps);
    json_integer(j, "before_ns", change->before_ns);
    json_integer(j, "after_ns", change->after_ns);
    json_text(j, "cause", time_reason_name(change->reason));
    json_object_end(j);
}

static void write_steps(json *j, const struct step_summary *steps)
{
    if (!steps->count) {
        json_text(j, "steps", NULL);
        return;
    }

    json_object(j, "steps");
    json_integer(j, "count", steps->count);
    json_integer(j, "warm_up", steps->warm_up);
    json_integer(j, "mean_ns", steps->mean_ns);
    json_integer(j, "median_ns", steps->median_ns);
    json_integer(j, "p95_ns", steps->p95_ns);
    json_integer(j, "deviation_ns", steps->deviation_ns);
    json_integer(j, "start_up_ns", steps->start_up_ns);
    write_location(j, "site", &steps->site);

    json_integer(j, "outlier_count", steps->outlier_count);
    json_array(j, "outliers");
    for (uint32_t i = 0; i < steps->outliers.count; i++)
        write_outlier(j, &steps->outliers.at[i]);
    json_array_end(j);

    write_change(j, &steps->change);
    json_object_end(j);
}

static void write_idle_time(json *j, const struct budget *budget)
{
    json_integer(j, "idle_ns", budget->idle_ns);

    json_array(j, "idle");
    for (uint32_t i = 0; i < budget->idle.count; i++) {
        const struct idle_entry *entry = &budget->idle.at[i];

        json_object(j, NULL);
        json_text(j, "cause", idle_cause_name(entry->cause));
        json_integer(j, "ns", entry->ns);
        write_site(j, &entry->site);
        json_object_end(j);
    }
    json_array_end(j);

    json_integer(j, "unexplained_ns", budget->unexplained_ns);
    json_integer(j, "overhead_ns", idle_ns_of(budget, CAUSE_OVERHEAD));
}

void write_budget(json *j, const struct analysis *a)
{
    const struct budget *budget = &a->budget;

    write_steps(j, &a->steps);

    json_object(j, "budget");
    json_integer(j, "span_ns", budget->span_ns);
    write_work(j, budget->work_ns);
    write_idle_time(j, budget);
    write_work_entries(j, budget);

    json_integer(j, "gpus", budget->gpus);
    json_array(j, "devices");
    for (uint32_t i = 0; i < budget->devices.count; i++) {
        json_object(j, NULL);
        json_integer(j, "device", budget->devices.at[i].id);
        write_work(j, budget->devices.at[i].work_ns);
        json_object_end(j);
    }
    json_array_end(j);
    json_object_end(j);
}
