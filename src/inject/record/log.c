/* Gives each thread a ring on its first record, and takes it back when the thread ends. */
#include "inject/record/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "inject/record/hot_path.h"
#include "inject/record/now.h"
#include "inject/record/ring.h"
#include "inject/record/writer.h"

enum {
    MAX_BODY_BYTES = 256,
    MAX_TEXT_BYTES = (RECORD_MAX_BYTES - MAX_BODY_BYTES) / 2, /* two texts fit in a record */
    MAX_NOTICE_BYTES = 1024,
};

static THREAD_LOCAL struct ring *own_ring;
static pthread_key_t ring_key; /* for its destructor, which runs when a thread ends */
static _Atomic bool dropped_before_start;

static void abandon_ring(void *closure)
{
    struct ring *ring = closure;

    own_ring = NULL;
    ring->has_name = false;
    if (writer_state() != WRITER_CLOSED)
        ring->state = RING_ABANDONED;
}

__attribute__((constructor)) static void create_ring_key(void)
{
    pthread_key_create(&ring_key, abandon_ring);
}

/* A flush frees the rings of threads that have ended. A thread that gets none even so would flush
 * for every record, so it tries only once in a tick. */
static struct ring *take_ring(void)
{
    static THREAD_LOCAL int64_t next_flush_ns;

    struct ring *ring = rings_take();
    if (ring || !writer_is_open() || writer_is_stuck() || now_ns() < next_flush_ns)
        return ring;

    writer_flush();
    next_flush_ns = now_ns() + WRITER_TICK_NS;
    return rings_take();
}

static RARE void adopt_ring(void)
{
    if (writer_state() == WRITER_CLOSED)
        return;

    own_ring = take_ring();
    if (!own_ring)
        return;
    own_ring->thread = (uint32_t)syscall(SYS_gettid);
    pthread_setspecific(ring_key, own_ring);

    prctl(PR_GET_NAME, own_ring->name);
    own_ring->has_name = true;
    log_texts(RECORD_THREAD, 0, NULL, 0, own_ring->name, NULL);
}

/* NULL if this thread cannot have one. */
static struct ring *this_ring(void)
{
    if (!own_ring)
        adopt_ring();
    return own_ring;
}

static RARE void count_dropped(void)
{
    enum writer_state state = writer_state();

    if (state == WRITER_OPEN)
        writer_count_dropped(1);
    else if (state == WRITER_NOT_STARTED)
        dropped_before_start = true;
}

static inline bool append(enum record_kind kind, unsigned flags, const struct piece *pieces,
                          size_t count)
{
    struct ring *ring = this_ring();
    if (!ring) {
        count_dropped();
        return false;
    }

    struct record_head head = {.kind = (uint16_t)kind, .flags = (uint16_t)flags};
    for (size_t i = 0; i < count; i++)
        head.bytes += (uint32_t)pieces[i].bytes;
    size_t bytes = sizeof head + head.bytes;

    uint64_t used = ring_used_bytes(ring);
    if (used + bytes > ring->capacity && !writer_is_stuck()) {
        writer_flush();
        used = ring_used_bytes(ring);
    }
    if (used + bytes > ring->capacity) {
        count_dropped();
        return false;
    }

    ring_append(ring, head, pieces, count);

    /* The writer empties one half while this thread fills the other. */
    uint64_t half = ring->capacity / 2;
    if (used < half && used + bytes >= half)
        writer_wake();
    return true;
}

bool log_record(enum record_kind kind, unsigned flags, const void *body, size_t body_bytes)
{
    struct piece piece = {body, body_bytes};

    return append(kind, flags, &piece, 1);
}

bool log_with_tail(enum record_kind kind, const void *body, size_t body_bytes, const void *tail,
                   size_t tail_bytes)
{
    struct piece pieces[] = {{body, body_bytes}, {tail, tail_bytes}};

    return append(kind, 0, pieces, COUNT_OF(pieces));
}

static struct piece text_piece(const char *text)
{
    struct piece piece = {.data = text, .bytes = strlen(text)};

    if (piece.bytes > MAX_TEXT_BYTES)
        piece.bytes = MAX_TEXT_BYTES;
    return piece;
}

bool log_texts(enum record_kind kind, unsigned flags, const void *body, size_t body_bytes,
               const char *first, const char *second)
{
    struct piece pieces[4] = {{body, body_bytes}, text_piece(first)};
    size_t count = 2;

    if (second) {
        pieces[count++] = (struct piece){.data = "", .bytes = 1};
        pieces[count++] = text_piece(second);
    }
    return append(kind, flags, pieces, count);
}

void log_notice(unsigned flags, const char *format, ...)
{
    char text[MAX_NOTICE_BYTES];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    log_texts(RECORD_NOTICE, flags, NULL, 0, text, NULL);
}

void log_open_call(const struct call_record *call)
{
    struct ring *ring = this_ring();

    if (ring)
        ring_set_open_call(ring, call);
}

bool log_start(void)
{
    if (!writer_start())
        return false;

    /* Only NVTX can record before CUDA has started. */
    if (dropped_before_start)
        log_notice(0, "some NVTX ranges from before CUDA started found no room, and are missing");
    return true;
}

void log_forget(void)
{
    writer_forget();
    rings_forget();

    own_ring = NULL;
    pthread_setspecific(ring_key, NULL);
    dropped_before_start = false;
}
