/* A small copy is read whole. Of a large one, a fixed sample is read each time, and the whole only
 * where that settles a question, and within a share of the run's time.
 *
 * Pageable memory is read in place, since the driver has just done the same. Pinned memory is moved
 * by the GPU whatever the processor may do with it, so it is read through the kernel, which answers
 * with an error where a load would fault. Managed memory is never read: that would move it. */
#include "inject/record/contents.h"

#include <cuda.h>
#include <stdatomic.h>
#include <sys/random.h>

#include "api/reach.h"
#include "base/hash.h"
#include "inject/common/addresses.h"
#include "inject/common/driver.h"
#include "inject/record/address_log.h"
#include "inject/record/in_place.h"
#include "inject/record/log.h"
#include "inject/record/now.h"
#include "inject/record/peek.h"

/* A sample is so many lines of the cache, spread evenly from the first byte to the last. Copies up
 * to a chunk are read whole, which takes about as long. */
enum { SAMPLE_LINES = 16, LINE_BYTES = 64, CHUNK_BYTES = 4096, HASH_LANES = 4 };

/* A buffer that seems to go up unchanged is read whole after 1 and 2 such uploads, after 16 and 17,
 * after 256 and 257, and so on. */
enum { CONFIRMATION_BASE = 16, BUFFER_SLOTS = 256 };

/* So many places on the GPU are remembered as targets of large uploads. */
enum { TARGET_SLOTS = 256 };

/* A reading that takes longer is noted as the recorder's own time. */
#define NOTED_READING_NS (50 * US)

struct host_side {
    const char *start;
    size_t bytes;
    bool is_pageable, is_upload;
};

struct hasher {
    uint64_t lanes[HASH_LANES];
};

static int64_t started_ns;
static uint64_t salt; /* never recorded, so that a small value cannot be guessed from its hash */
static atomic_bool has_visible_memory;

/* What has been spent on reading large copies whole, for each purpose. */
static _Atomic int64_t confirming_ns, searching_ns;

/* The part of the searching that went to loops, since they last owed nothing. Threads that race for
 * it only change which uploads are read. */
static struct {
    _Atomic int64_t since_ns, spent_ns;
} loops;

void contents_start(void)
{
    started_ns = now_ns();
    if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) != sizeof salt)
        salt = hash_word((uintptr_t)&salt, (uint64_t)started_ns);
}

void contents_note_visible_memory(void)
{
    has_visible_memory = true;
}

/* False if the copy has none, or if its bytes have not arrived there yet. */
static bool find_host_side(const struct api *api, const struct call_record *call,
                           struct host_side *side)
{
    *side = (struct host_side){.bytes = call->bytes};

    if (api->direction != COPY_D2H) {
        enum memory source = memory_at(call->source);

        side->start = (const char *)call->source;
        side->is_pageable = source == MEMORY_PAGEABLE;
        side->is_upload = side->is_pageable || source == MEMORY_PINNED;
        if (side->is_upload || api->direction == COPY_H2D)
            return side->is_upload;
    }

    enum memory target = memory_at(call->object);
    side->start = (const char *)call->object;
    side->is_pageable = target == MEMORY_PAGEABLE;
    return side->is_pageable || (target == MEMORY_PINNED && !api->async);
}

/* Gathers pieces of the host's side, which have `bytes` in all, into `buffer`. */
static bool gather(const struct host_side *side, const struct iovec *pieces, size_t count,
                   char *buffer, size_t bytes)
{
    if (!side->is_pageable)
        return peek_pieces(pieces, count, buffer, bytes);

    for (size_t i = 0; i < count; i++) {
        memcpy(buffer, pieces[i].iov_base, pieces[i].iov_len);
        buffer += pieces[i].iov_len;
    }
    return true;
}

/* The lanes are independent, so that the processor works on all of them at once. */
static void hash_chunk(struct hasher *hasher, const char *chunk, size_t bytes)
{
    uint64_t words[HASH_LANES];
    size_t at = 0;

    for (; at + sizeof words <= bytes; at += sizeof words) {
        memcpy(words, chunk + at, sizeof words);
        for (int lane = 0; lane < HASH_LANES; lane++)
            hasher->lanes[lane] = hash_extend(hasher->lanes[lane], words[lane]);
    }
    hasher->lanes[0] = hash_bytes(hasher->lanes[0], chunk + at, bytes - at);
}

/* These two return 0 if the memory cannot be read. `addresses` may be NULL. */
static uint64_t read_whole(const struct host_side *side, struct address_set *addresses)
{
    struct hasher hasher = {{salt}};
    char chunk[CHUNK_BYTES];

    for (size_t at = 0; at < side->bytes; at += CHUNK_BYTES) {
        struct iovec piece = {.iov_base = (void *)(side->start + at), .iov_len = side->bytes - at};
        if (piece.iov_len > CHUNK_BYTES)
            piece.iov_len = CHUNK_BYTES;
        if (!gather(side, &piece, 1, chunk, piece.iov_len))
            return 0;

        hash_chunk(&hasher, chunk, piece.iov_len);
        if (addresses)
            addresses_collect(addresses, chunk, piece.iov_len, sizeof(uint64_t));
    }
    return hash_bytes(salt, &hasher, sizeof hasher) | 1;
}

