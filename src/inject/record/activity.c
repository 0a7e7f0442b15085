/* Lends CUPTI the buffers that it fills with activity records, and empties them when they return.
 *
 * CUPTI hands a buffer back only when all its work has finished, and a busy GPU always has some
 * left in the newest. So a buffer is sized to fill soon, or a kill would lose much. */
#include "inject/record/activity.h"

#include <pthread.h>

#include "inject/common/guest.h"
#include "inject/record/buffers.h"
#include "inject/record/hot_path.h"
#include "inject/record/migrations.h"
#include "inject/record/now.h"
#include "inject/record/pause.h"
#include "inject/record/whole_graphs.h"
#include "inject/record/writer.h"

enum {
    MIN_BUFFER_BYTES = 1 << 12,
    MAX_BUFFER_BYTES = 1 << 19,
    MAX_LENT_BYTES = 24 << 20,
    SCARCE_BUFFER_BYTES = 1 << 14, /* the largest once half of MAX_LENT_BYTES is out */
};

/* A thread's buffers should fill about as often as the collector comes: they double if one fills
 * quicker than this, and shrink to a quarter if slower than that. */
#define QUICK_FILL_NS (50 * MS)
#define SLOW_FILL_NS (400 * MS)

enum { CUPTI_12_4 = 22 }; /* as cuptiGetVersion() gives it */

static const struct {
    CUpti_ActivityKind kind;
    bool is_required, is_for_copies;
    uint32_t min_version;
} activities[] = {
    {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .is_required = true},
    {.kind = CUPTI_ACTIVITY_KIND_MEMCPY, .is_for_copies = true},
    {.kind = CUPTI_ACTIVITY_KIND_MEMCPY2, .is_for_copies = true},
    {.kind = CUPTI_ACTIVITY_KIND_MEMSET, .is_for_copies = true},
    /* Before 12.4, an overhead record does not name the call that it belongs to. */
    {.kind = CUPTI_ACTIVITY_KIND_OVERHEAD, .min_version = CUPTI_12_4},
};

static uint32_t version;

bool activity_is_short_of_buffers(void)
{
    return buffers_lent_bytes() >= MAX_LENT_BYTES / 2;
}

static size_t next_buffer_bytes(void)
{
    static THREAD_LOCAL size_t bytes = MIN_BUFFER_BYTES;
    static THREAD_LOCAL int64_t last_request_ns;

    int64_t at_ns = now_ns();
    int64_t fill_ns = at_ns - last_request_ns;
    last_request_ns = at_ns;

    if (fill_ns > SLOW_FILL_NS)
        bytes /= 4;
    else if (fill_ns < QUICK_FILL_NS && bytes < MAX_BUFFER_BYTES)
        bytes *= 2;
    if (bytes < MIN_BUFFER_BYTES)
        bytes = MIN_BUFFER_BYTES;

    /* With many threads the buffers shrink before they are refused. */
    if (activity_is_short_of_buffers() && bytes > SCARCE_BUFFER_BYTES)
        return SCARCE_BUFFER_BYTES;
    return bytes;
}

/* When it gets no buffer, CUPTI drops records and counts them. */
static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *bytes, size_t *max_records)
{
    size_t wanted = next_buffer_bytes();

    *buffer = NULL;
    *bytes = 0;
    *max_records = 0; /* as many as fit */
    if (buffers_lent_bytes() >= MAX_LENT_BYTES || !writer_is_open())
        return;

    *buffer = buffer_lend(wanted);
    if (*buffer)
        *bytes = wanted;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                                 size_t used_bytes)
{
    (void)bytes;

    int host_errno = guest_enter();
    buffer_take_back(buffer, used_bytes);

    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS)
        writer_count_dropped(dropped);

    guest_leave(host_errno);
}

CUptiResult activity_start(void)
{
    cupti.GetVersion(&version);

    CUptiResult result = cupti.ActivityRegisterCallbacks(lend_buffer, take_buffer);

    for (size_t i = 0; i < COUNT_OF(activities); i++) {
        if (version < activities[i].min_version)
            continue;

        if (!activities[i].is_required)
            cupti.ActivityEnable(activities[i].kind);
        else if (result == CUPTI_SUCCESS)
            result = cupti.ActivityEnable(activities[i].kind);
    }
    return result;
}

static pthread_mutex_t switch_lock = PTHREAD_MUTEX_INITIALIZER; /* guards switching, and this: */
static atomic_bool is_switched_off;

static _Atomic int copies_under_way;
static atomic_bool copies_rest, are_copies_going_to_rest;

void activity_switch(bool is_on)
{
    __typeof__(cupti.ActivityEnable) set = is_on ? cupti.ActivityEnable : cupti.ActivityDisable;

    pthread_mutex_lock(&switch_lock);
    is_switched_off = !is_on;

    whole_graphs_switch(is_on);
    for (size_t i = 0; i < COUNT_OF(activities); i++)
        if (version >= activities[i].min_version)
            set(activities[i].kind);

    migrations_switch(is_on);
    pthread_mutex_unlock(&switch_lock);
}

/* It runs inside a callback, where CUPTI may hold a lock that the other switch needs. */
bool activity_time_kernels(bool is_on)
{
    if (pthread_mutex_trylock(&switch_lock) != 0)
        return false;

    if (is_on && !is_switched_off) {
        whole_graphs_switch(true);
        cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    } else if (!is_on) {
        cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
        whole_graphs_switch(false);
    }

    pthread_mutex_unlock(&switch_lock);
    return true;
}

static void set_copies(__typeof__(cupti.ActivityEnable) set)
{
    for (size_t i = 0; i < COUNT_OF(activities); i++)
        if (activities[i].is_for_copies)
            set(activities[i].kind);
}

RARE void activity_rest_copies(void)
{
    if (pthread_mutex_trylock(&switch_lock) != 0)
        return;

    /* A copy that begins after this store waits for us. */
    are_copies_going_to_rest = true;
    if (copies_under_way == 0 && !copies_rest) {
        set_copies(cupti.ActivityDisable);
        copies_rest = true;
    }
    are_copies_going_to_rest = false;

    pthread_mutex_unlock(&switch_lock);
}

/* It takes no lock, since it cannot give up. Two threads may both switch copies on, which does no
 * harm. */
void activity_enter_copy(void)
{
    copies_under_way++;
    if (are_copies_going_to_rest)
        wait_for_switch(&are_copies_going_to_rest);

    if (copies_rest && !is_switched_off) {
        set_copies(cupti.ActivityEnable);
        copies_rest = false;
    }
}

void activity_leave_copy(void)
{
    copies_under_way--;
}

bool activity_copies_rest(void)
{
    return atomic_load_explicit(&copies_rest, memory_order_relaxed);
}

void activity_stop(void)
{
    cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    for (size_t i = 0; i < COUNT_OF(activities); i++)
        cupti.ActivityDisable(activities[i].kind);
    migrations_stop();

    /* Or the next tool would be handed our buffers. */
    activity_collect_all();
}

RARE bool activity_collect(void)
{
    cupti.ActivityFlushAll(0);
    return buffers_lent_bytes() > 0;
}

void activity_collect_all(void)
{
    cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}
