/* The probe's results as JSON. */
#ifndef WHYWAIT_TOOLS_PROBE_JSON_H
#define WHYWAIT_TOOLS_PROBE_JSON_H

#include <stdio.h>

#include "tools/probe/measurements.h"

/* What it writes is a profile, as model/profile.h reads it. */
void probe_write_json(const struct probe *probe, FILE *out);

#endif
