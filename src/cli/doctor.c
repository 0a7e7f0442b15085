/* whywait doctor: it has no options. The work is in tools/doctor/. */
#include "tools/doctor/doctor.h"

#include "cli/verbs.h"

static const char help[] =
    "usage: whywait doctor\n"
    "\n"
    "Checks the driver, CUPTI, other profilers, the environment's Python and sampling, and\n"
    "tries a recording. It says how to get what is missing, and exits with 1 if nothing\n"
    "can be recorded.\n"
    "\n"
    "example:\n"
    "  srun --gpus 1 whywait doctor\n";

static bool run(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    if (argc > 1)
        return fail(err, "doctor takes no arguments, not '%s'", argv[1]);

    outcome->gate_failed = !doctor_examine(stdout);
    return true;
}

const struct verb doctor_verb = {
    .name = "doctor",
    .summary = "say what this machine lacks for recording, and how to fix that",
    .help = help,
    .run = run,
};
