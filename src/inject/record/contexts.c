/* Describes each context's device once, and keeps the live contexts for the check at exit. */
#include "inject/record/contexts.h"

#include <stdatomic.h>

#include "api/api.h"
#include "base/hash.h"
#include "base/macros.h"
#include "inject/common/addresses.h"
#include "inject/record/hot_path.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"

enum { MAX_LIVE_CONTEXTS = 64, MAX_DEVICE_NAME_BYTES = 256 };

static _Atomic(CUcontext) live_contexts[MAX_LIVE_CONTEXTS]; /* NULL in a free place */
static _Atomic unsigned user_threads;

static uint32_t attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;

    driver.DeviceGetAttribute(&value, which, device);
    return (uint32_t)value;
}

static void record_context(uint32_t id, CUdevice device)
{
    char name[MAX_DEVICE_NAME_BYTES] = "";
    driver.DeviceGetName(name, sizeof name - 1, device);

    struct context_record record = {
        .id = id,
        .device = (uint32_t)device,
        .major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
        .minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        .sms = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .threads_per_sm = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
        .blocks_per_sm = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
        .registers_per_sm = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
        .shared_bytes_per_sm =
            attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        .threads_per_block = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .shared_bytes_per_block =
            attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
    };
    log_texts(RECORD_CONTEXT, 0, &record, sizeof record, name, NULL);
}

static bool fix_can_work(void)
{
#ifdef __x86_64__
    return DRIVER_HAS(CtxRecordEvent);
#else
    return false;
#endif
}

/* Each MIG instance has a UUID of its own. 0 if the driver does not tell. */
static uint64_t identity_of(CUdevice device)
{
    CUuuid uuid;

    if (driver.DeviceGetUuid_v2(&uuid, device) != CUDA_SUCCESS)
        return 0;
    return hash_bytes(0, &uuid, sizeof uuid);
}

/* What a report needs to know whether --fix would remove a wait, and who shares the device. */
static void record_device(CUdevice device)
{
    size_t memory_bytes = 0;
    driver.DeviceTotalMem_v2(&memory_bytes, device);

    unsigned flags = 0;
    if (attribute(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)) {
        flags |= DEVICE_REACHES_PAGEABLE;
        addresses_note_pageable_access();
    }
    if (!fix_can_work())
        flags |= DEVICE_LACKS_FIX;

    struct device_record record = {memory_bytes, (uint32_t)device, identity_of(device)};
    log_record(RECORD_DEVICE, flags, &record, sizeof record);
}

/* Replaces the first `from` among the live contexts, if there is one. */
static void replace_live(CUcontext from, CUcontext to)
{
    for (size_t i = 0; i < MAX_LIVE_CONTEXTS; i++) {
        CUcontext expected = from;

        if (atomic_compare_exchange_strong(&live_contexts[i], &expected, to))
            return;
    }
}

static THREAD_LOCAL uint32_t last_id;

static RARE void change_context(CUcontext context, uint32_t id)
{
    CUdevice device;
    if (driver.CtxGetDevice(&device) != CUDA_SUCCESS)
        return;

    if (last_id == 0)
        user_threads++;
    last_id = id;

    if (ids_add(hash_word(RECORD_CONTEXT, id))) {
        record_context(id, device);
        record_device(device);
        replace_live(NULL, context);
    }
}

void contexts_note(CUcontext context, uint32_t id)
{
    if (context && id != last_id)
        change_context(context, id);
}

bool contexts_have_several_users(void)
{
    return user_threads > 1;
}

void contexts_forget(CUcontext context)
{
    replace_live(context, NULL);
}

int contexts_state(void)
{
    int state = 0;

    for (size_t i = 0; i < MAX_LIVE_CONTEXTS; i++) {
        CUcontext context = live_contexts[i];
        if (!context || driver.CtxSetCurrent(context) != CUDA_SUCCESS)
            continue;

        int result = (int)driver.StreamQuery(CU_STREAM_LEGACY);
        if (api_is_fault(result))
            return result;
        if (result == RESULT_NOT_READY)
            state = result;
    }
    return state;
}
