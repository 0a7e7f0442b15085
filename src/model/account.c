/* One pass follows the allocations through the calls.
 *
 * A kernel may store any address that it has in any memory that it has. So allocations that are
 * ever handed to one kernel, copied into each other, or named in each other's bytes, form a family,
 * and work that touches one member may reach all. Variables join all families into one.
 *
 * Memory whose bytes the recorder has not seen may hold the address of anything that existed then.
 * Its family becomes FAMILY_ANY. Memory that the host writes in place must have been seen at each
 * launch. A pool is one allocation, so its pieces are never told apart. */
#include "model/account.h"

#include <stdlib.h>
#include <string.h>

#include "api/reach.h"
#include "model/families.h"
#include "wire/addresses.h"

struct live {
    int64_t start;
    uint32_t allocation;
};

struct tracer {
    const struct model *m;
    const struct trace *t;
    struct account account;

    families members;
    VEC(struct live) live;   /* by address */
    VEC(uint32_t) visible;   /* allocations that others see or saw, the oldest live one first */
    uint32_t first_visible;  /* those before it are freed */
    bool has_unseen_sharing; /* others see memory of which the trace has no address */

    bool exposes;     /* the current call does; see struct account */
    bool has_exposed; /* one has, since the host's memory last changed */

    /* Until then, work other than kernels may still write to the host's memory. */
    int64_t host_writes_until_ns;
};

const struct touch *call_touch(const struct trace *t, uint32_t call)
{
    static const struct touch unknown;
    uint32_t operands = t->calls.at[call].operands;

    if (operands >= t->touches.of_operands.count)
        return &unknown;
    return &t->touches.of_operands.at[operands];
}

uint64_t copy_device_side(const struct trace *t, uint32_t call)
{
    const struct touch *touch = call_touch(t, call);

    return t->calls.at[call].direction == COPY_H2D ? touch->to : touch->from;
}

uint64_t copy_host_side(const struct trace *t, uint32_t call)
{
    const struct touch *touch = call_touch(t, call);

    return t->calls.at[call].direction == COPY_H2D ? touch->from : touch->to;
}

static bool is_on_host(const struct allocation *allocation)
{
    return memory_is_shared_with_host(allocation->memory);
}

/* The place in `live` after the last allocation that starts at or before `address`. */
static uint32_t live_after(const struct tracer *tr, uint64_t address)
{
    return VEC_BELOW(&tr->live, start, (int64_t)(address + 1));
}

/* NONE if the address is in no live allocation, nor just past the end of one. */
static uint32_t allocation_at(const struct tracer *tr, uint64_t address)
{
    uint32_t after = live_after(tr, address);
    if (!after || !address || !tr->account.allocations.at)
        return NONE;

    uint32_t index = tr->live.at[after - 1].allocation;
    const struct allocation *allocation = &tr->account.allocations.at[index];
    return address - allocation->start <= allocation->bytes ? index : NONE;
}

static void make_visible(struct tracer *tr, uint32_t allocation)
{
    family_of(&tr->members, allocation + 1)->visible++;

    /* An export may come long after the allocation. */
    uint32_t at = VEC_PUSH(&tr->visible, allocation);
    for (; at > tr->first_visible && tr->visible.at[at - 1] > allocation; at--)
        tr->visible.at[at] = tr->visible.at[at - 1];
    tr->visible.at[at] = allocation;
}

/* NONE if others see no allocation now. */
static uint32_t oldest_visible(struct tracer *tr)
{
    for (; tr->first_visible < tr->visible.count; tr->first_visible++) {
        uint32_t index = tr->visible.at[tr->first_visible];

        if (!tr->account.allocations.at[index].is_freed)
            return index;
    }
    return NONE;
}

