/* The progress line. It is rewritten in place and gone before anything else is printed. */
#include "base/progress.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

enum { QUIET_MS = 1000, REDRAW_MS = 100 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t next_draw_ms = INT64_MAX;
static bool drawn;

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void progress_begin(void)
{
    if (isatty(STDERR_FILENO))
        next_draw_ms = now_ms() + QUIET_MS;
}

void progress_show(const char *doing, const char *path, uint64_t done, uint64_t total)
{
    pthread_mutex_lock(&lock);
    if (now_ms() >= next_draw_ms) {
        char *name = as_printable(base_name(path));
        fprintf(stderr, "\r\033[Kwhywait: %s %.40s", doing, name);
        if (total)
            fprintf(stderr, " %.0f%%", 100.0 * (double)done / (double)total);
        free(name);
        next_draw_ms = now_ms() + REDRAW_MS;
        drawn = true;
    }
    pthread_mutex_unlock(&lock);
}

void progress_end(void)
{
    if (drawn)
        fputs("\r\033[K", stderr);
    drawn = false;
    next_draw_ms = INT64_MAX;
}
