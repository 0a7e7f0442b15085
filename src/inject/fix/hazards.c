/* Hazards that last, hazards that are counted, and visible work that is pending. */
#include "inject/fix/hazards.h"

#include <link.h>
#include <stdio.h>

#include "inject/fix/driver.h"
#include "inject/fix/sites.h"

#define AS_WORD(id, word, sentence) word,
static const char *const words[] = {FATES(AS_WORD)};

/* They move GPU memory through networks, disks or other engines, or tell other processes to. */
static const char *const libraries[] = {
    "libmpi",     "libucp.",     "libuct.",    "libnccl",     "libcufile",         "libnvshmem",
    "libfabric.", "libibverbs.", "libgdrapi.", "libnvcuvid.", "libnvidia-encode.", "libnvoptix."};

static atomic_int counts[FATE_COUNT];
static atomic_bool lasting[FATE_COUNT], has_mappings;
static _Atomic enum fate graphs_reason = FATE_REMOVED;

void hazard_from_now_on(enum fate reason)
{
    lasting[reason] = true;
}

void hazard_add(enum fate reason, int count)
{
    counts[reason] += count;
}

void hazard_note_mappings(void)
{
    has_mappings = true;
}

static int check_library(struct dl_phdr_info *info, size_t size, void *closure)
{
    static unsigned long long checked_loads; /* under the loader's lock */
    bool *is_first = closure;
    (void)size;
    if (*is_first && info->dlpi_adds == checked_loads)
        return 1;
    *is_first = false;
    checked_loads = info->dlpi_adds;
    const char *slash = strrchr(info->dlpi_name, '/'), *name = slash ? slash + 1 : info->dlpi_name;
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        if (strncmp(name, libraries[i], strlen(libraries[i])) == 0) {
            snprintf(ledger()->library, sizeof ledger()->library, "%s", name);
            lasting[FATE_LIBRARY] = true;
            return 1;
        }
    }
    return 0;
}

void hazards_check_libraries(void)
{
    if (!lasting[FATE_LIBRARY])
        dl_iterate_phdr(check_library, &(bool){true});
}

static bool holds(enum fate reason, const struct gpu *gpu, int own_pinned)
{
    const struct visible_work *work = &gpu->visible;
    return lasting[reason] || counts[reason] > (reason == FATE_PINNED ? own_pinned : 0) ||
           (reason == FATE_PAGEABLE && gpu->reaches_pageable) ||
           (reason == FATE_PEERS && has_mappings && gpus_are_several()) ||
           (reason == FATE_CAPTURE && gpus_paused) ||
           (reason == work->reason && work->begun != work->waited_for);
}

/* The gravest reason, which is the last. */
enum fate hazards_judge(const struct gpu *gpu, const struct ledger_site *site, int own_pinned)
{
    for (int reason = FATE_COUNT - 1; reason >= FATE_FIRST_KEPT; reason--)
        if (holds(reason, gpu, own_pinned) && RULE(words[reason]))
            return site->vouched && reason <= FATE_LAST_VOUCHABLE ? FATE_VOUCHED : reason;
    return FATE_REMOVED;
}

void graphs_taint(enum fate reason)
{
    graphs_reason = reason;
}

static bool is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return gpus_paused && stream != CU_STREAM_LEGACY &&
           !driver.StreamIsCapturing(stream, &status) && status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUresult submit_visible(struct call *call, CUstream stream, enum fate reason)
{
    if (is_capturing(stream)) {
        graphs_taint(reason);
        return whywait_forward(call);
    }
    CUcontext context = NULL;
    struct gpu *gpu = driver.StreamGetCtx(stream, &context) ? gpu_current() : gpu_of(context);
    if (!gpu)
        return whywait_forward(call);
    if (gpus_are_several()) /* the work could show that it ran before another context's */
        gpus_pay(NULL, call->name);
    struct visible_work *work = &gpu->visible;
    pthread_mutex_lock(&gpu->lock);
    bool is_alone = work->begun++ == work->waited_for || work->stream == stream;
    work->stream = is_alone && stream != CU_STREAM_PER_THREAD ? stream : NULL;
    work->reason = reason;
    pthread_mutex_unlock(&gpu->lock);
    CUresult result = whywait_forward(call);
    pthread_mutex_lock(&gpu->lock);
    work->submitted++;
    pthread_mutex_unlock(&gpu->lock);
    return result;
}

CUresult forward_wait(struct call *call, struct gpu *gpu, CUstream stream)
{
    if (!gpu)
        return whywait_forward(call);
    struct visible_work *work = &gpu->visible;
    pthread_mutex_lock(&gpu->lock);
    /* Work that another thread is submitting right now may slip in behind the wait. */
    bool covers = work->begun == work->submitted && (!stream || stream == work->stream);
    uint64_t covered = covers ? work->begun : 0;
    pthread_mutex_unlock(&gpu->lock);
    CUresult result = whywait_forward(call);
    pthread_mutex_lock(&gpu->lock);
    if (result == CUDA_SUCCESS && covered > work->waited_for)
        work->waited_for = covered;
    pthread_mutex_unlock(&gpu->lock);
    return result;
}

CUresult on_graph_launch(struct call *call)
{
    enum fate reason = graphs_reason;
    if (gpus_are_several()) /* a graph may span contexts */
        gpus_pay(NULL, call->name);
    return reason == FATE_REMOVED ? whywait_forward(call)
                                  : submit_visible(call, call_stream(call, call->word[1]), reason);
}

/* Its work goes on, and a new stream may get its handle. */
CUresult on_stream_destroy(struct call *call)
{
    for (struct gpu *gpu = gpus; gpu < gpus + MAX_GPUS; gpu++) {
        if (!gpu->context)
            continue;
        pthread_mutex_lock(&gpu->lock);
        if (gpu->visible.stream == (CUstream)call->word[0])
            gpu->visible.stream = NULL;
        pthread_mutex_unlock(&gpu->lock);
    }
    return whywait_forward(call);
}
