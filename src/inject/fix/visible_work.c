/* Visible work counts as pending from before the call that submits it until after a wait that is
 * sure to cover it. Every doubt leaves it pending. */
#include "inject/fix/visible_work.h"

#include "inject/common/driver.h"
#include "inject/fix/cache.h"
#include "inject/fix/contexts.h"
#include "inject/fix/fences.h"
#include "inject/fix/forward.h"
#include "inject/fix/later_work.h"
#include "inject/fix/queue.h"
#include "inject/fix/settings.h"

static _Atomic enum keep_reason reason_of_graphs = KEEP_NONE;

void graphs_note_visible(enum keep_reason reason)
{
    reason_of_graphs = reason;
}

bool graphs_have_visible_work(void)
{
    return reason_of_graphs != KEEP_NONE;
}

static bool is_capturing(CUstream stream)
{
    unsigned status = CU_STREAM_CAPTURE_STATUS_NONE;
    driver.StreamIsCapturing(stream, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static struct gpu *gpu_of_stream(CUstream stream)
{
    CUcontext context = NULL;
    if (driver.StreamGetCtx(stream, &context) != CUDA_SUCCESS)
        return gpu_current();
    return gpu_of(context);
}

/* The legacy stream is never captured, and asking about it would spoil another's capture. */
static bool is_captured(CUstream stream)
{
    return gpus_paused && stream != CU_STREAM_LEGACY && is_capturing(stream);
}

static void note_begun(struct gpu *gpu, struct visible_work *work, CUstream stream,
                       enum keep_reason reason)
{
    pthread_mutex_lock(&gpu->lock);
    /* The per-thread handle means another stream to each thread, so it cannot be compared. */
    bool is_only_stream = !is_pending(work) || work->stream == stream;
    if (is_only_stream && stream != CU_STREAM_PER_THREAD)
        work->stream = stream;
    else
        work->stream = NULL;

    work->reason = reason;
    work->begun++;
    pthread_mutex_unlock(&gpu->lock);
}

static void note_submitted(struct gpu *gpu, struct visible_work *work)
{
    pthread_mutex_lock(&gpu->lock);
    work->submitted++;
    pthread_mutex_unlock(&gpu->lock);
}

void note_queued_visible(CUstream stream, enum keep_reason reason)
{
    struct gpu *gpu = gpu_current();
    if (!gpu)
        return;

    note_begun(gpu, &gpu->visible, stream, reason);
    note_submitted(gpu, &gpu->visible);
}

CUresult submit_visible(struct call *call, CUstream stream, enum keep_reason reason)
{
    if (is_captured(stream)) {
        graphs_note_visible(reason);
        return whywait_forward(call);
    }

    struct gpu *gpu = gpu_of_stream(stream);
    if (!gpu)
        return whywait_forward(call);

    /* The work could show that it ran before another context's. */
    if (gpus_are_several())
        finish_all_deferred(call->name);

    note_begun(gpu, &gpu->visible, stream, reason);
    CUresult result = whywait_forward(call);
    note_submitted(gpu, &gpu->visible);
    return result;
}

struct gpu *host_copy_begin(CUstream stream)
{
    if (is_captured(stream)) {
        graphs_note_visible(KEEP_HOST_WORK);
        return NULL;
    }

    struct gpu *gpu = gpu_of_stream(stream);
    if (gpu)
        note_begun(gpu, &gpu->host_copies, stream, KEEP_NONE);
    return gpu;
}

void host_copy_end(struct gpu *gpu)
{
    note_submitted(gpu, &gpu->host_copies);
}

/* Needs the lock. The value of `begun` up to which a wait that starts now covers the work, or 0. */
static uint64_t covered_by_wait(const struct visible_work *work, CUstream stream)
{
    /* Work that another thread is submitting right now may slip in behind the wait. */
    bool is_all_submitted = work->begun == work->submitted && queue_is_empty();
    if (is_all_submitted && (!stream || stream == work->stream))
        return work->begun;
    return 0;
}

struct covered wait_begin(struct gpu *gpu, CUstream stream)
{
    pthread_mutex_lock(&gpu->lock);
    struct covered covered = {
        .visible = covered_by_wait(&gpu->visible, stream),
        .host_copies = covered_by_wait(&gpu->host_copies, stream),
    };
    pthread_mutex_unlock(&gpu->lock);

    return covered;
}

void wait_end(struct gpu *gpu, struct covered covered)
{
    pthread_mutex_lock(&gpu->lock);
    if (covered.visible > gpu->visible.waited_for)
        gpu->visible.waited_for = covered.visible;
    if (covered.host_copies > gpu->host_copies.waited_for)
        gpu->host_copies.waited_for = covered.host_copies;
    pthread_mutex_unlock(&gpu->lock);
}

CUresult forward_wait(struct call *call, struct gpu *gpu, CUstream stream)
{
    if (!gpu || !gpu_has_visible_work(gpu))
        return whywait_forward(call);

    struct covered covered = wait_begin(gpu, stream);
    CUresult result = whywait_forward(call);
    if (result == CUDA_SUCCESS)
        wait_end(gpu, covered);
    return result;
}

CUresult on_host_work(struct call *call)
{
    return submit_visible(call, call_stream(call), KEEP_HOST_WORK);
}

CUresult on_stream_create(struct call *call)
{
    CUresult result = whywait_forward(call);
    bool is_listed = settings.is_under_tool && call_int(call, ARG_FLAGS) & CU_STREAM_NON_BLOCKING;
    struct gpu *gpu = result == CUDA_SUCCESS && is_listed ? gpu_current() : NULL;
    if (!gpu)
        return result;

    pthread_mutex_lock(&gpu->lock);
    bool follows = fences_precede(gpu, *(CUstream *)call_pointer(call, ARG_NEW_STREAM));
    pthread_mutex_unlock(&gpu->lock);

    if (!follows)
        finish_deferred(gpu, call->name);
    return CUDA_SUCCESS;
}

/* The stream's work goes on, and a new stream may get its handle. */
CUresult on_stream_destroy(struct call *call)
{
    CUstream stream = call_pointer(call, ARG_HANDLE);

    for (struct gpu *gpu = gpus; gpu < gpus + gpus_used; gpu++) {
        if (!gpu->context)
            continue;

        pthread_mutex_lock(&gpu->lock);
        later_work_remove_stream(gpu, stream);
        if (gpu->visible.stream == stream)
            gpu->visible.stream = NULL;
        if (gpu->host_copies.stream == stream)
            gpu->host_copies.stream = NULL;
        pthread_mutex_unlock(&gpu->lock);
    }
    return whywait_forward(call);
}

/* Its newer form names a context, which is surely the current one only if there is no other. */
CUresult on_sync_context(struct call *call)
{
    struct gpu *gpu = gpu_in_use();
    CUresult result = forward_wait(call, gpus_are_several() ? NULL : gpu, NULL);
    return finish_deferred_after(gpu, call, result);
}

CUresult on_sync_stream(struct call *call)
{
    struct gpu *gpu = gpu_in_use();
    CUresult result = forward_wait(call, gpu, call_stream(call));
    return finish_deferred_after(gpu, call, result);
}

CUresult on_sync_event(struct call *call)
{
    CUresult result = whywait_forward(call);
    return finish_deferred_after(gpu_current(), call, result);
}

CUresult on_capture_begin(struct call *call)
{
    /* The cache cannot be given back until the capture ends, so this is the last chance. */
    struct gpu *gpu = gpu_current();
    finish_all_deferred(call->name);
    if (gpu)
        cache_release_if_idle(gpu);

    gpus_paused++;
    CUresult result = finish_and_forward(call);
    if (result != CUDA_SUCCESS)
        gpus_paused--;
    return result;
}

/* Some errors end the capture and some do not, so the stream is asked. */
CUresult on_capture_end(struct call *call)
{
    CUstream stream = call_stream(call);
    bool was_capturing = is_capturing(stream);

    CUresult result = whywait_forward(call);
    if (was_capturing && !is_capturing(stream) && gpus_paused > 0)
        gpus_paused--;
    return result;
}

CUresult on_graph_edit(struct call *call)
{
    graphs_note_visible(KEEP_UNREAD_CODE);
    return whywait_forward(call);
}

CUresult on_graph_launch(struct call *call)
{
    enum keep_reason reason = reason_of_graphs;

    /* A graph may span contexts. */
    if (gpus_are_several())
        finish_all_deferred(call->name);

    if (reason == KEEP_NONE)
        return whywait_forward(call);
    return submit_visible(call, call_stream(call), reason);
}
