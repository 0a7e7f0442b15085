/* A block that is left out, for whatever reason, counts in the report as one that may hold any
 * address. So every limit here errs on the safe side. Blocks are read through the kernel, which
 * answers with an error where a load would fault. */
#include "inject/record/in_place.h"

#include <pthread.h>
#include <stdatomic.h>

#include "api/reach.h"
#include "base/hash.h"
#include "inject/record/hot_path.h"
#include "inject/record/now.h"
#include "inject/record/peek.h"
#include "wire/addresses.h"

/* Flags, counters and parameters fit in a page, which takes a microsecond or two to read. All named
 * blocks are read at every launch and wait, so they must be few. */
enum { MAX_BLOCK_BYTES = 4096, MAX_NAMED = 16, MAX_UNNAMED = 256 };

enum { FILTER_SLOTS = 1 << 14 };

struct block {
    uint64_t start, bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block named[MAX_NAMED], unnamed[MAX_UNNAMED];
static _Atomic unsigned named_count, unnamed_count;
static int64_t started_ns, spent_ns;

/* By the hash of a page: whether a small block has ever lain in it. It spares launches the lock. */
static atomic_bool filter[FILTER_SLOTS];

/* All of those pages lie between these addresses. That spares most launches the filter, where each
 * look is a cache miss. The lock guards changes. */
static _Atomic uint64_t lowest = UINT64_MAX, highest;

static atomic_bool *filter_slot(uint64_t address)
{
    return &filter[hash_word(0, address / MAX_BLOCK_BYTES) % FILTER_SLOTS];
}

void in_place_start(void)
{
    started_ns = now_ns();
}

/* Needs the lock. */
static void drop(struct block *blocks, _Atomic unsigned *count, uint64_t start)
{
    for (unsigned i = *count; i-- > 0;)
        if (blocks[i].start == start)
            blocks[i] = blocks[--*count];
}

void in_place_note_free(uint64_t start)
{
    if (!*filter_slot(start))
        return;

    pthread_mutex_lock(&lock);
    drop(named, &named_count, start);
    drop(unnamed, &unnamed_count, start);
    pthread_mutex_unlock(&lock);
}

void in_place_note_pinned(uint64_t start, uint64_t bytes)
{
    /* The end of a context frees its blocks without a call for each. */
    in_place_note_free(start);
    if (bytes == 0 || bytes > MAX_BLOCK_BYTES)
        return;

    *filter_slot(start) = true;
    *filter_slot(start + bytes - 1) = true;

    pthread_mutex_lock(&lock);
    if (start < lowest)
        lowest = start;
    if (start + bytes > highest)
        highest = start + bytes;

    if (unnamed_count < MAX_UNNAMED)
        unnamed[unnamed_count++] = (struct block){start, bytes};
    pthread_mutex_unlock(&lock);
}

/* Needs the lock. */
static void name_block_at(uint64_t address)
{
    for (unsigned i = 0; i < unnamed_count && named_count < MAX_NAMED; i++) {
        if (address - unnamed[i].start < unnamed[i].bytes) {
            named[named_count++] = unnamed[i];
            unnamed[i] = unnamed[--unnamed_count];
            return;
        }
    }
}

static RARE void note_named(uint64_t address)
{
    if (!*filter_slot(address))
        return;

    pthread_mutex_lock(&lock);
    name_block_at(address);
    pthread_mutex_unlock(&lock);
}

void in_place_note_named(const struct address_set *set)
{
    if (!atomic_load_explicit(&unnamed_count, memory_order_relaxed))
        return;

    uint64_t low = lowest, high = highest;

    for (uint32_t i = 0; i < set->count; i++)
        if (set->at[i] - low < high - low)
            note_named(set->at[i]);
}

/* Needs the lock. A block that this one points to is named too, and read after it. */
static void read_block(struct block block, struct address_set *set)
{
    static char bytes[MAX_BLOCK_BYTES];
    static struct address_set found;

    if (!peek(block.start, bytes, block.bytes))
        return;

    addresses_clear(&found);
    addresses_collect(&found, bytes, block.bytes, sizeof(uint64_t));
    if (found.flags || set->count + 1 + found.count > MAX_ADDRESSES)
        return;

    addresses_add(set, block.start | ADDRESS_OF_READ_BLOCK);
    for (uint32_t i = 0; i < found.count; i++) {
        addresses_add(set, found.at[i] | ADDRESS_IN_READ_BLOCK);
        name_block_at(found.at[i]);
    }
}

static RARE void read_named_blocks(struct address_set *set)
{
    pthread_mutex_lock(&lock);
    int64_t start_ns = now_ns();
    if (reading_is_affordable(MAX_BLOCK_BYTES, spent_ns, start_ns - started_ns)) {
        for (unsigned i = 0; i < named_count; i++)
            read_block(named[i], set);
        spent_ns += now_ns() - start_ns;
    }
    pthread_mutex_unlock(&lock);
}

void in_place_read(struct address_set *set)
{
    if (atomic_load_explicit(&named_count, memory_order_relaxed))
        read_named_blocks(set);
}
