/* What the page shares with others. Its writer is report_html() in report/report.h. */
#ifndef WHYWAIT_REPORT_TIMELINE_HTML_H
#define WHYWAIT_REPORT_TIMELINE_HTML_H

#include <stdbool.h>
#include <stddef.h>

/* page/shell.css, for every page that whywait writes. Made by page/embed.cmake. */
extern const unsigned char page_style[];

/* Whether a page with so many bytes of timelines takes another, which is likely to be as large as
 * the last of its kind. */
bool page_has_room(size_t bytes, size_t last_bytes);

#endif