static void add_allocation(struct tracer *tr, uint32_t index, enum memory memory)
{
    const struct call *call = model_call(tr->m, index);
    struct allocation allocation = {
        .start = call_object(tr->t, call),
        .bytes = call_bytes(tr->t, call),
        .call = index,
        .memory = (uint8_t)memory,
    };

    uint32_t added = VEC_PUSH(&tr->account.allocations, allocation);
    VEC_PUSH(&tr->members,
             (struct member){.parent = added + 1, .on_host = is_on_host(&allocation)});
    if (is_on_host(&allocation)) {
        make_visible(tr, added);
        tr->has_exposed = false;
    }
    if (!allocation.start)
        return;

    struct live live = {.start = (int64_t)allocation.start, .allocation = added};
    uint32_t at = live_after(tr, allocation.start);
    uint32_t last = VEC_PUSH(&tr->live, live);

    memmove(&tr->live.at[at + 1], &tr->live.at[at], (last - at) * sizeof live);
    tr->live.at[at] = live;
}

/* A free in stream order is a use of the memory like any other. */
static void free_allocation(struct tracer *tr, uint32_t call)
{
    uint64_t address = call_object(tr->t, model_call(tr->m, call));
    uint32_t index = allocation_at(tr, address);

    if (model_kind(tr->m, call) == API_POOL_FREE)
        tr->account.family[call] = index == NONE ? FAMILY_ANY : index + 1;
    if (index == NONE || tr->account.allocations.at[index].start != address)
        return;

    struct allocation *allocation = &tr->account.allocations.at[index];
    allocation->is_freed = true;
    if (is_on_host(allocation) || allocation->is_exported)
        family_of(&tr->members, index + 1)->visible--;
    if (is_on_host(allocation)) {
        family_of(&tr->members, index + 1)->on_host--;
        tr->has_exposed = false;
    }

    uint32_t after = live_after(tr, address);
    memmove(&tr->live.at[after - 1], &tr->live.at[after],
            (tr->live.count - after) * sizeof *tr->live.at);
    tr->live.count--;
}

static void share(struct tracer *tr, uint32_t call)
{
    const struct api *api = call_api(tr->t, model_call(tr->m, call));
    const struct touch *touch = call_touch(tr->t, call);
    uint32_t index = allocation_at(tr, touch->to);

    /* The device's address of pinned memory is that of the host, on all but a few systems. */
    if (api->safety == SAFETY_POINTER_QUERY) {
        tr->has_unseen_sharing |= touch->from && touch->from != touch->to;
        return;
    }

    if (index == NONE) {
        tr->has_unseen_sharing = true;
        return;
    }

    struct allocation *allocation = &tr->account.allocations.at[index];
    if (!allocation->is_exported && !is_on_host(allocation))
        make_visible(tr, index);
    allocation->is_exported = true;
}

/* The family may now hold the address of anything that exists. */
static uint32_t add_unread_bytes(struct tracer *tr, uint32_t member)
{
    struct member *any = family_of(&tr->members, families_join(&tr->members, member, FAMILY_ANY));

    any->unread_until = tr->account.allocations.count;
    any->has_unread_bytes = true;
    tr->exposes = true;
    return FAMILY_ANY;
}

static uint32_t add_address_of_host(struct tracer *tr, uint32_t member)
{
    family_of(&tr->members, families_join(&tr->members, member, FAMILY_ANY))->points_to_host = true;
    tr->exposes |= tr->t->devices.count && tr->t->devices.at[0].reaches_pageable;
    return FAMILY_ANY;
}

/* Joins `member`, which may be NONE, with what the address points to. Sets *reach to what that is.
 */
static uint32_t join_address(struct tracer *tr, uint32_t member, uint64_t address,
                             enum reach *reach)
{
    uint32_t index = allocation_at(tr, address);

    /* It is stale, or a variable's, or lies in the heap beside registered memory. */
    if (index == NONE)
        return add_address_of_host(tr, member);

