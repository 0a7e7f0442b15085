/* The progress line is rewritten in place, and is gone before anything else is printed. */
#include "base/progress.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* Work that takes less needs no progress line. */
#define FIRST_DRAW_NS SECOND

/* Often enough to look alive, and seldom enough for a slow terminal. */
#define REDRAW_NS (100 * MS)

#define NEVER INT64_MAX
#define ERASE_LINE "\r\033[K"

/* Keeps the line within 80 columns, since one that wraps cannot be erased. */
enum { MAX_NAME_BYTES = 40 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t next_draw_ns = NEVER;
static bool is_drawn;

void progress_begin(void)
{
    if (isatty(STDERR_FILENO))
        next_draw_ns = monotonic_ns() + FIRST_DRAW_NS;
}

static void draw(const char *doing, const char *path, uint64_t done, uint64_t total)
{
    char *name = as_printable(base_name(path));
    fprintf(stderr, ERASE_LINE "whywait: %s %.*s", doing, MAX_NAME_BYTES, name);
    free(name);

    if (total)
        fprintf(stderr, " %.0f%%", 100.0 * (double)done / (double)total);
}

void progress_show(const char *doing, const char *path, uint64_t done, uint64_t total)
{
    pthread_mutex_lock(&lock);

    if (monotonic_ns() >= next_draw_ns) {
        draw(doing, path, done, total);
        is_drawn = true;
        next_draw_ns = monotonic_ns() + REDRAW_NS;
    }

    pthread_mutex_unlock(&lock);
}

void progress_end(void)
{
    if (is_drawn)
        fputs(ERASE_LINE, stderr);

    is_drawn = false;
    next_draw_ns = NEVER;
}
