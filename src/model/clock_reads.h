/* Tells a timer's clock reads from those of libraries, loggers, sleeps and polling loops. */
#ifndef WHYWAIT_MODEL_CLOCK_READS_H
#define WHYWAIT_MODEL_CLOCK_READS_H

#include "frames/sites.h"

/* Allocated, by clock read: whether it may belong to a timer. What is unknown may. */
bool *find_timer_reads(const struct sites *sites);

/* Of many reads between two calls, the recorder keeps only the caller's frame of the last. */
bool has_only_caller(const struct trace *t, uint32_t stack);

#endif
