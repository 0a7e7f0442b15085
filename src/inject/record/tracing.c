/* CUPTI stays attached throughout. After cuptiFinalize(), the launch of an existing graph faults,
 * even in CUDA 13.0. */
#include "inject/record/tracing.h"

#include <pthread.h>

#include "inject/record/activity.h"
#include "inject/record/calls.h"
#include "inject/record/collector.h"
#include "inject/record/counting.h"
#include "inject/record/functions.h"
#include "inject/record/pause.h"
#include "inject/record/sampler.h"

static _Atomic int holders;
static atomic_bool has_started;
static bool is_forked; /* after the start */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the switching */

void tracing_hold(void)
{
    holders++;

    /* A part of the run that is judged by itself needs timed work of its own. */
    counting_interrupt();
}

void tracing_release(void)
{
    holders--;
}

void tracing_start(void)
{
    /* A window that opens just now switches only once this is done. */
    pthread_mutex_lock(&lock);
    if (holders == 0) {
        pause_state.is_on = true;
        activity_switch(false);
        functions_remove_callbacks();
    }
    has_started = true;
    pthread_mutex_unlock(&lock);

    tracing_settle();
}

bool tracing_has_ever_started(void)
{
    return has_started;
}

/* Calls come last and go first, so that each recorded launch has a record of its work. */
static void resume(void)
{
    activity_switch(true);
    functions_add_callbacks();

    pause_state.is_on = false;
    sampler_wake();
}

static void suspend(void)
{
    pause_state.is_on = true;
    activity_switch(false);
}

bool tracing_settle(void)
{
    if (!has_started || is_forked)
        return true;

    pthread_mutex_lock(&lock);
    bool is_wanted = holders > 0;

    if (is_wanted == recorder_is_paused()) {
        /* Whoever begins a capture or the exit after this store waits for us. */
        pause_state.is_switching = true;
        bool may_switch = !calls_are_captured() && !collector_is_ending();

        if (may_switch && is_wanted)
            resume();
        else if (may_switch)
            suspend();
        pause_state.is_switching = false;
    }

    bool is_settled = is_wanted != recorder_is_paused();
    pthread_mutex_unlock(&lock);
    return is_settled;
}

void tracing_forget(void)
{
    is_forked = has_started;
    pause_state.is_switching = false;
}
