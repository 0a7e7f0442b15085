/* Runs one experiment in a child process, within a time limit. */
#ifndef WHYWAIT_TOOLS_PROBE_CHILD_H
#define WHYWAIT_TOOLS_PROBE_CHILD_H

#include "tools/probe/measurements.h"

/* It runs in the child, and writes what it finds into `run`, which is a part of `probe`. */
typedef void experiment(struct probe *probe, struct run *run);

/* Returns by `deadline_ns`. False if the child did not finish; `run->failure` then says why. */
bool run_in_child(experiment *perform, struct probe *probe, struct run *run, int64_t deadline_ns);

#endif
