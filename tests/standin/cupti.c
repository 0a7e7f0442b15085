/* A stand-in for CUPTI: callbacks, and activity records for kernels, copies and memsets.
 *
 * It keeps the real one's awkward habits. A plain flush hands over only batches whose records are
 * all complete; a forced one hands over running work with no times, and never again; and after a
 * fault every kernel record that is still here has no times. Records leave only in a flush. Those
 * before unfinished work go into a buffer that it keeps. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

enum { BATCH_RECORDS = 256, MAX_IDS = 2048 };

struct record {
    struct record *next;
    union activity activity;
    bool finished, handed_over;
};

static const char *const call_names[MAX_IDS] = {
#define CALL(name) [CUPTI_DRIVER_TRACE_CBID_##name] = #name,
#include "calls.inc"
};

/* Those of runtime.c. */
static const char *const runtime_call_names[MAX_IDS] = {
    [CUPTI_RUNTIME_TRACE_CBID_cudaSetDevice_v3020] = "cudaSetDevice_v3020",
    [CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020] = "cudaMalloc_v3020",
    [CUPTI_RUNTIME_TRACE_CBID_cudaPeekAtLastError_v3020] = "cudaPeekAtLastError_v3020",
};

static _Atomic(CUpti_CallbackFunc) subscriber;
static void *subscriber_data;
static bool is_shared;
static atomic_bool wanted[CUPTI_CB_DOMAIN_SIZE][MAX_IDS], recorded[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct record *first, **last = &first;
static bool any_fault;
static atomic_size_t dropped;

static void callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    CUpti_CallbackFunc function = subscriber;
    if (function && wanted[domain][id])
        function(subscriber_data, domain, id, data);

    /* CUPTI 13.0 crashes if it is to trace a whole graph that it was not tracing at its making. */
    static atomic_bool has_untraced_graph;
    bool is_entry = domain == CUPTI_CB_DOMAIN_DRIVER_API &&
                    ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER;

    if (is_entry && id == CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags)
        has_untraced_graph |= !recorded[CUPTI_ACTIVITY_KIND_GRAPH_TRACE];
    if (is_entry && id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch && has_untraced_graph &&
        recorded[CUPTI_ACTIVITY_KIND_GRAPH_TRACE])
        abort();
}

static void *submitted(const union activity *activity)
{
    struct record *record = recorded[activity->kind] ? calloc(1, sizeof *record) : NULL;
    if (!record)
        return NULL;
    record->activity = *activity;

    pthread_mutex_lock(&lock);
    *last = record;
    last = &record->next;
    pthread_mutex_unlock(&lock);
    return record;
}

static void set_times(union activity *activity, uint64_t start_ns, uint64_t end_ns)
{
    if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        activity->copy.start = start_ns;
        activity->copy.end = end_ns;
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        activity->peer_copy.start = start_ns;
        activity->peer_copy.end = end_ns;
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        activity->set.start = start_ns;
        activity->set.end = end_ns;
    } else {
        activity->kernel.start = start_ns;
        activity->kernel.end = end_ns;
    }
}

