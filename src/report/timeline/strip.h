/* The strip: two rows in the terminal that show a wait on the host, and the GPU during and after
 * it.
 */
#ifndef WHYWAIT_REPORT_TIMELINE_STRIP_H
#define WHYWAIT_REPORT_TIMELINE_STRIP_H

#include "diagnose/analysis.h"
#include "report/screen.h"

/* Prints nothing if the excerpt is empty or the screen too narrow. */
void print_strip(const struct screen *s, const struct wait_excerpt *excerpt);

#endif
