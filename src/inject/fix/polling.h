/* How a thread of the program's waits for the submit thread. */
#ifndef WHYWAIT_INJECT_FIX_POLLING_H
#define WHYWAIT_INJECT_FIX_POLLING_H

#include <stdbool.h>
#include <stdint.h>

#define NO_LIMIT INT64_MAX

/* Returns false if the test has not passed within the limit. */
bool poll_until(bool (*test)(const void *closure), const void *closure, int64_t limit_ns);

#endif
