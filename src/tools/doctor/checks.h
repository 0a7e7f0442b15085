/* The doctor's checks. Each looks at one thing, and prints nothing. */
#ifndef WHYWAIT_TOOLS_DOCTOR_CHECKS_H
#define WHYWAIT_TOOLS_DOCTOR_CHECKS_H

#include "base/text.h"

enum health {
    HEALTH_OK,
    HEALTH_LIMITED, /* recordings will lack something */
    HEALTH_BROKEN,  /* nothing can be recorded */
};

struct verdict {
    enum health health;
    char *found;  /* allocated */
    char *remedy; /* allocated, or NULL */
};

/* What earlier checks pass on to later ones. */
struct machine {
    const char *python; /* or NULL */
    char *cupti;        /* allocated: the path of the one that was found, or NULL */
    int cuda_major;     /* of the driver; 0 if there is none that will do */
};

typedef struct verdict check(struct machine *machine);

/* cuda.c */
check check_recorder, check_driver, check_cupti, check_other_profiler;

/* host.c */
check check_python, check_sampling;

/* trial.c. Run it only if no other check has found something broken. */
check check_recording;

/* Starts CUDA in a child, since a process that has done so cannot fork one that does. It runs
 * with no tool injected. Returns cuInit's result, or -1 if the child did not live to
 * tell. `gpu` gets the first GPU's name. */
enum { GPU_NAME_BYTES = 128 };
int start_cuda_in_child(char gpu[GPU_NAME_BYTES]);

#endif
