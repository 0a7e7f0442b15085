/* A word that lies near CUDA's memory is put to the driver once, and a harmless answer is kept. */
#include "inject/fix/host_addresses.h"

#include <stdatomic.h>

#include "api/reach.h"
#include "base/hash.h"
#include "inject/common/parameters.h"
#include "inject/fix/clock.h"
#include "inject/fix/exposure.h"
#include "inject/fix/settings.h"

/* An upload is searched in pieces that cannot overflow a set. One piece is not worth timing. */
enum { PIECE_BYTES = MAX_ADDRESSES * sizeof(uint64_t) };

enum { HARMLESS_SLOTS = 1 << 14 };

/* Counts the calls after which an address may point to memory of another kind. */
static _Atomic uint64_t generation = 1;

static _Atomic int64_t started_ns;

void host_addresses_start(void)
{
    if (!started_ns)
        started_ns = unhooked_now_ns();
}

bool host_addresses_are_sought(void)
{
    return settings.follows_reach && exposure_is_watched();
}

void host_addresses_forget(void)
{
    generation++;
}

static bool is_visible_to_host(enum memory memory)
{
    return memory != MEMORY_DEVICE && (memory != MEMORY_PAGEABLE || devices_reach_pageable());
}

/* For an address near CUDA's memory. A program may also pass the one just past a block's end. */
static bool points_to_host(uint64_t address)
{
    static _Atomic uint64_t harmless[HARMLESS_SLOTS];

    uint64_t key = hash_word(atomic_load_explicit(&generation, memory_order_acquire), address);
    _Atomic uint64_t *slot = &harmless[key % HARMLESS_SLOTS];
    if (atomic_load_explicit(slot, memory_order_relaxed) == key)
        return false;

    enum memory at = memory_at(address);
    enum memory before = memory_at(address - 1);
    if (at == MEMORY_PAGEABLE && before == MEMORY_DEVICE)
        at = MEMORY_DEVICE;
    if (is_visible_to_host(at) || memory_is_shared_with_host(before))
        return true;

    atomic_store_explicit(slot, key, memory_order_relaxed);
    return false;
}

static bool names_host_memory(const struct address_set *set)
{
    if (set->flags)
        return true;

    for (uint32_t i = 0; i < set->count; i++)
        if (points_to_host(set->at[i]))
            return true;
    return false;
}

static bool holds_host_address(const char *bytes, size_t count)
{
    struct address_set set;
    addresses_clear(&set);

    for (size_t at = 0; at < count; at += PIECE_BYTES) {
        size_t left = count - at;

        set.count = 0;
        addresses_collect(&set, bytes + at, left < PIECE_BYTES ? left : PIECE_BYTES,
                          sizeof(uint64_t));
        if (names_host_memory(&set))
            return true;
    }
    return false;
}

bool bytes_may_hold_host_address(const char *bytes, size_t count)
{
    static _Atomic int64_t spent_ns;

    if (count <= PIECE_BYTES)
        return holds_host_address(bytes, count);

    int64_t start_ns = unhooked_now_ns();
    if (!reading_is_affordable(count, spent_ns, start_ns - started_ns))
        return true;

    bool holds = holds_host_address(bytes, count);
    spent_ns += unhooked_now_ns() - start_ns;
    return holds;
}

void search_arguments(CUfunction kernel, void **parameters, void **extra)
{
    struct address_set set;
    addresses_clear(&set);

    bool is_read = parameters_collect(&set, kernel, parameters, extra);
    if ((!is_read || names_host_memory(&set)) && rule_is_on("arguments"))
        exposure_raise();
}

void search_command(struct command *command)
{
    if (command->kind != COMMAND_LAUNCH)
        return;

    const struct queued_launch *l = &command->launch;
    void *parameters[MAX_PARAMETERS];

    if (!l->is_packed)
        search_arguments(l->handle, launch_parameters(command, parameters), NULL);
    else if (holds_host_address(command->data, l->argument_bytes) && rule_is_on("arguments"))
        exposure_raise();
}
