/* Two lines that show a wait on the host, and the GPU during and after it. */
#ifndef WHYWAIT_REPORT_TIMELINE_STRIP_H
#define WHYWAIT_REPORT_TIMELINE_STRIP_H

#include "diagnose/analysis.h"
#include "report/screen.h"

/* Prints nothing if the strip is empty or the screen too narrow. */
void print_strip(const struct screen *s, const struct strip *strip);

#endif
