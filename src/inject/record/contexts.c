/* Describes each context's device once, and keeps the live contexts for the look at exit. */
#include "inject/record/contexts.h"

#include <stdatomic.h>

#include "api/api.h"
#include "base/hash.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"

static _Atomic(CUcontext) live[64];

static uint32_t attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    driver.DeviceGetAttribute(&value, which, device);
    return (uint32_t)value;
}

static void describe(uint32_t id, CUdevice device)
{
    char name[256] = "";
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

static void replace(CUcontext old, CUcontext new)
{
    for (size_t i = 0; i < COUNT_OF(live); i++) {
        CUcontext expected = old;
        if (atomic_compare_exchange_strong(&live[i], &expected, new))
            return;
    }
}

void contexts_note(CUcontext context, uint32_t id)
{
    static THREAD_LOCAL uint32_t last;
    CUdevice device;
    if (!context || id == last || driver.CtxGetDevice(&device) != CUDA_SUCCESS)
        return;
    last = id;
    bool is_new;
    log_id(hash_word((uint64_t)RECORD_CONTEXT << 32, id), &is_new);
    if (is_new) {
        describe(id, device);
        replace(NULL, context);
    }
}

void contexts_forget(CUcontext context)
{
    replace(context, NULL);
}

int contexts_state(void)
{
    int state = 0;
    for (size_t i = 0; i < COUNT_OF(live); i++) {
        CUcontext context = live[i];
        if (!context || driver.CtxSetCurrent(context) != CUDA_SUCCESS)
            continue;
        int result = (int)driver.StreamQuery(CU_STREAM_LEGACY);
        if (api_is_fault(result))
            return result;
        state = result == RESULT_NOT_READY ? result : state;
    }
    return state;
}
