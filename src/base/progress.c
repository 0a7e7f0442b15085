/* The progress line is rewritten in place, and is gone before anything else is printed. A thread of
 * its own draws it, so that its seconds go on even during a long step that tells nothing. */
#include "base/progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* Work that takes less needs no progress line. */
#define FIRST_DRAW_NS SECOND

/* Often enough to look alive, and seldom enough for a slow terminal. */
#define REDRAW_NS (100 * MS)

#define ERASE_LINE "\r\033[K"

/* Keeps the line within 80 columns, since one that wraps cannot be erased. */
enum { MAX_NAME_BYTES = 30 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    bool is_on, has_thread, is_drawn;
    int64_t begun_ns;

    const char *doing; /* or NULL */
    char name[MAX_NAME_BYTES + 1];
    uint64_t done, total;
} line;

static void erase_and_die(int signal_number)
{
    ssize_t ignored = write(STDERR_FILENO, ERASE_LINE, sizeof ERASE_LINE - 1);

    (void)ignored;
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/* Whoever ignores or catches Ctrl-C goes on doing so, and erases the line in the usual way. */
static void replace_interrupt_handler(sighandler_t old, sighandler_t new)
{
    struct sigaction action;

    if (sigaction(SIGINT, NULL, &action) == 0 && action.sa_handler == old)
        signal(SIGINT, new);
}

static void draw(int64_t elapsed_ns)
{
    if (!line.is_drawn)
        replace_interrupt_handler(SIG_DFL, erase_and_die);

    char *name = as_printable(line.name);
    char *text = xasprintf(ERASE_LINE "whywait: %s %s", line.doing, name);

    if (line.total)
        append(&text, " %.0f%%", 100.0 * (double)line.done / (double)line.total);
    fprintf(stderr, "%s (%d s)", text, (int)(elapsed_ns / SECOND));
    line.is_drawn = true;

    free(text);
    free(name);
}

static void *keep_drawing(void *unused)
{
    for (bool goes_on = true; goes_on;) {
        usleep(REDRAW_NS / US);

        pthread_mutex_lock(&lock);
        int64_t elapsed_ns = monotonic_ns() - line.begun_ns;

        if (line.is_on && line.doing && elapsed_ns >= FIRST_DRAW_NS)
            draw(elapsed_ns);
        goes_on = line.has_thread = line.is_on;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

void progress_begin(void)
{
    pthread_t thread;

    pthread_mutex_lock(&lock);
    line.is_on = isatty(STDERR_FILENO);
    line.begun_ns = monotonic_ns();
    line.doing = NULL;

    if (line.is_on && !line.has_thread && pthread_create(&thread, NULL, keep_drawing, NULL) == 0) {
        pthread_detach(thread);
        line.has_thread = true;
    }
    pthread_mutex_unlock(&lock);
}

void progress_show(const char *doing, const char *path, uint64_t done, uint64_t total)
{
    pthread_mutex_lock(&lock);

    if (line.is_on) {
        line.doing = doing;
        line.done = done;
        line.total = total;
        snprintf(line.name, sizeof line.name, "%s", base_name(path));
    }

    pthread_mutex_unlock(&lock);
}

void progress_end(void)
{
    pthread_mutex_lock(&lock);

    if (line.is_drawn) {
        fputs(ERASE_LINE, stderr);
        replace_interrupt_handler(erase_and_die, SIG_DFL);
    }
    line.is_on = line.is_drawn = false;

    pthread_mutex_unlock(&lock);
}
