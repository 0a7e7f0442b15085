/* A bitmap says which parts of the address space have ever held CUDA's memory. It needs no lock,
 * since bits are only set. Which allocation an address lies in is left to the caller. */
#include "inject/common/addresses.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/macros.h"
#include "inject/common/driver.h"
#include "wire/trace_format.h"

/* CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED and CU_MEMORYTYPE_HOST */
enum { ASK_MEMORY_TYPE = 2, ASK_IS_MANAGED = 8, TYPE_HOST = 1 };

/* The driver maps memory in pages of 2 MiB. Only the bitmap's used pages take up memory. */
enum { ADDRESS_BITS = 48, GRANULE_BITS = 21, WORD_BITS = 64 };
#define ADDRESS_END (UINT64_C(1) << ADDRESS_BITS)
#define GRANULE_BYTES (UINT64_C(1) << GRANULE_BITS)

/* Linux places no mapping below the first, but for the image and heap of a program that is linked
 * at a fixed address. Above the second, mappings come and go all the time. */
#define LOWEST_MAPPING (UINT64_C(1) << 39)
#define BUSY_MAPPINGS (UINT64_C(1) << 46)

/* An array of integers is full of words that look like addresses, and each question about one is a
 * system call. After so many, the rest are assumed to be addresses. */
enum { MAX_PROBES = 64 };

enum { PROBED_SLOTS = 1 << 10 };

static _Atomic uint64_t granules[ADDRESS_END / GRANULE_BYTES / WORD_BITS];
static atomic_bool has_pageable_access;

/* All set bits lie between these addresses. Most words of data do not, and so cost no look at the
 * bitmap, which would be a cache miss for each. */
static _Atomic uint64_t lowest = ADDRESS_END, highest;

enum memory memory_at(uint64_t address)
{
    unsigned which[] = {ASK_MEMORY_TYPE, ASK_IS_MANAGED};
    unsigned type = 0;
    unsigned is_managed = 0;
    void *answers[] = {&type, &is_managed};

    if (driver.PointerGetAttributes(COUNT_OF(which), which, answers, address) != 0)
        return MEMORY_UNKNOWN;
    if (is_managed)
        return MEMORY_MANAGED;
    if (type == TYPE_HOST)
        return MEMORY_PINNED;
    return type ? MEMORY_DEVICE : MEMORY_PAGEABLE;
}

static void widen_bounds(uint64_t first, uint64_t last)
{
    for (uint64_t seen = lowest; first < seen;)
        if (atomic_compare_exchange_weak(&lowest, &seen, first))
            break;

    for (uint64_t seen = highest; last > seen;)
        if (atomic_compare_exchange_weak(&highest, &seen, last))
            break;
}

void addresses_note_range(uint64_t start, uint64_t bytes)
{
    if (start < GRANULE_BYTES || start >= ADDRESS_END || bytes >= ADDRESS_END - start)
        return;

    widen_bounds(start & -GRANULE_BYTES, (start + bytes) | (GRANULE_BYTES - 1));

    /* The last is that of the address one past the end, which programs pass too. */
    for (uint64_t i = start >> GRANULE_BITS; i <= (start + bytes) >> GRANULE_BITS; i++) {
        uint64_t bit = UINT64_C(1) << i % WORD_BITS;

        /* Most blocks lie where one has lain before, and a load is cheaper than a locked store. */
        if (!(granules[i / WORD_BITS] & bit))
            granules[i / WORD_BITS] |= bit;
    }
}

void addresses_note_pageable_access(void)
{
    has_pageable_access = true;
}

bool addresses_include_pageable(void)
{
    return atomic_load_explicit(&has_pageable_access, memory_order_relaxed);
}

static inline bool is_near_cuda_memory(uint64_t word)
{
    uint64_t i = word >> GRANULE_BITS;

    return atomic_load_explicit(&granules[i / WORD_BITS], memory_order_relaxed) >> i % WORD_BITS &
           1;
}

/* An answer is kept with its page, in the lowest bit. "No" is not kept where it may soon change. */
static bool is_mapped(struct address_set *set, uint64_t word)
{
    static _Atomic uint64_t probed[PROBED_SLOTS];

    uint64_t page = word & -(uint64_t)getpagesize();
    _Atomic uint64_t *slot = &probed[hash_word(0, page) % PROBED_SLOTS];
    uint64_t known = atomic_load_explicit(slot, memory_order_relaxed);
    if ((known & ~UINT64_C(1)) == page)
        return known & 1;

    if (++set->probes > MAX_PROBES)
        return true;

    unsigned char is_resident;
    bool answer = mincore((void *)page, 1, &is_resident) == 0;
    if (answer || word < BUSY_MAPPINGS)
        atomic_store_explicit(slot, page | answer, memory_order_relaxed);
    return answer;
}

static __attribute__((noinline)) void look_for_host_address(struct address_set *set, uint64_t word)
{
    if (word < GRANULE_BYTES || word >= ADDRESS_END || set->flags & ADDRESSES_OF_HOST)
        return;

    uint64_t heap_end = (uintptr_t)sbrk(0);
    bool may_be_mapped = word >= LOWEST_MAPPING || (heap_end < LOWEST_MAPPING && word < heap_end);

    if (may_be_mapped && is_mapped(set, word))
        set->flags |= ADDRESSES_OF_HOST;
}

void addresses_add(struct address_set *set, uint64_t address)
{
    if (set->count == MAX_ADDRESSES) {
        set->flags |= ADDRESSES_INCOMPLETE;
        return;
    }
    set->at[set->count++] = address;
    set->key = hash_extend(set->key, address);
}

void addresses_collect(struct address_set *set, const void *data, size_t bytes, size_t stride)
{
    bool wants_host = addresses_include_pageable();
    uint64_t low = lowest, high = highest;
    uint64_t width = high < low ? 0 : high - low + 1;

    for (size_t at = 0; at + sizeof(uint64_t) <= bytes; at += stride) {
        uint64_t word;
        memcpy(&word, (const char *)data + at, sizeof word);

        /* One comparison, so that the processor has one branch to predict. */
        if (word - low < width && is_near_cuda_memory(word))
            addresses_add(set, word);
        else if (wants_host)
            look_for_host_address(set, word);
    }
}
