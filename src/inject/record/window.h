/* A window: a file for a stretch of the run. Its owner holds tracing, opens it, and ends it. It is
 * closed once the GPU has done the work that was launched in it. */
#ifndef WHYWAIT_INJECT_RECORD_WINDOW_H
#define WHYWAIT_INJECT_RECORD_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

/* How often to ask whether a window can be closed. */
#define WINDOW_CLOSE_POLL_NS (2 * MS)

struct window {
    int sink;
    int64_t end_ns;
    uint32_t last_correlation; /* of its calls */
    uint64_t last_buffer;      /* the newest of CUPTI's buffers that may hold its work */
};

/* The file is <prefix>.<host>.<pid>.wwt. On failure errno says why, and the hold stays. */
bool window_open(struct window *window, const char *prefix, int64_t keep_ns);

/* Releases the owner's hold on tracing. */
void window_end(struct window *window);

/* Returns whether it is closed. Work that takes too long is given up, and the file says so. */
bool window_try_close(struct window *window);

#endif