    struct allocation *allocation = &tr->account.allocations.at[index];
    if (is_on_host(allocation)) {
        allocation->is_written_by_gpu = true;
        tr->exposes = true;
        *reach = REACH_HOST;
    } else if (allocation->is_exported && *reach != REACH_HOST) {
        *reach = REACH_PEER;
    }
    return families_join(&tr->members, member, index + 1);
}

/* The same for all addresses that the call itself names. */
static uint32_t join_listed(struct tracer *tr, uint32_t member, struct address_list list,
                            enum reach *reach)
{
    for (uint32_t i = 0; i < list.count; i++) {
        uint64_t word = tr->t->touches.addresses.at[list.first + i];

        if (!(word & ADDRESS_MARKS))
            member = join_address(tr, member, word, reach);
    }

    if (list.points_to_host)
        return add_address_of_host(tr, member);
    return member;
}

/* The member whose bytes a word of a list says were read, or NONE. */
static uint32_t read_member(const struct tracer *tr, uint64_t word)
{
    uint64_t start = word & ~ADDRESS_MARKS;
    uint32_t index = word & ADDRESS_OF_READ_BLOCK ? allocation_at(tr, start) : NONE;
    if (index == NONE)
        return NONE;

    const struct allocation *block = &tr->account.allocations.at[index];
    return block->start == start && block->memory == MEMORY_PINNED ? index + 1 : NONE;
}

/* Joins each pinned block that was read at the call with what it pointed to. */
static void join_read_blocks(struct tracer *tr, struct address_list list)
{
    uint32_t block = NONE;
    enum reach unused = REACH_NOTHING;

    for (uint32_t i = 0; i < list.count; i++) {
        uint64_t word = tr->t->touches.addresses.at[list.first + i];

        if (word & ADDRESS_OF_READ_BLOCK)
            block = read_member(tr, word);
        else if (word & ADDRESS_IN_READ_BLOCK && block != NONE)
            join_address(tr, block, word & ~ADDRESS_MARKS, &unused);
    }
}

/* Whether the launch may find an address that the trace lacks, in memory that the host writes. */
static bool has_unread_host_memory(struct tracer *tr, uint32_t call, uint32_t member)
{
    struct address_list list = call_touch(tr->t, call)->handed;
    if (member == NONE || !family_of(&tr->members, member)->on_host)
        return false;
    if (model_call(tr->m, call)->start_ns < tr->host_writes_until_ns)
        return true;

    uint32_t read = 0;
    for (uint32_t i = 0; i < list.count; i++) {
        uint32_t block = read_member(tr, tr->t->touches.addresses.at[list.first + i]);

        if (block != NONE && family_root(&tr->members, block) == family_root(&tr->members, member))
            read++;
    }
    return read < family_of(&tr->members, member)->on_host;
}

static void note_host_writes(struct tracer *tr, uint32_t call)
{
    const struct node *work = call_work(tr->m, call);

    if (work)
        tr->host_writes_until_ns = max64(tr->host_writes_until_ns, work->end_ns);
}

static enum reach reach_of_family(struct tracer *tr, uint32_t member, const struct device *device)
{
    if (tr->has_unseen_sharing)
        return REACH_STORED;
    if (member == NONE)
        return REACH_NOTHING;

    const struct member *family = family_of(&tr->members, member);
    if (family->visible || oldest_visible(tr) < family->unread_until)
        return REACH_STORED;
    if (device->reaches_pageable && (family->points_to_host || family->has_unread_bytes))
        return REACH_PAGEABLE;
    return REACH_NOTHING;
}

static void note_handed(struct tracer *tr, uint32_t call, struct address_list handed)
{
    for (uint32_t i = 0; i < handed.count; i++) {
        uint32_t index = allocation_at(tr, tr->t->touches.addresses.at[handed.first + i]);

        if (index != NONE)
            VEC_PUSH(&tr->account.handed, (struct handing){call, index});
    }
}

