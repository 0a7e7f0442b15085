/* The buffers that CUPTI has borrowed for its activity records. */
#ifndef WHYWAIT_INJECT_RECORD_BUFFERS_H
#define WHYWAIT_INJECT_RECORD_BUFFERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NULL if memory ran out. */
uint8_t *buffer_lend(size_t bytes);

/* Records what has not been recorded of it yet, and frees it. */
void buffer_take_back(uint8_t *data, size_t used_bytes);

/* Records the finished work at the front of the oldest buffers, which CUPTI keeps. */
void buffers_read_lent(void);

size_t buffers_lent_bytes(void);

/* Buffers are numbered as they are lent. This is the number of the last one. */
uint64_t buffers_newest(void);

/* Whether those up to that number may still hold work of the calls up to that correlation. A GPU
 * that is never idle keeps a buffer until it is full, so one that has been read beyond those calls
 * does not count. */
bool buffers_hold_work(uint64_t last_buffer, uint32_t last_correlation);

/* How much finished work has been recorded. Buffers that come back are no sign of progress, since
 * each flush returns one with a record of the flush itself. */
uint64_t buffers_progress(void);

#endif
