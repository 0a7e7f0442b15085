/* SIGINT is blocked in all threads, and one waits for it. That one seals what the report has not
 * sealed yet, so the report's threads need not be asked to stop. */
#include "launch/rescue.h"

#include <signal.h>
#include <stdlib.h>

#include "base/output.h"
#include "base/progress.h"
#include "base/text.h"
#include "load/wwt/append.h"

static sigset_t only_interrupt(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    return set;
}

static void seal_the_rest(struct rescue *rescue)
{
    struct error ignored;

    pthread_mutex_lock(&rescue->joining);
    pthread_mutex_unlock(&rescue->joining);

    for (uint32_t i = 0; i < rescue->recordings->count; i++)
        if (!has_sealed(rescue->recordings->at[i]))
            load_file(rescue->recordings->at[i], rescue->end, NULL, NULL, &ignored);
}

static void *await_interrupt(void *closure)
{
    struct rescue *rescue = closure;
    sigset_t interrupt = only_interrupt();
    int caught;

    sigwait(&interrupt, &caught);
    if (rescue->is_over)
        return NULL;
    seal_on_this_thread_only();

    char *folder = as_shell_word(rescue->folder);
    progress_end();
    print_line(stderr, "whywait: stopping, and saving the trace; later, run whywait report %s",
               folder);
    free(folder);

    /* A second Ctrl-C ends this too. The events are safe even then. */
    pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
    progress_begin();
    seal_the_rest(rescue);
    progress_end();

    raise(SIGINT);
    return NULL;
}

void rescue_prepare(struct rescue *rescue)
{
    sigset_t interrupt = only_interrupt();
    sigset_t blocked;
    struct sigaction action;

    /* A job in the background may have been told to take no notice. */
    sigaction(SIGINT, NULL, &action);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    if (action.sa_handler != SIG_DFL || sigismember(&blocked, SIGINT))
        return;

    pthread_sigmask(SIG_BLOCK, &interrupt, NULL);
    rescue->is_ready = pthread_create(&rescue->thread, NULL, await_interrupt, rescue) == 0;
    if (!rescue->is_ready)
        pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
}

void rescue_call_off(struct rescue *rescue)
{
    sigset_t interrupt = only_interrupt();

    if (!rescue->is_ready)
        return;

    rescue->is_over = true;
    pthread_kill(rescue->thread, SIGINT);
    pthread_join(rescue->thread, NULL);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
}