static void launch(struct tracer *tr, uint32_t call)
{
    struct address_list handed = call_touch(tr->t, call)->handed;
    const struct device *device = call_device(tr->t, model_call(tr->m, call));
    enum reach reach = REACH_NOTHING;

    if (tr->t->streams.count > 1 && model_kind(tr->m, call) == API_LAUNCH)
        note_handed(tr, call, handed);

    uint32_t member = tr->t->touches.has_variables ? FAMILY_ANY : NONE;
    member = join_listed(tr, member, handed, &reach);
    join_read_blocks(tr, handed);

    if (!handed.is_complete || has_unread_host_memory(tr, call, member))
        member = add_unread_bytes(tr, member);

    if (reach == REACH_NOTHING) {
        reach = reach_of_family(tr, member, device);
        if (reach != REACH_NOTHING && !handed.is_complete)
            reach = REACH_UNREAD;
    }

    tr->account.family[call] = member;
    tr->account.reach[call] = (uint8_t)reach;
}

/* Adds one side of a copy or a memset. An unknown address on the device is a variable's. */
static uint32_t add_side(struct tracer *tr, uint32_t call, uint64_t address, bool is_host_side)
{
    uint32_t index = allocation_at(tr, address);

    if (is_host_side) {
        tr->account.host_allocation_of[call] = index;
        return NONE;
    }

    tr->account.allocation_of[call] = index;
    if (index == NONE)
        return FAMILY_ANY;

    const struct allocation *allocation = &tr->account.allocations.at[index];
    if (is_on_host(allocation))
        tr->account.reach[call] = REACH_HOST;
    else if (allocation->is_exported)
        tr->account.reach[call] = REACH_PEER;
    return index + 1;
}

static void transfer(struct tracer *tr, uint32_t index)
{
    const struct call *call = model_call(tr->m, index);
    const struct touch *touch = call_touch(tr->t, index);
    bool is_copy = model_kind(tr->m, index) == API_COPY;

    uint32_t to = add_side(tr, index, touch->to, call->direction == COPY_D2H);
    uint32_t from = is_copy ? add_side(tr, index, touch->from, call->direction == COPY_H2D) : NONE;

    uint32_t host = tr->account.host_allocation_of[index];
    struct allocation *pinned = host == NONE ? NULL : &tr->account.allocations.at[host];
    bool is_async = call_api(tr->t, call)->async;
    if (pinned && is_async && call->direction == COPY_D2H)
        pinned->is_written_by_gpu = true;
    if (call->direction == COPY_D2H || call->direction == COPY_H2H)
        note_host_writes(tr, index);

    /* The recorder read an upload at its call, which may be before its source was written. */
    bool brings_host_bytes = call->direction == COPY_H2D || tr->account.reach[index] == REACH_HOST;
    bool was_read = touch->handed.is_complete && !(pinned && is_async && pinned->is_written_by_gpu);
    bool can_hold_address = bytes_can_hold_address(call_bytes(tr->t, call));
    enum reach named = REACH_NOTHING;

    bool has_unknown_side = to == FAMILY_ANY || from == FAMILY_ANY;
    tr->account.family[index] = has_unknown_side ? FAMILY_ANY : (uint32_t)min64(to, from);

    uint32_t member = join_listed(tr, families_join(&tr->members, to, from), touch->handed, &named);
    if (is_copy && brings_host_bytes && can_hold_address && !was_read)
        add_unread_bytes(tr, member);

    if (tr->has_unseen_sharing && tr->account.reach[index] == REACH_NOTHING &&
        call->direction != COPY_D2H)
        tr->account.reach[index] = tr->t->touches.shows_handed ? REACH_STORED : REACH_UNREAD;
}