static void finished(void *opened, uint64_t start_ns, uint64_t end_ns, bool faulted)
{
    struct record *record = opened;

    pthread_mutex_lock(&lock);
    any_fault |= faulted;
    record->finished = true;
    if (!faulted)
        set_times(&record->activity, start_ns, end_ns);
    if (record->handed_over)
        free(record);
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void attach(void)
{
    static const struct tool tool = {
        .callback = callback, .submitted = submitted, .finished = finished};
    standin_attach(&tool);
}

/* Needs the lock. */
static bool first_batch_is_complete(void)
{
    const struct record *record = first;

    for (size_t i = 0; i < BATCH_RECORDS && record; i++) {
        if (!record->finished)
            return false;
        record = record->next;
    }
    return true;
}

/* Needs the lock. A record is freed once it is both finished and handed over. */
static union activity take_first(void)
{
    struct record *record = first;
    first = record->next;
    if (!first)
        last = &first;

    union activity activity = record->activity;
    if (any_fault && activity.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        set_times(&activity, 0, 0);

    record->handed_over = true;
    if (record->finished)
        free(record);
    return activity;
}

static size_t take_batch(union activity *batch, bool forced)
{
    size_t count = 0;

    pthread_mutex_lock(&lock);
    if (forced || first_batch_is_complete())
        while (first && count < BATCH_RECORDS)
            batch[count++] = take_first();
    pthread_mutex_unlock(&lock);

    return count;
}

static void hand_over(const union activity *batch, size_t count)
{
    while (count) {
        uint8_t *buffer = NULL;
        size_t bytes = 0;
        size_t max_records = 0;
        request_buffer(&buffer, &bytes, &max_records);

        size_t fit = bytes / sizeof *batch;
        if (fit > count)
            fit = count;
        if (!buffer || !fit) {
            dropped += count;
            return;
        }

        memcpy(buffer, batch, fit * sizeof *batch);
        complete_buffer(NULL, 0, buffer, bytes, fit * sizeof *batch);
        batch += fit;
        count -= fit;
    }
}

/* The buffer that is shared with unfinished work. */
static struct {
    uint8_t *data;
    size_t bytes, used_bytes;
} kept;

static void keep_finished_records(void)
{
    size_t max_records = 0;

    pthread_mutex_lock(&lock);
    if (first && !kept.data)
        request_buffer(&kept.data, &kept.bytes, &max_records);

    while (first && first->finished && kept.used_bytes + sizeof first->activity <= kept.bytes) {
        union activity activity = take_first();
        memcpy(kept.data + kept.used_bytes, &activity, sizeof activity);
        kept.used_bytes += sizeof activity;
    }
    pthread_mutex_unlock(&lock);
}

static void hand_over_kept(bool forced)
{
    pthread_mutex_lock(&lock);
    __typeof__(kept) taken = {0};
    if (forced || first_batch_is_complete()) {
        taken = kept;
        memset(&kept, 0, sizeof kept);
    }
    pthread_mutex_unlock(&lock);

    if (taken.data)
        complete_buffer(NULL, 0, taken.data, taken.bytes, taken.used_bytes);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    if (!request_buffer)
        return CUPTI_ERROR_INVALID_OPERATION;
    hand_over_kept(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);

    union activity batch[BATCH_RECORDS];
    size_t count;
    do {
        count = take_batch(batch, flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        hand_over(batch, count);
    } while (count);

    keep_finished_records();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    size_t at = *record ? (uint8_t *)*record - buffer + sizeof(union activity) : 0;
    if (at >= validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;

    if (((CUpti_Activity *)(buffer + at))->kind == CUPTI_ACTIVITY_KIND_INVALID)
        return CUPTI_ERROR_INVALID_KIND;

    *record = (CUpti_Activity *)(buffer + at);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *count)
{
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    request_buffer = funcBufferRequested;
    complete_buffer = funcBufferCompleted;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    if (kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_INVALID_KIND;

    recorded[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_INVALID_KIND;

    if (is_shared)
        return CUPTI_ERROR_NOT_SUPPORTED;
    const char *refusal = getenv("STANDIN_ENABLE_REFUSAL");
    if (refusal)
        return (CUptiResult)strtol(refusal, NULL, 10);

    recorded[kind] = true;
    return CUPTI_SUCCESS;
}

/* For a program that wants to act while the recorder only counts its launches. */
bool standin_times_kernels(void);

bool standin_times_kernels(void)
{
    return recorded[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
}

/* For tests. */
bool standin_calls_back_for_launches(void);

bool standin_calls_back_for_launches(void)
{
    return wanted[CUPTI_CB_DOMAIN_DRIVER_API][CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel];
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    return valueSize && value ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function, void *data)
{
    const char *refusal = getenv("STANDIN_SUBSCRIBE_REFUSAL");
    if (refusal)
        return (CUptiResult)strtol(refusal, NULL, 10);
    if (subscriber || getenv("STANDIN_SUBSCRIBED"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;

    subscriber_data = data;
    subscriber = function;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    if (!handle || domain >= CUPTI_CB_DOMAIN_SIZE || cbid >= MAX_IDS)
        return CUPTI_ERROR_INVALID_PARAMETER;

    wanted[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle handle,
                              CUpti_CallbackDomain domain)
{
    CUptiResult result = CUPTI_SUCCESS;
    for (CUpti_CallbackId id = 0; id < MAX_IDS && !result; id++)
        result = cuptiEnableCallback(enable, handle, domain, id);
    return result;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    if (!handle)
        return CUPTI_ERROR_INVALID_PARAMETER;

    subscriber = NULL;
    is_shared = false;
    for (int domain = 0; domain < CUPTI_CB_DOMAIN_SIZE; domain++)
        cuptiEnableDomain(0, handle, domain);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    bool is_runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    const char *const *names = is_runtime ? runtime_call_names : call_names;

    if (cbid >= MAX_IDS || !names[cbid])
        return CUPTI_ERROR_INVALID_PARAMETER;

    *name = names[cbid];
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    if (result == CUPTI_SUCCESS)
        *str = "CUPTI_SUCCESS";
    else if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        *str = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
    else
        *str = "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    *timestamp = standin_now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    if (!context)
        return CUPTI_ERROR_INVALID_CONTEXT;

    *deviceId = standin_device_of(context);
    return CUPTI_SUCCESS;
}

/* CUPTI 13.2's functions for one of several subscribers. The other one wants nothing. */

static void (*shared_request)(uint8_t **, size_t *, size_t *, void *);
static void (*shared_complete)(uint8_t *, size_t, size_t, void *);

static CUptiResult subscribe_shared(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function,
                                    void *data, const uint8_t *options)
{
    enum { ALLOWS_OTHERS_AT = 32 };
    const char *other = getenv("STANDIN_SUBSCRIBED");

    if (!options || !options[ALLOWS_OTHERS_AT])
        return cuptiSubscribe(handle, function, data);
    if (other && strcmp(other, "sharing") != 0)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (subscriber)
        return is_shared ? CUPTI_SUCCESS : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;

    is_shared = true;
    subscriber_data = data;
    subscriber = function;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return CUPTI_SUCCESS;
}

static CUptiResult enable_shared(CUpti_SubscriberHandle handle, CUpti_ActivityKind kind, bool on)
{
    if (!handle || kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_INVALID_PARAMETER;

    recorded[kind] = on;
    return CUPTI_SUCCESS;
}

static void request_shared(uint8_t **buffer, size_t *bytes, size_t *max_records)
{
    shared_request(buffer, bytes, max_records, NULL);
}

static void complete_shared(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                            size_t used_bytes)
{
    shared_complete(buffer, bytes, used_bytes, NULL);
}

/* Named by the assembler, since some headers declare these and others do not. */
#define V2(name, parameters)                                       \
    CUptiResult v2_##name parameters __asm__("cupti" #name "_v2"); \
    CUptiResult v2_##name parameters

V2(Subscribe,
   (CUpti_SubscriberHandle * handle, CUpti_CallbackFunc function, void *data, void *options))
{
    return subscribe_shared(handle, function, data, options);
}

V2(ActivityEnable, (CUpti_SubscriberHandle handle, CUpti_ActivityKind kind, void *config))
{
    return enable_shared(handle, kind, true);
}

V2(ActivityDisable, (CUpti_SubscriberHandle handle, CUpti_ActivityKind kind, void *config))
{
    return enable_shared(handle, kind, false);
}

V2(ActivityRegisterCallbacks, (CUpti_SubscriberHandle handle, __typeof__(shared_request) request,
                               __typeof__(shared_complete) complete))
{
    shared_request = request;
    shared_complete = complete;
    return cuptiActivityRegisterCallbacks(request_shared, complete_shared);
}

V2(ActivityGetNextRecord,
   (CUpti_SubscriberHandle handle, uint8_t *buffer, size_t bytes, CUpti_Activity **record))
{
    return cuptiActivityGetNextRecord(buffer, bytes, record);
}

V2(ActivityGetNumDroppedRecords,
   (CUpti_SubscriberHandle handle, CUcontext context, uint32_t stream, size_t *count))
{
    return cuptiActivityGetNumDroppedRecords(context, stream, count);
}

V2(GetTimestamp, (CUpti_SubscriberHandle handle, uint64_t *timestamp))
{
    return cuptiGetTimestamp(timestamp);
}
