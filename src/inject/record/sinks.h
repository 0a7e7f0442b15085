/* The files that records go to. Each is a whole recording: of the run, or of a window on it. While
 * none is open, only the definitions are kept. Any thread may call these, but no signal handler. */
#ifndef WHYWAIT_INJECT_RECORD_SINKS_H
#define WHYWAIT_INJECT_RECORD_SINKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_SINKS = 16, NO_SINK = -1 };

/* Creates <prefix>.<host>.<pid>.wwt for all that is written from now on, and says in it that it
 * begins at `at_ns`. With a `keep_ns`, only so much stays. Returns NO_SINK and errno on failure. */
int sink_open(const char *prefix, int64_t at_ns, int64_t keep_ns);

/* False once its file cannot be written, and in the child of a fork. */
bool sink_works(int index);
bool sinks_are_open(void); /* whether any works */

/* From here on it takes only the GPU's work for the calls that it has. Returns the correlation of
 * the last. */
uint32_t sink_end(int index, int64_t at_ns);

/* `what_is_missing` is a sentence for the user, or NULL. */
void sink_close(int index, const char *what_is_missing);

/* For the writer: whole records of one thread, and each of its ticks. */
void sinks_write(uint32_t thread, const void *records, size_t bytes);
void sinks_tick(int64_t at_ns);

/* For the child of a fork, which must leave its parent's files alone. */
void sinks_forget(void);

#endif
