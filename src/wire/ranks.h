/* The variables through which launchers tell a process its place in a job. */
#ifndef WHYWAIT_WIRE_RANKS_H
#define WHYWAIT_WIRE_RANKS_H

#include <stdbool.h>
#include <stddef.h>

struct rank_variable {
    const char *rank;
    /* Holds the number of ranks among which `rank` counts. Where each rank runs under a whywait of
     * its own, those meet by it. NULL if they cannot. */
    const char *size;
    bool is_local; /* it counts within one node, so it is not the rank that a report gives */
};

/* The first row whose variables are set counts. */
static const struct rank_variable rank_variables[] = {
    {"RANK", NULL, false}, /* torchrun; its nodes may share no folder, so they meet by LOCAL_RANK */
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", false},
    {"PMIX_RANK", NULL, false},
    {"PMI_RANK", "PMI_SIZE", false},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", false},
    {"LOCAL_RANK", "LOCAL_WORLD_SIZE", true},
};

#endif
