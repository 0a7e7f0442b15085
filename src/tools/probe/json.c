/* The probe's results as JSON. The figures lie in the outermost object, which makes it a profile.
 */
#include "base/json.h"

#include <stdlib.h>

#include "model/profile.h"
#include "tools/probe/compare.h"
#include "tools/probe/trials.h"

static void write_number(json *j, const char *key, int64_t value)
{
    if (value == UNMEASURED)
        json_null(j, key);
    else
        json_integer(j, key, value);
}

static void write_figures(json *j, const struct run *run, enum figure count)
{
    for (enum figure figure = 0; figure < count; figure++) {
        int64_t value = run->figures[figure];
        if (figure_infos[figure].unit == UNIT_YES_NO && value != UNMEASURED)
            json_bool(j, figure_infos[figure].key, value);
        else
            write_number(j, figure_infos[figure].key, value);
    }
}

static void write_verdicts(json *j, const char *key, const enum verdict *verdicts)
{
    static const char *const places[PENDING_COUNT] = {"same", "blocking", "non_blocking"};
    json_object(j, key);
    for (enum pending pending = 0; pending < PENDING_COUNT; pending++) {
        if (verdicts[pending] == VERDICT_UNKNOWN)
            json_null(j, places[pending]);
        else
            json_bool(j, places[pending], verdicts[pending] == VERDICT_WAITS);
    }
    json_object_end(j);
}

static void write_trial(json *j, const struct probe *probe, size_t trial)
{
    const struct blocking *result = &probe->blocking[trial];
    enum verdict expected[PENDING_COUNT];
    bool departs = false;
    for (enum pending pending = 0; pending < PENDING_COUNT; pending++) {
        expected[pending] = trial_expected(&trials[trial], pending);
        departs |= verdict_departs(probe, trial, pending);
    }
    json_object(j, NULL);
    json_text(j, "name", trial_label(&trials[trial]).text);
    write_number(j, "idle_ns", result->idle_ns);
    write_verdicts(j, "waits", result->verdicts);
    write_verdicts(j, "model", expected);
    json_bool(j, "departs", departs);
    json_integer(j, "error", result->refusal);
    json_object_end(j);
}

static void write_settings(json *j, const struct probe *probe)
{
    json_array(j, "environment");
    for (int i = 0; i < SETTING_COUNT; i++) {
        const char *value = getenv(settings[i].name);
        if (!probe->toggled[i].wanted)
            continue;
        json_object(j, NULL);
        json_text(j, "name", settings[i].name);
        json_text(j, "here", value);
        json_text(j, "tried", value ? NULL : settings[i].tried);
        write_figures(j, &probe->toggled[i], BASIC_FIGURE_COUNT);
        json_object_end(j);
    }
    json_array_end(j);
}

static void write_trouble(json *j, const struct run *run)
{
    if (run->trouble.text[0])
        json_text(j, NULL, run->trouble.text);
}

static void write_remarks(json *j, const struct probe *probe)
{
    json_array(j, "departing_figures");
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (figure_departs(probe, figure))
            json_text(j, NULL, figure_infos[figure].key);
    json_array_end(j);
    json_array(j, "incomplete");
    write_trouble(j, &probe->plain);
    write_trouble(j, &probe->exiting);
    for (int i = 0; i < SETTING_COUNT; i++)
        write_trouble(j, &probe->toggled[i]);
    json_array_end(j);
}

void probe_write_json(const struct probe *probe, FILE *out)
{
    json *j = json_open(out, true);
    json_object(j, NULL);
    json_integer(j, PROFILE_VERSION_KEY, PROFILE_VERSION);
    json_object(j, "device");
    json_text(j, "name", probe->device_name);
    json_integer(j, "sms", probe->sms);
    json_integer(j, "copy_engines", probe->copy_engines);
    json_integer(j, "driver_version", probe->driver_version);
    json_object_end(j);
    write_figures(j, &probe->plain, FIGURE_COUNT);
    write_remarks(j, probe);
    write_settings(j, probe);
    json_array(j, "calls");
    for (size_t i = 0; i < trial_count; i++)
        write_trial(j, probe, i);
    json_array_end(j);
    json_object_end(j);
    json_close(j);
}
