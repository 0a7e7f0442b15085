/* The probe's results for a terminal. */
#ifndef WHYWAIT_TOOLS_PROBE_PRINT_H
#define WHYWAIT_TOOLS_PROBE_PRINT_H

#include <stdio.h>

#include "tools/probe/measurements.h"

void probe_print(const struct probe *probe, FILE *out);

#endif