static uint64_t read_sample(const struct host_side *side)
{
    struct iovec lines[SAMPLE_LINES];
    char sample[SAMPLE_LINES * LINE_BYTES];

    for (size_t i = 0; i < SAMPLE_LINES; i++) {
        size_t at = (side->bytes - LINE_BYTES) * i / (SAMPLE_LINES - 1);
        lines[i] = (struct iovec){.iov_base = (void *)(side->start + at), .iov_len = LINE_BYTES};
    }
    if (!gather(side, lines, SAMPLE_LINES, sample, sizeof sample))
        return 0;

    struct hasher hasher = {{salt}};
    hash_chunk(&hasher, sample, sizeof sample);
    return hash_bytes(salt, &hasher, sizeof hasher) | 1;
}

static bool is_power_of_base(uint32_t number)
{
    while (number && number % CONFIRMATION_BASE == 0)
        number /= CONFIRMATION_BASE;
    return number == 1;
}

/* Two copies in a row must be read whole, for their hashes to be compared. Buffers that share a
 * slot, and threads that race for one, only change which copies those are. */
static bool is_due_for_confirmation(const struct host_side *side, uint64_t sample_hash)
{
    static struct {
        _Atomic uint64_t sample_hash;
        _Atomic uint32_t repeats;
    } buffers[BUFFER_SLOTS];

    size_t slot = hash_word(side->bytes, (uintptr_t)side->start) % BUFFER_SLOTS;
    uint32_t repeats = buffers[slot].repeats;

    bool is_unchanged = atomic_exchange(&buffers[slot].sample_hash, sample_hash) == sample_hash;
    if (side->is_upload)
        buffers[slot].repeats = is_unchanged ? repeats + 1 : 0;
    return is_power_of_base(repeats) || is_power_of_base(repeats - 1);
}

static bool can_afford(int64_t spent_ns, const struct call_record *call)
{
    return reading_is_affordable(call->bytes, spent_ns, call->end_ns - started_ns);
}

/* A loop uploads to the same places again and again, and a program that loads its data does not. */
static bool repeats_target(const struct call_record *call)
{
    static _Atomic uint64_t targets[TARGET_SLOTS];

    size_t slot = hash_word(0, call->object) % TARGET_SLOTS;
    return atomic_exchange(&targets[slot], call->object) == call->object;
}

/* A loop saves nothing up. After 12 s of start-up it could otherwise spend 130 ms at once, which
 * would slow its first steps, and only those. */
static bool loops_can_afford(int64_t at_ns)
{
    if (loops.spent_ns <= (at_ns - loops.since_ns) / RUN_NS_PER_READING_NS) {
        loops.since_ns = at_ns;
        loops.spent_ns = 0;
    }
    return reading_is_affordable(0, loops.spent_ns, at_ns - loops.since_ns);
}

enum purpose { PURPOSE_NONE, PURPOSE_CONFIRMING, PURPOSE_SEARCHING, PURPOSE_SEARCHING_IN_LOOP };

/* Why this large copy is to be read whole, if it is. */
static enum purpose purpose_of(const struct host_side *side, const struct call_record *call,
                               uint64_t sample_hash)
{
    if (is_due_for_confirmation(side, sample_hash) && can_afford(confirming_ns, call))
        return PURPOSE_CONFIRMING;

    bool addresses_matter = has_visible_memory || addresses_include_pageable();
    if (!side->is_upload || !addresses_matter || !can_afford(searching_ns, call))
        return PURPOSE_NONE;

    if (!repeats_target(call))
        return PURPOSE_SEARCHING;
    return loops_can_afford(call->end_ns) ? PURPOSE_SEARCHING_IN_LOOP : PURPOSE_NONE;
}

static void charge(enum purpose purpose, int64_t ns)
{
    if (purpose == PURPOSE_CONFIRMING)
        confirming_ns += ns;
    else
        searching_ns += ns;

    if (purpose == PURPOSE_SEARCHING_IN_LOOP)
        loops.spent_ns += ns;
}

static void record_whole(const struct host_side *side, struct content_record *content)
{
    struct address_set addresses;
    addresses_clear(&addresses);

    content->whole_hash = read_whole(side, side->is_upload ? &addresses : NULL);
    if (!content->whole_hash || !side->is_upload)
        return;

    in_place_note_named(&addresses);
    content->addresses = addresses_record(&addresses);
}

static void record_large(const struct host_side *side, const struct call_record *call,
                         struct content_record *content)
{
    content->sample_hash = read_sample(side);
    if (!content->sample_hash)
        return;

    enum purpose purpose = purpose_of(side, call, content->sample_hash);
    if (purpose == PURPOSE_NONE)
        return;

    struct mark_record reading = {.start_ns = now_ns(), .kind = MARK_RECORD_TOOL};
    record_whole(side, content);
    reading.end_ns = now_ns();

    charge(purpose, reading.end_ns - reading.start_ns);
    if (reading.end_ns - reading.start_ns > NOTED_READING_NS)
        log_record(RECORD_MARK, 0, &reading, sizeof reading);
}

void contents_record(const struct api *api, const struct call_record *call)
{
    /* A smaller copy holds no address, and is too quick for its repetition to matter. */
    struct host_side side;
    if (!bytes_can_hold_address(call->bytes) || api->direction == COPY_D2D ||
        !find_host_side(api, call, &side))
        return;

    struct content_record content = {.correlation = call->correlation};
    if (side.bytes <= CHUNK_BYTES)
        record_whole(&side, &content);
    else
        record_large(&side, call, &content);

    if (content.sample_hash || content.whole_hash)
        log_record(RECORD_CONTENT, 0, &content, sizeof content);
}
