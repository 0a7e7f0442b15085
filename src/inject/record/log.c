/* The rings and their writer. A ring has one producer, its thread, and one consumer, the writer.
 * Rings are never freed: the next new thread takes one whose thread has ended. */
#include "inject/record/log.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "inject/record/file.h"
#include "inject/record/ids.h"

/* At most 8 + 16 MiB of rings, however many threads there are. */
enum { BIG_RINGS = 16, BIG_RING_BYTES = 1 << 19, MAX_RINGS = 528, SMALL_RING_BYTES = 1 << 15 };
enum { CACHE_LINE = 64, CALL_WORDS = sizeof(struct call_record) / sizeof(uint64_t) };
#define TICK_NS (100 * MS)
#define PATIENCE_NS (2000 * MS) /* with a writer that is stuck, as on a dead file server */

enum ring_state { RING_FREE, RING_TAKEN, RING_LEFT /* its thread has ended */ };
enum log_state { LOG_WAITING, LOG_OPEN, LOG_CLOSED };

struct ring {
    _Atomic int state;
    _Atomic uint32_t thread;
    uint32_t room;
    _Atomic uint64_t written;
    _Atomic uint64_t call_version; /* odd while `call` is whole and under way */
    _Atomic uint64_t call[CALL_WORDS];
    _Alignas(CACHE_LINE) _Atomic uint64_t read;
    _Alignas(CACHE_LINE) char data[];
};

static _Atomic int state;
static struct ring *_Atomic rings[MAX_RINGS];
static _Atomic uint32_t ring_count;
static THREAD_LOCAL struct ring *own_ring;
static pthread_key_t leaving_key;
static sem_t wake;
static _Atomic uint64_t dropped, rounds_begun, rounds_done;
static _Atomic bool writer_is_stuck, dropped_early;

static void leave_ring(void *ring)
{
    own_ring = NULL;
    if (state != LOG_CLOSED)
        ((struct ring *)ring)->state = RING_LEFT;
}

__attribute__((constructor)) static void prepare(void)
{
    pthread_key_create(&leaving_key, leave_ring);
    sem_init(&wake, 0, 0);
}

