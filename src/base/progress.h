/* One progress line on stderr, shown only on a terminal and only after a second of work. */
#ifndef WHYWAIT_BASE_PROGRESS_H
#define WHYWAIT_BASE_PROGRESS_H

#include <stdint.h>

/* Starts the second. Until then, progress_show() does nothing. */
void progress_begin(void);
/* Cheap enough to call per block of input, from any thread. A `total` of 0 is unknown. */
void progress_show(const char *doing, const char *path, uint64_t done, uint64_t total);
void progress_end(void);

#endif
