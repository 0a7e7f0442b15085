/* Where the results of a probe go: to the terminal, to JSON, and into a profile. */
#ifndef WHYWAIT_TOOLS_PROBE_RESULTS_H
#define WHYWAIT_TOOLS_PROBE_RESULTS_H

#include "tools/probe/probe.h"

/* Fails if saving a profile there would destroy a file that is not an earlier profile. */
bool probe_check_profile_path(const char *path, struct error *err);

/* `json_path` may be NULL. If it is "-", the JSON is printed instead of the tables. */
bool probe_write_results(const struct probe *probe, const char *profile_path, const char *json_path,
                         struct error *err);

#endif
