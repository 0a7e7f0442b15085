/* A timeline's part of the page. */
#ifndef WHYWAIT_REPORT_TIMELINE_HTML_CHART_H
#define WHYWAIT_REPORT_TIMELINE_HTML_CHART_H

#include <stdio.h>

#include "diagnose/chart.h"

/* Writes the blocks outline-C, bars-C and run-C-R, where C is `index`. Returns their bytes. */
size_t write_chart_blocks(const struct chart *c, uint32_t index, FILE *out);

#endif