static void follow_other_call(struct tracer *tr, uint32_t index)
{
    const struct call *call = model_call(tr->m, index);
    const struct api *api = call_api(tr->t, call);
    const char *name = trace_text(tr->t, tr->t->call_names.at[call->name].name);
    bool places_on_host = memory_is_shared_with_host(call->memory);

    if (api->safety == SAFETY_SHARED || (api->safety == SAFETY_PLACEMENT && places_on_host))
        tr->has_unseen_sharing = true;
    else if (call_object(tr->t, call) && strcmp(name, "cuMemMap") == 0)
        add_allocation(tr, index, MEMORY_DEVICE);
    else if (api->safety != SAFETY_GRAPH_EDIT && call_hides_addresses(api))
        add_unread_bytes(tr, NONE); /* a graph's nodes are read when it is instantiated */
}

static void follow_call(struct tracer *tr, uint32_t index)
{
    const struct call *call = model_call(tr->m, index);

    switch (model_kind(tr->m, index)) {
    case API_ALLOC:
    case API_POOL_ALLOC:
        add_allocation(tr, index, call_api(tr->t, call)->memory);
        break;
    case API_FREE:
    case API_POOL_FREE:
        free_allocation(tr, index);
        break;
    case API_SHARE:
        share(tr, index);
        break;
    case API_LAUNCH:
        launch(tr, index);
        break;
    case API_GRAPH_LAUNCH:
        launch(tr, index);
        note_host_writes(tr, index);
        break;
    case API_HOST_FUNCTION:
        note_host_writes(tr, index);
        break;
    case API_SYNC_DEVICE:
    case API_SYNC_STREAM:
    case API_SYNC_EVENT:
        join_read_blocks(tr, call_touch(tr->t, index)->handed);
        break;
    case API_COPY:
    case API_MEMSET:
        transfer(tr, index);
        break;
    case API_STREAM_TASK:
        if (call_api(tr->t, call)->safety != SAFETY_HARMLESS)
            tr->account.family[index] = FAMILY_ANY;
        note_host_writes(tr, index);
        break;
    case API_OTHER:
        follow_other_call(tr, index);
        break;
    default:
        break;
    }
}

/* The call's family, now that all are complete. Until then it has one of its members. */
static uint32_t final_family(struct tracer *tr, uint32_t call)
{
    uint32_t member = tr->account.family[call];
    if (member == NONE || member == FAMILY_ANY)
        return member;

    uint32_t root = family_root(&tr->members, member);
    return root == FAMILY_ANY && !launches_kernels(model_kind(tr->m, call)) ? FAMILY_HOLDERS : root;
}

struct account account_find(const struct model *m)
{
    uint32_t calls = m->trace->calls.count;
    struct tracer tr = {
        .m = m,
        .t = m->trace,
        .account.reach = xcalloc(calls, sizeof *tr.account.reach),
        .account.family = new_indices(calls),
        .account.allocation_of = new_indices(calls),
        .account.host_allocation_of = new_indices(calls),
        .has_unseen_sharing = m->trace->hazards & HAZARD(KEEP_MANAGED),
    };
    VEC_PUSH(&tr.members, (struct member){.parent = FAMILY_ANY});

    for (uint32_t nth = 0; nth < calls; nth++) {
        uint32_t index = call_in_driver_order(m, nth);
        const struct call *call = model_call(m, index);

        bool is_earlier = call->flags & CALL_EARLIER;

        if (!call->result && (is_earlier || !(call->flags & CALL_CAPTURED)))
            follow_call(&tr, index);
        if (is_earlier && m->trace->touches.has_unread_past)
            add_unread_bytes(&tr, NONE);

        if (tr.exposes && !tr.has_exposed)
            map_set(&tr.account.exposing, index, 0);
        tr.has_exposed |= tr.exposes;
        tr.exposes = false;
    }

    for (uint32_t i = 0; i < calls; i++)
        tr.account.family[i] = final_family(&tr, i);

    free(tr.members.at);
    free(tr.live.at);
    free(tr.visible.at);
    return tr.account;
}

void account_free(struct account *account)
{
    free(account->allocations.at);
    free(account->handed.at);
    free(account->reach);
    free(account->family);
    free(account->allocation_of);
    free(account->host_allocation_of);
    map_free(&account->exposing);
}
