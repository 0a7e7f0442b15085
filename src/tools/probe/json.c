/* Writes the probe's results. The main run's figures lie in the outermost object, which is what
 * makes the document a profile. Whatever was not measured is null. */
#include "tools/probe/json.h"

#include <stdlib.h>

#include "base/json.h"
#include "model/profile.h"
#include "tools/probe/compare.h"
#include "tools/probe/trials.h"

static const char *const busy_stream_keys[BUSY_STREAM_COUNT] = {
    [BUSY_SAME] = "same",
    [BUSY_BLOCKING] = "blocking",
    [BUSY_NON_BLOCKING] = "non_blocking",
};

static void write_measurement(json *j, const char *key, enum unit unit, int64_t value)
{
    if (value == UNMEASURED)
        json_null(j, key);
    else if (unit == UNIT_YES_NO)
        json_bool(j, key, value);
    else
        json_integer(j, key, value);
}

static void write_figures(json *j, const struct run *run, enum figure count)
{
    for (enum figure figure = 0; figure < count; figure++) {
        const struct figure_info *info = &figure_infos[figure];
        write_measurement(j, info->key, info->unit, run->figures[figure]);
    }
}

static void write_device(json *j, const struct probe *probe)
{
    json_object(j, "device");
    json_text(j, "name", probe->device_name);
    json_integer(j, "sms", probe->sms);
    json_integer(j, "copy_engines", probe->copy_engines);
    json_integer(j, "driver_version", probe->driver_version);
    json_object_end(j);
}

static void write_departing_figures(json *j, const struct probe *probe)
{
    json_array(j, "departing_figures");
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (figure_departs(probe, figure))
            json_text(j, NULL, figure_infos[figure].key);
    json_array_end(j);
}

static void write_failure(json *j, const struct run *run)
{
    if (run_failed(run))
        json_text(j, NULL, run->failure.text);
}

static void write_failures(json *j, const struct probe *probe)
{
    json_array(j, "incomplete");

    write_failure(j, &probe->main_run);
    write_failure(j, &probe->exit_run);
    for (int i = 0; i < SETTING_COUNT; i++)
        write_failure(j, &probe->setting_runs[i]);

    json_array_end(j);
}

/* "here" is the user's value, and "tried" the one under which the figures were measured. One of the
 * two is null. */
static void write_setting_run(json *j, const struct setting *setting, const struct run *run)
{
    const char *value_here = getenv(setting->name);

    json_object(j, NULL);
    json_text(j, "name", setting->name);
    json_text(j, "here", value_here);
    if (value_here)
        json_null(j, "tried");
    else
        json_text(j, "tried", setting->value_to_try);

    write_figures(j, run, BASIC_FIGURE_COUNT);
    json_object_end(j);
}

static void write_environment(json *j, const struct probe *probe)
{
    json_array(j, "environment");
    for (int i = 0; i < SETTING_COUNT; i++)
        if (probe->setting_runs[i].is_planned)
            write_setting_run(j, &settings[i], &probe->setting_runs[i]);
    json_array_end(j);
}

static void write_verdicts(json *j, const char *key, const enum verdict *verdicts)
{
    json_object(j, key);
    for (enum busy_stream busy = 0; busy < BUSY_STREAM_COUNT; busy++) {
        if (verdicts[busy] == VERDICT_UNKNOWN)
            json_null(j, busy_stream_keys[busy]);
        else
            json_bool(j, busy_stream_keys[busy], verdicts[busy] == VERDICT_WAITS);
    }
    json_object_end(j);
}

static void write_trial(json *j, const struct probe *probe, size_t trial)
{
    const struct trial_result *result = &probe->trial_results[trial];
    enum verdict expected[BUSY_STREAM_COUNT];
    bool departs = false;

    for (enum busy_stream busy = 0; busy < BUSY_STREAM_COUNT; busy++) {
        expected[busy] = trial_expected(&trials[trial], busy);
        if (verdict_departs(probe, trial, busy))
            departs = true;
    }

    json_object(j, NULL);
    json_text(j, "name", trial_label(&trials[trial]).text);
    write_measurement(j, "idle_ns", UNIT_NS, result->idle_ns);
    write_verdicts(j, "waits", result->verdicts);
    write_verdicts(j, "model", expected);
    json_bool(j, "departs", departs);
    json_integer(j, "error", result->error);
    json_object_end(j);
}

static void write_trials(json *j, const struct probe *probe)
{
    json_array(j, "calls");
    for (size_t i = 0; i < trial_count; i++)
        write_trial(j, probe, i);
    json_array_end(j);
}

void probe_write_json(const struct probe *probe, FILE *out)
{
    json *j = json_open(out, true);
    json_object(j, NULL);

    json_integer(j, PROFILE_VERSION_KEY, PROFILE_VERSION);
    write_device(j, probe);
    write_figures(j, &probe->main_run, FIGURE_COUNT);

    write_departing_figures(j, probe);
    write_failures(j, probe);
    write_environment(j, probe);
    write_trials(j, probe);

    json_object_end(j);
    json_close(j);
}
