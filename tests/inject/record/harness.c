/* Stands in for the recorder's now.c and file.c. */
#include "harness.h"

#include <string.h>

#include "inject/common/guest.h"
#include "inject/record/file.h"
#include "inject/record/now.h"

_Atomic int64_t clock_ns = SECOND;
_Thread_local int64_t clock_step_ns;
_Atomic bool file_hangs;
struct call_record last_written_call;
struct cost_record last_written_cost;
struct written_graph last_written_graph;

static _Atomic unsigned written[RECORD_KIND_COUNT];

int64_t now_ns(void)
{
    return atomic_fetch_add(&clock_ns, clock_step_ns);
}

int real_clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = (struct timespec){.tv_sec = clock_ns / SECOND, .tv_nsec = clock_ns % SECOND};
    return 0;
}

void wait_for_post(sem_t *semaphore, int64_t deadline_ns)
{
    (void)deadline_ns;
    sem_wait(semaphore);
}

bool file_create(const char *prefix)
{
    (void)prefix;
    return true;
}

bool file_append(uint32_t thread, const void *records, size_t bytes)
{
    (void)thread;
    while (file_hangs)
        guest_sleep(MS);

    struct record_head head;
    for (size_t at = 0; at < bytes; at += sizeof head + head.bytes) {
        const char *record = (const char *)records + at;
        memcpy(&head, record, sizeof head);

        if (head.kind == RECORD_CALL)
            memcpy(&last_written_call, record + sizeof head, head.bytes);
        if (head.kind == RECORD_COST)
            memcpy(&last_written_cost, record + sizeof head, head.bytes);
        if (head.kind == RECORD_GRAPH && head.bytes <= sizeof last_written_graph)
            memcpy(&last_written_graph, record + sizeof head, head.bytes);
        written[head.kind]++;
    }
    return true;
}

unsigned take_written(enum record_kind kind)
{
    return atomic_exchange(&written[kind], 0);
}
