/* Streams that block follow the legacy stream by themselves, so only the others are listed. */
#include "inject/fix/later_work.h"

#include "inject/common/driver.h"
#include "inject/fix/settings.h"

/* A wait in the legacy stream also puts later work behind all earlier work in streams that block,
 * which must not be more than the event covers. */
bool order_later_work(struct gpu *gpu, CUevent event, bool covers_blocking)
{
    const struct nonblocking_streams *streams = &gpu->nonblocking;

    if (!settings.is_under_tool || !covers_blocking || streams->is_incomplete)
        return driver.CtxWaitEvent(gpu->context, event) == CUDA_SUCCESS;

    for (unsigned i = 0; i < streams->count && rule_is_on("each-stream"); i++)
        if (driver.StreamWaitEvent(streams->at[i], event, 0) != CUDA_SUCCESS)
            return false;
    return driver.StreamWaitEvent(CU_STREAM_LEGACY, event, 0) == CUDA_SUCCESS;
}

void later_work_add_stream(struct gpu *gpu, CUstream stream)
{
    struct nonblocking_streams *streams = &gpu->nonblocking;

    if (streams->count < MAX_LISTED_STREAMS)
        streams->at[streams->count++] = stream;
    else
        streams->is_incomplete = true;
}

void later_work_remove_stream(struct gpu *gpu, CUstream stream)
{
    struct nonblocking_streams *streams = &gpu->nonblocking;

    for (unsigned i = 0; i < streams->count; i++)
        if (streams->at[i] == stream)
            streams->at[i] = streams->at[--streams->count];
}