static struct ring *find_ring(void)
{
    uint32_t count = ring_count;
    for (uint32_t i = 0; i < count && i < MAX_RINGS; i++) {
        struct ring *ring = rings[i];
        int expected = RING_FREE;
        if (ring && atomic_compare_exchange_strong(&ring->state, &expected, RING_TAKEN))
            return ring;
    }
    uint32_t index = count < MAX_RINGS ? ring_count++ : count;
    if (index >= MAX_RINGS)
        return NULL;
    uint32_t room = index < BIG_RINGS ? BIG_RING_BYTES : SMALL_RING_BYTES;
    struct ring *ring =
        mmap(NULL, sizeof *ring + room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (ring == MAP_FAILED)
        return NULL;
    ring->room = room;
    ring->state = RING_TAKEN;
    rings[index] = ring;
    return ring;
}

static struct ring *this_ring(void)
{
    static THREAD_LOCAL int64_t next_try_ns;
    if (own_ring || state == LOG_CLOSED)
        return own_ring;
    own_ring = find_ring();
    if (!own_ring && state == LOG_OPEN && !writer_is_stuck && now_ns() >= next_try_ns) {
        log_flush(); /* frees the rings of threads that have ended */
        own_ring = find_ring();
        next_try_ns = now_ns() + TICK_NS;
    }
    if (own_ring) {
        char name[17] = "";
        own_ring->thread = (uint32_t)syscall(SYS_gettid);
        pthread_setspecific(leaving_key, own_ring);
        prctl(PR_GET_NAME, name);
        log_texts(RECORD_THREAD, 0, NULL, 0, name, NULL);
    }
    return own_ring;
}

static uint64_t copy_in(struct ring *ring, uint64_t at, const void *data, size_t bytes)
{
    size_t start = at & (ring->room - 1), first = ring->room - start;
    if (bytes > first) {
        memcpy(ring->data + start, data, first);
        memcpy(ring->data, (const char *)data + first, bytes - first);
    } else if (bytes) {
        memcpy(ring->data + start, data, bytes);
    }
    return at + bytes;
}

/* Acquire pairs with the release in drain(): what the writer has passed may be overwritten. */
static uint64_t bytes_held(struct ring *ring)
{
    return atomic_load_explicit(&ring->written, memory_order_relaxed) -
           atomic_load_explicit(&ring->read, memory_order_acquire);
}

struct piece {
    const void *data;
    size_t bytes;
};

static bool put(enum record_kind kind, unsigned flags, const struct piece *pieces, size_t count)
{
    struct ring *ring = this_ring();
    struct record_head head = {(uint16_t)kind, (uint16_t)flags, 0};
    for (size_t i = 0; i < count; i++)
        head.bytes += (uint32_t)pieces[i].bytes;
    size_t bytes = sizeof head + head.bytes;
    if (ring && bytes_held(ring) + bytes > ring->room && !writer_is_stuck)
        log_flush();
    uint64_t held = ring ? bytes_held(ring) : 0;
    if (!ring || held + bytes > ring->room) {
        log_dropped(state == LOG_OPEN);
        if (state == LOG_WAITING)
            dropped_early = true;
        return false;
    }
    uint64_t at = atomic_load_explicit(&ring->written, memory_order_relaxed);
    at = copy_in(ring, at, &head, sizeof head);
    for (size_t i = 0; i < count; i++)
        at = copy_in(ring, at, pieces[i].data, pieces[i].bytes);
    atomic_store_explicit(&ring->written, at, memory_order_release); /* acquired in drain() */
    /* The writer's core had those lines last. */
    __builtin_prefetch(ring->data + ((at + 2 * CACHE_LINE) & (ring->room - 1)), 1);
    if (held < ring->room / 2 && held + bytes >= ring->room / 2)
        sem_post(&wake);
    return true;
}

bool log_record(enum record_kind kind, unsigned flags, const void *body, size_t body_bytes,
                const void *tail, size_t tail_bytes)
{
    return put(kind, flags, (struct piece[]){{body, body_bytes}, {tail, tail_bytes}}, 2);
}

/* Two texts and a body must fit in a record. */
static size_t text_bytes(const char *text)
{
    size_t length = strlen(text), most = RECORD_MAX_BYTES / 2 - 128;
    return length < most ? length : most;
}

bool log_texts(enum record_kind kind, unsigned flags, const void *body, size_t body_bytes,
               const char *first, const char *second)
{
    struct piece pieces[] = {{body, body_bytes},
                             {first, text_bytes(first)},
                             {"", 1},
                             {second, second ? text_bytes(second) : 0}};
    return put(kind, flags, pieces, second ? 4 : 2);
}

void log_notice(unsigned flags, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    log_texts(RECORD_NOTICE, flags, NULL, 0, text, NULL);
}

void log_dropped(uint64_t count)
{
    atomic_fetch_add_explicit(&dropped, count, memory_order_relaxed);
}

/* A sequence lock. The release stores pair with the acquire loads in write_open_call(). */
void log_open_call(const struct call_record *call)
{
    struct ring *ring = this_ring();
    if (!ring)
        return;
    uint64_t closed = (atomic_load_explicit(&ring->call_version, memory_order_relaxed) + 1) & ~1ul;
    atomic_store_explicit(&ring->call_version, closed, memory_order_release);
    if (!call)
        return;
    uint64_t words[CALL_WORDS];
    memcpy(words, call, sizeof words);
    for (size_t i = 0; i < CALL_WORDS; i++)
        atomic_store_explicit(&ring->call[i], words[i], memory_order_release);
    atomic_store_explicit(&ring->call_version, closed + 1, memory_order_release);
}

static void append_block(uint32_t thread, const void *records, size_t bytes)
{
    if (state == LOG_OPEN && !file_append(thread, records, bytes))
        state = LOG_CLOSED;
}

/* The writer's own records go straight to the file, since it cannot wait for itself. */
static void append_record(enum record_kind kind, const void *body, size_t bytes)
{
    struct record_head head = {(uint16_t)kind, 0, (uint32_t)bytes};
    char record[sizeof head + sizeof(struct open_call_record)];
    memcpy(mempcpy(record, &head, sizeof head), body, bytes);
    append_block(0, record, sizeof head + bytes);
}

static void drain(struct ring *ring)
{
    static char records[BIG_RING_BYTES];
    bool left = ring->state == RING_LEFT;
    uint64_t from = atomic_load_explicit(&ring->read, memory_order_relaxed);
    size_t bytes = atomic_load_explicit(&ring->written, memory_order_acquire) - from;
    size_t start = from & (ring->room - 1), first = ring->room - start;
    first = first < bytes ? first : bytes;
    memcpy(mempcpy(records, ring->data + start, first), ring->data, bytes - first);
    atomic_store_explicit(&ring->read, from + bytes, memory_order_release);
    if (bytes)
        append_block(ring->thread, records, bytes);
    if (left)
        ring->state = RING_FREE;
}

static void write_open_call(struct ring *ring, int64_t at_ns)
{
    uint64_t version = atomic_load_explicit(&ring->call_version, memory_order_acquire);
    uint64_t words[CALL_WORDS];
    for (size_t i = 0; i < CALL_WORDS; i++)
        words[i] = atomic_load_explicit(&ring->call[i], memory_order_acquire);
    struct open_call_record open = {.thread = ring->thread};
    memcpy(&open.call, words, sizeof words);
    open.call.end_ns = at_ns;
    if (version % 2 && version == ring->call_version && at_ns - open.call.start_ns > TICK_NS / 2)
        append_record(RECORD_OPEN_CALL, &open, sizeof open);
}

static void write_round(bool is_tick)
{
    struct time_record alive = {now_ns()};
    for (uint32_t i = 0; i < ring_count && i < MAX_RINGS; i++) {
        struct ring *ring = rings[i];
        if (ring)
            drain(ring);
        if (ring && is_tick && ring->state == RING_TAKEN)
            write_open_call(ring, alive.at_ns);
    }
    struct count_record lost = {atomic_exchange(&dropped, 0)};
    if (lost.count)
        append_record(RECORD_DROPPED, &lost, sizeof lost);
    if (is_tick)
        append_record(RECORD_ALIVE, &alive, sizeof alive);
}

static void write_until_closed(void)
{
    for (int64_t tick_ns = now_ns() + TICK_NS; state == LOG_OPEN;) {
        struct timespec until = {tick_ns / SECOND, tick_ns % SECOND};
        sem_clockwait(&wake, CLOCK_MONOTONIC, &until);
        bool is_tick = now_ns() >= tick_ns;
        if (is_tick)
            tick_ns = now_ns() + TICK_NS;
        uint64_t round = ++rounds_begun;
        write_round(is_tick);
        rounds_done = round;
        writer_is_stuck = false;
    }
}

bool log_start(const char *path_prefix)
{
    if (state != LOG_WAITING)
        return false;
    state = file_create(path_prefix) ? LOG_OPEN : LOG_CLOSED;
    if (state == LOG_OPEN && !guest_spawn("whywait-write", write_until_closed))
        state = LOG_CLOSED;
    if (dropped_early)
        log_notice(0, "some NVTX ranges from before CUDA started found no room, and are missing");
    return state == LOG_OPEN;
}

bool log_is_open(void)
{
    return atomic_load_explicit(&state, memory_order_relaxed) == LOG_OPEN;
}

void log_flush(void)
{
    if (state != LOG_OPEN)
        return;
    uint64_t round = rounds_begun + 1;
    sem_post(&wake);
    for (int64_t until_ns = now_ns() + PATIENCE_NS; rounds_done < round && state == LOG_OPEN;) {
        if (now_ns() > until_ns) {
            writer_is_stuck = true;
            return;
        }
        guest_sleep(MS / 20);
    }
}

void log_close(void)
{
    log_flush();
    state = LOG_CLOSED;
}

void log_forget(void)
{
    if (state == LOG_OPEN)
        state = LOG_CLOSED;
    own_ring = NULL;
    pthread_setspecific(leaving_key, NULL);
    for (uint32_t i = 0; i < ring_count && i < MAX_RINGS; i++)
        rings[i] = NULL;
    ring_count = 0;
    dropped_early = false;
    log_forget_ids();
}
