/* The driver is asked what lies at an address, and its answers are kept until memory changes. */
#include "inject/fix/transfers.h"

#include "base/hash.h"
#include "inject/common/driver.h"
#include "inject/fix/facts.h"
#include "inject/fix/gpu.h"
#include "inject/fix/queue_driver.h"
#include "inject/fix/settings.h"

/* Frameworks carve their arrays out of a few dozen large blocks. */
enum { MAX_RANGES = 64, PAGE_BYTES = 4096, ORDINARY_SLOTS = 16 };

/* All memsets of one dimension take the address, the value and then this. */
enum { MEMSET_COUNT = 2 };

/* An allocation of plain device memory, or of pinned memory. */
static struct range {
    CUdeviceptr start;
    size_t bytes;
    CUcontext context; /* that was current */
    CUmemorytype type;
} ranges[MAX_RANGES];

static unsigned ranges_added;
static uintptr_t ordinary[ORDINARY_SLOTS]; /* addresses, or whole pages, that are not CUDA's */

void transfers_forget(void)
{
    ranges_added = 0;
    memset(ordinary, 0, sizeof ordinary);
}

static bool covers(const struct range *range, CUdeviceptr address, size_t bytes)
{
    size_t offset = address - range->start;
    return offset < range->bytes && bytes <= range->bytes - offset;
}

/* Memory of a pool or a mapping has no context, so with several devices it may be another's. */
static bool is_own_memory(CUmemorytype wanted, CUdeviceptr address, CUcontext context)
{
    unsigned type = 0;
    unsigned is_managed = 0;
    driver.PointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    if (type != wanted)
        return false;

    driver.PointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
    return !is_managed && (!gpus_are_several() || buffer_context(address) == context);
}

static bool lies_in_memory(CUmemorytype type, CUdeviceptr address, size_t bytes, CUcontext context)
{
    for (unsigned i = 0; i < ranges_added && i < MAX_RANGES; i++)
        if (ranges[i].context == context && covers(&ranges[i], address, bytes))
            return ranges[i].type == type;

    struct range range = {.context = context, .type = type};
    if (!is_own_memory(type, address, context) ||
        queue_driver.MemGetAddressRange_v2(&range.start, &range.bytes, address) != CUDA_SUCCESS)
        return false;

    ranges[ranges_added++ % MAX_RANGES] = range;
    return covers(&range, address, bytes) || !rule_is_on("bounds");
}

static bool lies_on_device(CUdeviceptr address, size_t bytes, CUcontext context)
{
    return lies_in_memory(CU_MEMORYTYPE_DEVICE, address, bytes, context);
}

/* cuMemHostRegister may pin a part of a page. So an answer holds for a whole page only while the
 * host shares no memory with the GPU. */
bool is_ordinary_memory(uintptr_t address)
{
    bool is_exact = facts_have_host_blocks() && rule_is_on("shared-page");
    uintptr_t place = is_exact ? address : address - address % PAGE_BYTES;
    uintptr_t *known = &ordinary[hash_mix(place) % ORDINARY_SLOTS];

    if (address < PAGE_BYTES || (place != *known && buffer_id(address)))
        return false;
    *known = place;
    return true;
}

static void describe_plainly(const struct call *call, struct command *command)
{
    command->kind = COMMAND_PLAIN;
    memcpy(command->word, call->word, sizeof command->word);
}

bool memset_describe(const struct call *call, unsigned width, struct command *command)
{
    CUdeviceptr address = call_arg(call, ARG_OBJECT);
    size_t count = call->word[MEMSET_COUNT];
    if (count == 0 || count > SIZE_MAX / width || address % width)
        return false;

    describe_plainly(call, command);
    return lies_on_device(address, count * width, command->context);
}

/* A device that reaches ordinary memory may read the source after the call has returned. */
static bool any_device_reaches_pageable(void)
{
    for (const struct gpu *gpu = gpus; gpu < gpus + gpus_used; gpu++)
        if (gpu->context && gpu->reaches_pageable)
            return true;
    return gpus_alive == 0;
}

static bool upload_describe(const struct call *call, struct command *command)
{
    uintptr_t from = call_arg(call, ARG_SOURCE);
    size_t bytes = call_arg(call, ARG_BYTES);
    if (!settings.fixes_upload && !call->api->async)
        return false;
    if (!from || bytes > FIX_QUEUED_UPLOAD_BYTES || any_device_reaches_pageable())
        return false;
    if (!is_ordinary_memory(from) && rule_is_on("source"))
        return false;

    command->kind = COMMAND_UPLOAD;
    command->upload.to = call_arg(call, ARG_OBJECT);
    command->upload.bytes = bytes;
    return true;
}

/* Into ordinary memory, even an Async copy returns only when it is done. */
static bool download_describe(const struct call *call, struct command *command)
{
    uintptr_t to = call_arg(call, ARG_OBJECT);
    size_t bytes = call_arg(call, ARG_BYTES);
    bool is_pinned =
        !is_ordinary_memory(to) && lies_in_memory(CU_MEMORYTYPE_HOST, to, bytes, command->context);
    if (!is_pinned && rule_is_on("target"))
        return false;

    describe_plainly(call, command);
    return lies_on_device(call_arg(call, ARG_SOURCE), bytes, command->context);
}

bool copy_describe(const struct call *call, struct command *command)
{
    enum direction direction = call->api->direction;
    size_t bytes = call_arg(call, ARG_BYTES);
    if (bytes == 0)
        return false;
    if (direction == COPY_D2H)
        return download_describe(call, command);
    if (!lies_on_device(call_arg(call, ARG_OBJECT), bytes, command->context))
        return false;

    if (direction != COPY_H2D &&
        lies_on_device(call_arg(call, ARG_SOURCE), bytes, command->context)) {
        describe_plainly(call, command);
        return true;
    }
    return direction != COPY_D2D && upload_describe(call, command);
}
