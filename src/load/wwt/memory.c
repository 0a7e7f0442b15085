/* Every live allocation is known by its first address, which is what a free names. Pinned blocks
 * are known by their extent too, since a copy may name any address inside one. */
#include "load/wwt/memory.h"

#include <stdlib.h>
#include <string.h>

/* CU_MEMHOSTALLOC_DEVICEMAP and CU_MEMHOSTREGISTER_DEVICEMAP */
enum { HOST_FLAG_MAPPED = 2 };

/* The index of the first pinned block that starts after `address`. */
static uint32_t first_block_after(const struct memory_tracker *m, uint64_t address)
{
    return VEC_BELOW(&m->pinned, start, (int64_t)(address + 1));
}

/* NULL if the address is not in pinned memory. */
static struct pinned_block *pinned_at(const struct memory_tracker *m, uint64_t address)
{
    uint32_t after = first_block_after(m, address);
    if (!after)
        return NULL;

    struct pinned_block *block = &m->pinned.at[after - 1];
    if (address != block->start && address - block->start >= block->bytes)
        return NULL;
    return block;
}

static void insert_block(struct memory_tracker *m, struct pinned_block block)
{
    uint32_t at = first_block_after(m, block.start);
    uint32_t last = VEC_PUSH(&m->pinned, block);

    memmove(&m->pinned.at[at + 1], &m->pinned.at[at], (last - at) * sizeof block);
    m->pinned.at[at] = block;
}

static void remove_block(struct memory_tracker *m, struct pinned_block *block)
{
    m->pinned.count--;

    size_t following = (size_t)(&m->pinned.at[m->pinned.count] - block);
    memmove(block, block + 1, following * sizeof *block);
}

static void mark_as_mapped(struct memory_tracker *m, const struct pinned_block *block)
{
    m->trace->calls.at[block->call].flags |= CALL_MAPPED;
}

/* Pinned memory that no copy ever touched can only have been meant for kernels to use in place. */
static void end_block(struct memory_tracker *m, const struct pinned_block *block)
{
    if (!block->was_copied && !m->has_copy_without_address)
        mark_as_mapped(m, block);
}

static void track_allocation(struct memory_tracker *m, struct call *call,
                             const struct call_record *record)
{
    if (!record->object)
        return;

    uint32_t index = m->trace->calls.count; /* that the call is about to get */
    map_set(&m->allocated_by, record->object, index);
    if (call_api(m->trace, call)->memory != MEMORY_PINNED)
        return;

    if (record->flags & HOST_FLAG_MAPPED)
        call->flags |= CALL_MAPPED;

    struct pinned_block block = {.start = record->object, .bytes = record->bytes, .call = index};
    insert_block(m, block);
}

/* A free names only an address. Its size and kind of memory come from the allocation. */
static void describe_free(struct trace *t, struct call *call, const struct call *allocation)
{
    struct operands freed = {.object = call_object(t, call), .bytes = call_bytes(t, allocation)};

    trace_set_operands(t, call, freed);
    call->memory = call_api(t, allocation)->memory;
    if (call_kind(t, allocation) == API_POOL_ALLOC)
        call->flags |= CALL_POOLED;
}

static void track_free(struct memory_tracker *m, struct call *call, uint64_t address)
{
    if (!address) {
        call->flags |= CALL_POOLED;
        return;
    }

    uint32_t allocation = map_get(&m->allocated_by, address);
    if (allocation != NONE)
        describe_free(m->trace, call, &m->trace->calls.at[allocation]);
    map_set(&m->allocated_by, address, NONE);

    struct pinned_block *block = pinned_at(m, address);
    if (block && block->start == address) {
        end_block(m, block);
        remove_block(m, block);
    }
}

/* The kind of memory that is set here counts only if the copy's GPU record, which knows better,
 * is lost. */
static void track_copy(struct memory_tracker *m, struct call *call,
                       const struct call_record *record)
{
    struct pinned_block *to = pinned_at(m, record->object);
    struct pinned_block *from = pinned_at(m, record->source);
    enum direction direction = call_api(m->trace, call)->direction;

    if (to)
        to->was_copied = true;
    if (from)
        from->was_copied = true;

    /* Copies in two or three dimensions, and batches, are recorded without addresses. */
    if (!record->source)
        m->has_copy_without_address = true;

    /* A copy's object is its host side. So far it has been the destination. */
    if (from || direction == COPY_H2D) {
        struct operands host_side = {.object = record->source, .bytes = record->bytes};
        trace_set_operands(m->trace, call, host_side);
    }

    bool has_host_side = direction == COPY_H2D || direction == COPY_D2H;
    if (to || from)
        call->memory = MEMORY_PINNED;
    else if (record->source && has_host_side)
        call->memory = MEMORY_PAGEABLE;
}

static void track_memset(struct memory_tracker *m, struct call *call, uint64_t address)
{
    if (address && pinned_at(m, address))
        call->memory = MEMORY_PINNED;
}

/* The program asked for the device's address of pinned memory. */
static void track_share(struct memory_tracker *m, uint64_t address)
{
    const struct pinned_block *block = pinned_at(m, address);
    if (address && block)
        mark_as_mapped(m, block);
}

void memory_track(struct memory_tracker *m, struct call *call, const struct call_record *record)
{
    if (call_api(m->trace, call)->safety == SAFETY_PLACEMENT && record->flags <= MEMORY_MANAGED)
        call->memory = (uint8_t)record->flags;

    switch (call_kind(m->trace, call)) {
    case API_ALLOC:
    case API_POOL_ALLOC:
        track_allocation(m, call, record);
        break;
    case API_FREE:
    case API_POOL_FREE:
        track_free(m, call, record->object);
        break;
    case API_COPY:
        track_copy(m, call, record);
        break;
    case API_MEMSET:
        track_memset(m, call, record->object);
        break;
    case API_SHARE:
        track_share(m, record->object);
        break;
    default:
        break;
    }
}

void memory_finish(struct memory_tracker *m)
{
    for (uint32_t i = 0; i < m->pinned.count; i++)
        end_block(m, &m->pinned.at[i]);

    map_free(&m->allocated_by);
    free(m->pinned.at);
}
