/* One progress line on stderr, shown only on a terminal and only after a second of work. */
#ifndef WHYWAIT_BASE_PROGRESS_H
#define WHYWAIT_BASE_PROGRESS_H

#include <stdint.h>

/* Marks the start of the work. Without it, progress_show() shows nothing. */
void progress_begin(void);

/* From now on the line reads, for example, "whywait: reading run.wwt 40% (3 s)". `doing` is a
 * constant, and `total` is 0 if it is unknown. This is cheap enough to call for each block of
 * input, from any thread. */
void progress_show(const char *doing, const char *path, uint64_t done, uint64_t total);

/* Erases the line. So does Ctrl-C, before it ends the process. */
void progress_end(void);

#endif
