/* The writer works in rounds. Each empties every ring into a block of its own. A round at a tick
 * also says that the process is alive, and which calls its threads are in. */
#include "inject/record/writer.h"

#include "inject/common/guest.h"
#include "inject/record/address_filter.h"
#include "inject/record/file.h"
#include "inject/record/hot_path.h"
#include "inject/record/now.h"
#include "inject/record/ring.h"
#include "inject/record/sinks.h"

/* A writer that needs longer is stuck, as on a dead file server, and the program must go on. */
#define FLUSH_TIMEOUT_NS (2 * SECOND)
#define FLUSH_POLL_NS (50 * US)

/* A younger call is no hang yet, and a busy thread is in some such call at nearly every tick. */
#define MIN_OPEN_CALL_NS (WRITER_TICK_NS / 2)

static _Atomic enum writer_state state;
static _Atomic bool is_stuck;
static _Atomic uint64_t dropped;

static sem_t wake;
static _Atomic uint64_t rounds_begun;
static _Atomic uint64_t rounds_done;

__attribute__((constructor)) static void create_semaphore(void)
{
    sem_init(&wake, 0, 0);
}

static void write_block(uint32_t thread, const void *records, size_t bytes)
{
    if (state == WRITER_OPEN)
        sinks_write(thread, records, bytes);
}

/* The writer's own records go straight to the file, since it cannot wait for itself to make room.
 * An open call is the largest of them. */
static void write_own_record(enum record_kind kind, const void *body, size_t bytes)
{
    struct record_head head = {.kind = (uint16_t)kind, .bytes = (uint32_t)bytes};
    char record[sizeof head + sizeof(struct open_call_record)];

    memcpy(record, &head, sizeof head);
    memcpy(record + sizeof head, body, bytes);
    write_block(NO_THREAD, record, sizeof head + bytes);
}

static void write_ring(struct ring *ring)
{
    static char records[RING_MAX_BYTES];

    /* Looked at first: a thread that ends after the ring is drained may have written more. */
    bool is_abandoned = ring->state == RING_ABANDONED;

    size_t bytes = addresses_drop_repeats(records, ring_drain(ring, records));
    if (bytes > 0)
        write_block(ring->thread, records, bytes);

    if (is_abandoned)
        ring->state = RING_FREE;
}

/* A call is recorded when it returns. This puts one on file that may never do so. */
static void write_open_call(struct ring *ring, int64_t at_ns)
{
    struct open_call_record open = {.thread = ring->thread};
    if (!ring_get_open_call(ring, &open.call) || at_ns - open.call.start_ns <= MIN_OPEN_CALL_NS)
        return;

    open.call.end_ns = at_ns;
    write_own_record(RECORD_OPEN_CALL, &open, sizeof open);
}

/* A file that moves on to a new piece does so first, and so always ends with a sign of life. */
static void write_tick(int64_t at_ns)
{
    if (state == WRITER_OPEN)
        sinks_tick(at_ns);

    for (size_t i = 0; i < rings_count(); i++) {
        struct ring *ring = rings_at(i);

        if (ring && ring->state == RING_IN_USE)
            write_open_call(ring, at_ns);
    }

    struct time_record alive = {.at_ns = at_ns};
    write_own_record(RECORD_ALIVE, &alive, sizeof alive);
}

static void write_round(bool is_tick)
{
    int64_t at_ns = now_ns();

    for (size_t i = 0; i < rings_count(); i++) {
        struct ring *ring = rings_at(i);
        if (ring)
            write_ring(ring);
    }

    struct count_record lost = {.count = atomic_exchange(&dropped, 0)};
    if (lost.count > 0)
        write_own_record(RECORD_DROPPED, &lost, sizeof lost);

    if (is_tick)
        write_tick(at_ns);
}

static void write_until_closed(void)
{
    int64_t next_tick_ns = now_ns() + WRITER_TICK_NS;

    while (state == WRITER_OPEN) {
        wait_for_post(&wake, next_tick_ns);

        int64_t at_ns = now_ns();
        bool is_tick = at_ns >= next_tick_ns;
        if (is_tick)
            next_tick_ns = at_ns + WRITER_TICK_NS;

        uint64_t round = ++rounds_begun;
        write_round(is_tick);
        rounds_done = round;
        is_stuck = false;
    }
}

enum writer_state writer_state(void)
{
    return state;
}

bool writer_start(void)
{
    if (state != WRITER_NOT_STARTED)
        return false;

    state = WRITER_OPEN;
    if (!guest_spawn("whywait-write", write_until_closed))
        state = WRITER_CLOSED;
    return state == WRITER_OPEN;
}

RARE void writer_wake(void)
{
    sem_post(&wake);
}

RARE void writer_flush(void)
{
    if (state != WRITER_OPEN)
        return;

    /* A round that has begun may have passed our ring already. */
    uint64_t round = rounds_begun + 1;
    int64_t deadline_ns = now_ns() + FLUSH_TIMEOUT_NS;
    writer_wake();

    while (rounds_done < round && state == WRITER_OPEN) {
        if (now_ns() > deadline_ns) {
            is_stuck = true;
            return;
        }
        guest_sleep(FLUSH_POLL_NS);
    }
}

bool writer_is_stuck(void)
{
    return is_stuck;
}

void writer_close(void)
{
    writer_flush();
    state = WRITER_CLOSED;
}

/* The child of a process that had not started CUDA yet may still start a recording of its own. */
void writer_forget(void)
{
    sinks_forget();
    if (state == WRITER_OPEN)
        state = WRITER_CLOSED;
}

void writer_count_dropped(uint64_t count)
{
    atomic_fetch_add_explicit(&dropped, count, memory_order_relaxed);
}
