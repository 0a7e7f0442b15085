/* The pool of rings, and the two ends of a ring. */
#include "inject/record/ring.h"

#include <sys/mman.h>

#include "inject/record/hot_path.h"

/* The first threads get big rings. That makes at most 8 + 16 MiB, however many there are. */
enum {
    BIG_RINGS = 16,
    SMALL_RINGS = 512,
    SMALL_RING_BYTES = 1 << 15,
    MAX_RINGS = BIG_RINGS + SMALL_RINGS,
};

enum { PREFETCH_AHEAD_BYTES = 2 * CACHE_LINE_BYTES };

static struct ring *_Atomic rings[MAX_RINGS];
static _Atomic uint32_t slots_claimed; /* threads that race for the last slot overshoot */

size_t rings_count(void)
{
    size_t claimed = slots_claimed;

    return claimed < MAX_RINGS ? claimed : MAX_RINGS;
}

struct ring *rings_at(size_t index)
{
    return rings[index];
}

static struct ring *add_ring(void)
{
    uint32_t index = slots_claimed++;
    if (index >= MAX_RINGS)
        return NULL;

    uint32_t capacity = index < BIG_RINGS ? RING_MAX_BYTES : SMALL_RING_BYTES;
    struct ring *ring = mmap(NULL, sizeof *ring + capacity, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (ring == MAP_FAILED)
        return NULL;

    ring->capacity = capacity;
    ring->state = RING_IN_USE;
    rings[index] = ring;
    return ring;
}

struct ring *rings_take(void)
{
    size_t count = rings_count();

    for (size_t i = 0; i < count; i++) {
        struct ring *ring = rings[i];
        int expected = RING_FREE;

        if (ring && atomic_compare_exchange_strong(&ring->state, &expected, RING_IN_USE))
            return ring;
    }

    if (count == MAX_RINGS)
        return NULL;
    return add_ring();
}

void rings_forget(void)
{
    for (size_t i = 0; i < rings_count(); i++)
        rings[i] = NULL;
    slots_claimed = 0;
}

static size_t offset_of(const struct ring *ring, uint64_t position)
{
    return position & (ring->capacity - 1);
}

/* Returns the position after the bytes. */
static uint64_t copy_in(struct ring *ring, uint64_t position, const void *data, size_t bytes)
{
    size_t offset = offset_of(ring, position);
    size_t before_end = ring->capacity - offset;

    if (bytes > before_end) {
        memcpy(ring->data + offset, data, before_end);
        memcpy(ring->data, (const char *)data + before_end, bytes - before_end);
    } else if (bytes > 0) {
        memcpy(ring->data + offset, data, bytes);
    }
    return position + bytes;
}

static RARE void copy_around_end(struct ring *ring, uint64_t position, struct record_head head,
                                 const struct piece *pieces, size_t count)
{
    position = copy_in(ring, position, &head, sizeof head);
    for (size_t i = 0; i < count; i++)
        position = copy_in(ring, position, pieces[i].data, pieces[i].bytes);
}

static void copy_straight(char *to, struct record_head head, const struct piece *pieces,
                          size_t count)
{
    to = mempcpy(to, &head, sizeof head);
    for (size_t i = 0; i < count; i++)
        if (pieces[i].bytes > 0)
            to = mempcpy(to, pieces[i].data, pieces[i].bytes);
}

/* The writer's core had the line last. On x86-64, the compiler's own prefetch leaves it a copy, and
 * the store then still has to wait. */
static void prefetch_to_write(const char *line)
{
#ifdef __x86_64__
    __asm__ volatile("prefetchw %0" : : "m"(*line));
#else
    __builtin_prefetch(line, 1);
#endif
}

void ring_append(struct ring *ring, struct record_head head, const struct piece *pieces,
                 size_t count)
{
    uint64_t position = atomic_load_explicit(&ring->written, memory_order_relaxed);
    size_t offset = offset_of(ring, position);
    size_t bytes = sizeof head + head.bytes;

    if (offset + bytes <= ring->capacity)
        copy_straight(ring->data + offset, head, pieces, count);
    else
        copy_around_end(ring, position, head, pieces, count);
    position += bytes;

    /* Release pairs with the acquire in ring_drain(). */
    atomic_store_explicit(&ring->written, position, memory_order_release);

    prefetch_to_write(ring->data + offset_of(ring, position + PREFETCH_AHEAD_BYTES));
}

size_t ring_drain(struct ring *ring, char to[RING_MAX_BYTES])
{
    uint64_t position = atomic_load_explicit(&ring->read, memory_order_relaxed);
    size_t bytes = atomic_load_explicit(&ring->written, memory_order_acquire) - position;

    size_t offset = offset_of(ring, position);
    size_t before_end = ring->capacity - offset;
    if (before_end > bytes)
        before_end = bytes;
    memcpy(to, ring->data + offset, before_end);
    memcpy(to + before_end, ring->data, bytes - before_end);

    /* Release pairs with the acquire in ring_used_bytes(). */
    atomic_store_explicit(&ring->read, position + bytes, memory_order_release);
    return bytes;
}

/* A sequence lock. The release stores pair with the acquire loads in ring_get_open_call(). */
void ring_set_open_call(struct ring *ring, const struct call_record *call)
{
    uint64_t version = atomic_load_explicit(&ring->call_version, memory_order_relaxed);
    uint64_t even_version = version + version % 2;

    atomic_store_explicit(&ring->call_version, even_version, memory_order_release);
    if (!call)
        return;

    uint64_t words[CALL_RECORD_WORDS];
    memcpy(words, call, sizeof words);
#pragma GCC unroll 16
    for (size_t i = 0; i < CALL_RECORD_WORDS; i++)
        atomic_store_explicit(&ring->call[i], words[i], memory_order_release);

    atomic_store_explicit(&ring->call_version, even_version + 1, memory_order_release);
}

bool ring_get_open_call(struct ring *ring, struct call_record *call)
{
    uint64_t version = atomic_load_explicit(&ring->call_version, memory_order_acquire);

    uint64_t words[CALL_RECORD_WORDS];
    for (size_t i = 0; i < CALL_RECORD_WORDS; i++)
        words[i] = atomic_load_explicit(&ring->call[i], memory_order_acquire);
    memcpy(call, words, sizeof words);

    return version % 2 == 1 && version == ring->call_version;
}
