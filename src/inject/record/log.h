/* The way from any thread to the trace file. Each thread fills a ring of its own without a lock;
 * one writer thread empties them all, ten times a second. */
#ifndef WHYWAIT_INJECT_RECORD_LOG_H
#define WHYWAIT_INJECT_RECORD_LOG_H

#include "inject/record/guest.h"
#include "wire/trace_format.h"

/* Records made before this are kept, as far as they fit in the rings. */
bool log_start(const char *path_prefix);
/* Whether this process has a file and can still write to it. */
bool log_is_open(void);
/* Waits, briefly, until what has been recorded is in the file. Safe in a signal handler. */
void log_flush(void);
void log_close(void);
/* In the child of a fork. A parent's recording is not the child's to continue. */
void log_forget(void);

/* A record is its body and then `tail`. False if it found no room, which counts as dropped. */
bool log_record(enum record_kind kind, unsigned flags, const void *body, size_t body_bytes,
                const void *tail, size_t tail_bytes);
/* A record that ends in one or two texts; `second` may be NULL. */
bool log_texts(enum record_kind kind, unsigned flags, const void *body, size_t body_bytes,
               const char *first, const char *second);
void log_notice(unsigned flags, const char *format, ...) __attribute__((format(printf, 2, 3)));
void log_dropped(uint64_t count);

/* Shows the writer which call this thread is in, so that a hang is on file. NULL for none. */
void log_open_call(const struct call_record *call);

#endif
