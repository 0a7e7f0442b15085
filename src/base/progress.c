/* The progress line. It is rewritten in place and gone before anything else is printed. */
#include "base/progress.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define QUIET_NS SECOND
#define REDRAW_NS (100 * MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t next_draw_ns = INT64_MAX;
static bool drawn;

void progress_begin(void)
{
    if (isatty(STDERR_FILENO))
        next_draw_ns = monotonic_ns() + QUIET_NS;
}

void progress_show(const char *doing, const char *path, uint64_t done, uint64_t total)
{
    pthread_mutex_lock(&lock);
    if (monotonic_ns() >= next_draw_ns) {
        char *name = as_printable(base_name(path));
        fprintf(stderr, "\r\033[Kwhywait: %s %.40s", doing, name);
        if (total)
            fprintf(stderr, " %.0f%%", 100.0 * (double)done / (double)total);
        free(name);
        next_draw_ns = monotonic_ns() + REDRAW_NS;
        drawn = true;
    }
    pthread_mutex_unlock(&lock);
}

void progress_end(void)
{
    if (drawn)
        fputs("\r\033[K", stderr);
    drawn = false;
    next_draw_ns = INT64_MAX;
}
