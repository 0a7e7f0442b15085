/* How much of a job its page holds. The page's writer is report_html() in report/report.h. */
#ifndef WHYWAIT_REPORT_TIMELINE_HTML_H
#define WHYWAIT_REPORT_TIMELINE_HTML_H

#include "diagnose/chart.h"

/* How many of the charts, from the first on, the page takes. The first always fits. */
uint32_t charts_that_fit(const chart_list *charts);

#endif
