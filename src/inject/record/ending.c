/* The collector thread. All calls into CUPTI and the driver are the collector's, and an ending
 * thread waits for it only so long: whatever state the GPU is in, the program gets out. */
#include "inject/record/ending.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "api/api.h"
#include "inject/record/activity.h"
#include "inject/record/contexts.h"
#include "inject/record/log.h"
#include "inject/record/printing.h"

#define COLLECT_EVERY_NS (250 * MS)
#define LAST_WORK_NS (250 * MS) /* how long work in flight at exit gets to finish, or to fault */
#define PATIENCE_NS (3000 * MS)

static sem_t wake;
static _Atomic bool is_ending;
static _Atomic unsigned rounds_begun, rounds_done;

static void collect_last(void)
{
    int state = 0;
    for (int64_t until_ns = now_ns() + LAST_WORK_NS; now_ns() < until_ns; guest_sleep(2 * MS)) {
        bool records_left = activity_collect();
        state = contexts_state();
        if (api_is_fault(state) || (!records_left && state != RESULT_NOT_READY))
            break;
    }
    if (api_is_fault(state))
        log_record(RECORD_LATE_FAULT, 0, &(struct count_record){(uint64_t)state},
                   sizeof(struct count_record), NULL, 0);
    activity_collect_all();
}

static void collect(void)
{
    for (bool last = false; !last;) {
        int64_t until_ns = now_ns() + COLLECT_EVERY_NS;
        struct timespec until = {until_ns / SECOND, until_ns % SECOND};
        sem_clockwait(&wake, CLOCK_MONOTONIC, &until);
        unsigned round = ++rounds_begun;
        last = is_ending;
        if (last && !printing_is_pending())
            collect_last();
        else if (!printing_is_pending())
            activity_collect();
        rounds_done = last ? UINT32_MAX : round;
    }
}

static void finish_round(bool for_good)
{
    is_ending = for_good;
    unsigned round = for_good ? UINT32_MAX : rounds_begun + 1;
    sem_post(&wake);
    for (int64_t until_ns = now_ns() + PATIENCE_NS; rounds_done < round && now_ns() < until_ns;)
        guest_sleep(MS / 4);
    if (for_good)
        log_close();
    else
        log_flush();
}

void ending_stop(void)
{
    finish_round(true);
}

static void on_exit_call(enum exit_kind kind, const char *call)
{
    (void)call;
    bool for_good = kind != EXIT_BY_EXEC;
    if (!log_is_open() || is_ending)
        return;
    int host_errno = errno;
    if (!guest_depth++) /* else we may have interrupted a record half written */
        log_record(RECORD_EXIT, 0, &(struct time_record){now_ns()}, sizeof(struct time_record),
                   NULL, 0);
    finish_round(for_good);
    guest_depth--;
    errno = host_errno;
}

void ending_watch(void)
{
    sem_init(&wake, 0, 0);
    if (!guest_spawn("whywait-collect", collect))
        return;
    exits_watch(on_exit_call);
}
