/* A gate passes only on a run that was recorded whole, since a fault may lie in what is missing. */
#include "report/gate.h"

#include "base/output.h"
#include "base/text.h"
#include "diagnose/fix_summary.h"

bool gate_prepare(struct gate *gate, struct error *err)
{
    gate->min_severity = severity_named(gate->fail_on);
    if (!gate->fail_on)
        return true;

    bool is_unknown = gate->min_severity == SEVERITY_COUNT;
    if (gate->allows_note && is_unknown)
        return fail(err, "--fail-on takes error, warning or note, not '%s'", gate->fail_on);
    if (!gate->allows_note && (is_unknown || gate->min_severity == SEVERITY_NOTE))
        return fail(err, "--fail-on takes error or warning, not '%s'", gate->fail_on);
    return true;
}

static bool check_complete(struct gate *gate, const struct analysis *a, struct error *err)
{
    bool has_gate = gate->fail_on || gate->fail_slower;
    if (!has_gate || gate->failed || gate->allows_incomplete || !a->why_incomplete)
        return true;

    const char *option = gate->fail_on ? "--fail-on" : "--fail-slower";
    if (a->files_left_out)
        return fail(err, "%s cannot pass: %u file%s could not be read", option, a->files_left_out,
                    plural(a->files_left_out));

    print_line(stderr, "whywait: %s cannot pass without --allow-incomplete: %s", option,
               a->why_incomplete);
    gate->failed = true;
    return true;
}

bool gate_apply(struct gate *gate, const struct analysis *a, struct error *err)
{
    if (analysis_has(a, gate->min_severity))
        gate->failed = true;

    /* A fault that the program missed because --fix removed its wait fails with no --fail-on. */
    if (a->fixes && a->fixes->fault_at_exit)
        gate->failed = true;

    return check_complete(gate, a, err);
}

/* Noise is no excuse, or a run would pass just for being erratic. The message names it, though. */
static void check_time(struct gate *gate, const struct time_change *time)
{
    if (!gate->fail_slower || time->percent <= gate->max_slower_percent)
        return;

    bool may_be_noise = time->has_noise && time->change_ns <= time->noise_ns;

    fflush(stdout);
    print_line(stderr, "whywait: %s is %.1f%% slower, and --fail-slower allows %g%%%s",
               time->unit == UNIT_STEP ? "a step" : "the run", time->percent,
               gate->max_slower_percent,
               may_be_noise ? "; that may be noise, so record more steps" : "");
    gate->failed = true;
}

bool gate_apply_to_changes(struct gate *gate, const struct comparison *c, struct error *err)
{
    for (uint32_t i = 0; i < c->changes.count; i++) {
        const struct change *change = &c->changes.at[i];

        if (is_regression(change) && change->now->severity >= gate->min_severity)
            gate->failed = true;
    }

    check_time(gate, &c->time);
    if (!check_complete(gate, c->runs[NEW], err))
        return false;

    if (gate->fail_slower && !gate->failed && c->time.unit == UNIT_NONE)
        return fail(err, "--fail-slower needs a budget of each run; record them, or write the "
                         "baseline with `whywait report --json`, again");
    return true;
}
