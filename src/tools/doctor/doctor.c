/* Every check runs even if an earlier one failed, so that one visit shows all that is missing: a
 * login node has no driver, but it has the job's Python and CUPTI. */
#include "tools/doctor/doctor.h"

#include <stdlib.h>

#include "base/output.h"
#include "launch/python.h"
#include "tools/doctor/checks.h"

static const struct {
    const char *name;
    check *run;
    bool needs_the_others;
} checks[] = {
    {.name = "recorder", .run = check_recorder},
    {.name = "driver", .run = check_driver},
    {.name = "CUPTI", .run = check_cupti},
    {.name = "profiler", .run = check_other_profiler},
    {.name = "Python", .run = check_python},
    {.name = "sampling", .run = check_sampling},
    {.name = "recording", .run = check_recording, .needs_the_others = true},
};

static const char *const health_labels[] = {
    [HEALTH_OK] = "ok",
    [HEALTH_LIMITED] = "limited",
    [HEALTH_BROKEN] = "broken",
};

static const char *const conclusions[] = {
    [HEALTH_OK] = "whywait can record here.",
    [HEALTH_LIMITED] = "whywait can record here, within the limits above.",
    [HEALTH_BROKEN] = "whywait cannot record here. `whywait report` on stored traces works.",
};

static void print_verdict(FILE *out, const char *name, const struct verdict *verdict)
{
    print_line(out, "%-8s %-10s %s", health_labels[verdict->health], name, verdict->found);
    if (verdict->remedy)
        print_line(out, "%-19s = fix: %s", "", verdict->remedy);

    /* The next check may fork. */
    fflush(out);
}

bool doctor_examine(FILE *out)
{
    struct machine machine = {.python = python_of_environment()};
    enum health worst = HEALTH_OK;

    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        if (checks[i].needs_the_others && worst == HEALTH_BROKEN)
            continue;

        struct verdict verdict = checks[i].run(&machine);
        print_verdict(out, checks[i].name, &verdict);

        if (verdict.health > worst)
            worst = verdict.health;
        free(verdict.found);
        free(verdict.remedy);
    }

    free(machine.cupti);
    fprintf(out, "\n%s\n", conclusions[worst]);
    return worst != HEALTH_BROKEN;
}
