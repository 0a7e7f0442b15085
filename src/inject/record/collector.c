/* At an exit, only the collector calls CUPTI and the driver, and the exiting thread waits for it
 * for a limited time. So the program gets out whatever state the GPU is in, even from a signal
 * handler. */
#include "inject/record/collector.h"

#include <stdatomic.h>

#include "api/api.h"
#include "inject/common/exits.h"
#include "inject/common/guest.h"
#include "inject/record/activity.h"
#include "inject/record/buffers.h"
#include "inject/record/contexts.h"
#include "inject/record/log.h"
#include "inject/record/now.h"
#include "inject/record/pause.h"
#include "inject/record/printing.h"
#include "inject/record/sinks.h"
#include "inject/record/stalls.h"
#include "inject/record/writer.h"

/* So much of the GPU's work can be lost when the program is killed. */
#define COLLECT_EVERY_NS (250 * MS)

/* When buffers run short, a stall must be noticed before records are dropped. */
#define COLLECT_URGENTLY_NS (50 * MS)

/* Work in flight at exit gets so long to finish or to fault. It may be a kernel that never ends. */
#define LAST_WORK_NS (250 * MS)
#define LAST_WORK_POLL_NS (2 * MS)

/* A collector that needs longer for a round is stuck in the driver, and the exit goes ahead. */
#define ROUND_TIMEOUT_NS (3 * SECOND)
#define ROUND_POLL_NS (250 * US)

#define LAST_ROUND UINT32_MAX

static sem_t wake;
static _Atomic bool is_ending;
static _Atomic int is_asked; /* by so many threads, to collect now */
static _Atomic uint32_t rounds_begun;
static _Atomic uint32_t rounds_done;

/* Returns what contexts_state() said last. */
static int wait_for_last_work(void)
{
    int64_t deadline_ns = now_ns() + LAST_WORK_NS;
    int state = 0;

    while (now_ns() < deadline_ns) {
        bool has_unfinished_records = activity_collect();
        state = contexts_state();

        bool is_idle = !has_unfinished_records && state != RESULT_NOT_READY;
        if (is_idle || api_is_fault(state))
            break;
        guest_sleep(LAST_WORK_POLL_NS);
    }
    return state;
}

static void collect_last(void)
{
    int state = wait_for_last_work();

    if (api_is_fault(state)) {
        struct count_record fault = {.count = (uint64_t)state};
        log_record(RECORD_LATE_FAULT, 0, &fault, sizeof fault);
    }
    activity_collect_all();
}

static int64_t pause_ns(void)
{
    return activity_is_short_of_buffers() ? COLLECT_URGENTLY_NS : COLLECT_EVERY_NS;
}

/* Nothing is collected while a kernel's output is pending; printing.h says why. During a pause that
 * is unknown, so only the last window's work is. */
static bool may_collect(void)
{
    return !printing_is_pending() && (!recorder_is_paused() || is_asked || sinks_are_open());
}

static void collect_until_end(void)
{
    for (;;) {
        wait_for_post(&wake, now_ns() + pause_ns());

        uint32_t round = ++rounds_begun;
        if (is_ending)
            break;

        if (may_collect())
            stalls_collect();
        rounds_done = round;
    }

    if (may_collect())
        collect_last();
    rounds_done = LAST_ROUND;
}

static void wait_for_round(uint32_t round)
{
    int64_t deadline_ns = now_ns() + ROUND_TIMEOUT_NS;

    sem_post(&wake);
    while (rounds_done < round && now_ns() < deadline_ns)
        guest_sleep(ROUND_POLL_NS);
}

void collector_collect(void)
{
    is_asked++;
    wait_for_round(rounds_begun + 1);
    is_asked--;
}

bool collector_is_ending(void)
{
    return is_ending;
}

void collector_wake(void)
{
    sem_post(&wake);
}

void collector_stop(void)
{
    is_ending = true;
    pause_wait_for_switch();
    wait_for_round(LAST_ROUND);
    writer_close();
}

static void before_exit(enum exit_kind kind, const char *call)
{
    (void)call;
    if (!writer_is_open() || is_ending)
        return;

    /* From inside the recorder, this is a signal handler, and a record may be half written. */
    bool may_log = !guest_is_inside();
    int host_errno = guest_enter();
    if (may_log) {
        struct time_record exit_time = {.at_ns = now_ns()};
        log_record(RECORD_EXIT, 0, &exit_time, sizeof exit_time);
    }

    /* An exec may fail, and then the recording goes on. */
    if (kind == EXIT_BY_EXEC) {
        wait_for_round(rounds_begun + 1);
        writer_flush();
    } else {
        collector_stop();
    }
    guest_leave(host_errno);
}

void collector_start(void)
{
    sem_init(&wake, 0, 0);

    if (guest_spawn("whywait-collect", collect_until_end))
        exits_watch(before_exit);
}
