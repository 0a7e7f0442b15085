/* The driver API's callbacks. This is the recorder's hot path: per launch it takes one stack, two
 * times and two look-ups, and holds no lock. */
#include "inject/record/calls.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "api/api.h"
#include "base/hash.h"
#include "inject/record/arguments.h"
#include "inject/record/clocks.h"
#include "inject/record/contexts.h"
#include "inject/record/ids.h"
#include "inject/record/polls.h"
#include "inject/record/printing.h"
#include "inject/record/stack.h"

/* More than CUDA 13 has, since the CUPTI that we meet may be newer than our headers. */
enum { MAX_CALLBACKS = 2048 };
/* A call that is not known to wait earns its stack by taking this long. */
#define SLOW_NS 50000
enum { REFUSALS_FLUSHED = 16 };

static struct callback {
    const char *name;
    const struct arguments *arguments;
    _Atomic uint32_t name_id;
    enum api_kind kind;
    bool per_thread, has_stream;
    bool waits; /* for its stream or the device, whatever its arguments */
} callbacks[MAX_CALLBACKS];

static bool pinpoints;
static _Atomic int captures; /* under way, during which a wait of ours would break the graph */
static _Atomic bool fault_seen;
static _Atomic uint64_t refusals;

static THREAD_LOCAL struct {
    struct call_record call;
    struct shape_record shape;
    void *function;
    bool is_open, in_init, loop_is_open;
} current;

static bool names_a_stream(enum api_kind kind)
{
    return api_enqueues(kind) || kind == API_SYNC_STREAM || kind == API_QUERY_STREAM ||
           kind == API_POOL_ALLOC || kind == API_POOL_FREE || kind == API_CAPTURE_BEGIN ||
           kind == API_CAPTURE_END;
}

CUptiResult calls_start(CUpti_SubscriberHandle subscriber, bool pinpoint)
{
    pinpoints = pinpoint;
    CUptiResult result = cupti.EnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACKS; id++) {
        struct callback *callback = &callbacks[id];
        const char *name;
        if (cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || !name)
            continue;
        const struct api *api = api_find(name);
        callback->kind = api->kind;
        enum wait_scope scope =
            api_waits_for(api, &(struct api_use){.direction = api->direction}, 0);
        callback->waits = scope != WAIT_NOTHING && scope != WAIT_EVENT;
        if (callback->kind == API_TRIVIAL) {
            cupti.EnableCallback(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
            continue;
        }
        callback->name = name;
        callback->arguments = arguments_find(name);
        callback->per_thread = api_is_per_thread(name);
        /* An Async call that has no row names a stream that we cannot see. */
        callback->has_stream =
            names_a_stream(callback->kind) && (callback->arguments || !strstr(name, "Async"));
    }
    return result;
}

static uint32_t name_id(struct callback *callback)
{
    uint32_t id = atomic_load_explicit(&callback->name_id, memory_order_relaxed);
    if (!id)
        callback->name_id = id = log_name(callback->name);
    return id;
}

/* The name's address stands for the name, which may run to kilobytes. */
static uint32_t shape_id(struct shape_record *shape, const char *name)
{
    bool is_new;
    uint64_t kernel = hash_word((uintptr_t)current.function << 16, (uintptr_t)name);
    uint32_t id = log_id(hash_bytes(kernel, shape, sizeof *shape), &is_new);
    if (is_new) {
        struct shape_record record = *shape;
        record.id = id;
        record.name = log_name(name);
        log_defined(id, log_record(RECORD_SHAPE, 0, &record, sizeof record, NULL, 0));
    }
    return id;
}

static bool is_launch(const struct callback *callback)
{
    return callback->kind == API_LAUNCH || callback->kind == API_GRAPH_LAUNCH;
}

static const char *kernel_name(const struct callback *callback, const CUpti_CallbackData *data)
{
    return callback->kind == API_LAUNCH ? data->symbolName : NULL;
}

static void enter(struct callback *callback, const CUpti_CallbackData *data)
{
    struct call_record call = {.correlation = data->correlationId,
                               .name = name_id(callback),
                               .context = data->context ? data->contextUid : 0};
    if (callback->arguments)
        current.function =
            arguments_read(callback->arguments, data->functionParams, &call, &current.shape);
    if (callback->has_stream && !call.stream)
        call.stream = callback->per_thread ? HANDLE_PER_THREAD : HANDLE_LEGACY;
    if (callback->kind == API_LAUNCH && callback->arguments)
        call.shape = shape_id(&current.shape, data->symbolName);
    if (is_launch(callback) && !captures)
        printing_before_launch(kernel_name(callback, data), call.stream);
    contexts_note(data->context, data->contextUid);
    int64_t loop_start_ns = api_is_query(callback->kind) ? polls_enter() : (polls_end(), 0);
    if (loop_start_ns)
        call.stack = current.call.stack;
    else if (callback->kind != API_OTHER)
        call.stack = stack_here();
    clocks_end_gap(!loop_start_ns);
    call.start_ns = now_ns();
    current.call = call;
    /* A polling loop is one open call, from its first query on. */
    call.start_ns = loop_start_ns ? loop_start_ns : call.start_ns;
    if (!loop_start_ns || !current.loop_is_open)
        log_open_call(&call);
    current.loop_is_open = loop_start_ns;
}

static uint32_t kernel_attribute(CUfunction_attribute attribute)
{
    int value = 0;
    CUdevice device;
    if (driver.FuncGetAttribute &&
        driver.FuncGetAttribute(&value, attribute, current.function) == CUDA_SUCCESS)
        return (uint32_t)value;
    /* Since CUDA 12 a launch also takes a CUkernel, which has functions of its own. */
    if (driver.KernelGetAttribute && driver.CtxGetDevice(&device) == CUDA_SUCCESS)
        driver.KernelGetAttribute(&value, attribute, current.function, device);
    return (uint32_t)value;
}

static void add_limits_of_refused_kernel(const char *name)
{
    struct shape_record *shape = &current.shape;
    uint32_t static_bytes = kernel_attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    shape->registers = kernel_attribute(CU_FUNC_ATTRIBUTE_NUM_REGS);
    shape->max_threads = kernel_attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    shape->shared_bytes += static_bytes;
    shape->max_shared_bytes =
        static_bytes + kernel_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    current.call.shape = shape_id(shape, name);
}

/* Returns the record's flags. */
static unsigned after_launch(const struct callback *callback, const CUpti_CallbackData *data)
{
    struct call_record *call = &current.call;
    bool broke_limit =
        call->result == RESULT_INVALID_VALUE || call->result == RESULT_OUT_OF_RESOURCES;
    if (broke_limit && call->shape && data->symbolName && current.function)
        add_limits_of_refused_kernel(data->symbolName);
    if (captures)
        printing_after_capture(kernel_name(callback, data));
    else if (!call->result)
        printing_after_launch(kernel_name(callback, data), call->stream);
    if (!pinpoints || call->result || captures || !callback->has_stream)
        return 0;
    CUresult outcome = driver.StreamSynchronize((CUstream)call->stream);
    call->result = api_is_fault((int)outcome) ? outcome : CUDA_SUCCESS;
    call->end_ns = now_ns();
    printing_after_wait(call->stream);
    return CALL_RECORD_PINPOINTED;
}

static void write_call(unsigned flags)
{
    struct call_record *call = &current.call;
    bool has_tail = call->object || call->bytes || call->flags;
    log_record(RECORD_CALL, flags, call,
               has_tail ? sizeof *call : offsetof(struct call_record, object), NULL, 0);
    current.loop_is_open &= call->result == CUDA_ERROR_NOT_READY;
    if (!current.loop_is_open)
        log_open_call(NULL);
    /* Programs answer errors with abort(), which would take the evidence along. */
    if (api_is_fault((int)call->result)
            ? !atomic_exchange(&fault_seen, true)
            : call->result && call->shape && refusals++ < REFUSALS_FLUSHED)
        log_flush();
}

/* A refusal, as on a stream that is not capturing, leaves every capture as it was. */
static bool ends_capture(uint32_t result)
{
    return result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
           result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

static void leave(const struct callback *callback, const CUpti_CallbackData *data)
{
    struct call_record *call = &current.call;
    call->end_ns = now_ns();
    call->result = data->functionReturnValue ? *(CUresult *)data->functionReturnValue : 0;
    if (api_is_query(callback->kind) && !polls_leave(call))
        return;
    unsigned flags = 0;
    if (is_launch(callback))
        flags = after_launch(callback, data);
    else if (callback->arguments && !call->result)
        arguments_read_results(callback->arguments, data->functionParams, call);
    if (callback->waits && !call->result && (callback->kind != API_FREE || call->object))
        printing_after_wait(call->stream);
    if (callback->kind == API_CAPTURE_BEGIN && !call->result)
        captures++;
    if (callback->kind == API_CAPTURE_END && captures && ends_capture(call->result))
        captures--;
    if (!call->stack && (call->result || call->end_ns - call->start_ns > SLOW_NS))
        call->stack = stack_here();
    write_call(flags);
}

/* Only the outermost call is the program's: the driver's calls to itself, and ours, lie inside. */
void calls_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    if (id >= MAX_CALLBACKS || !callbacks[id].name)
        return;
    calls_leave_init();
    if (data->callbackSite == CUPTI_API_ENTER) {
        *data->correlationData = (uintptr_t)&current;
        if (guest_depth++ == 0 && (current.is_open = log_is_open()))
            enter(&callbacks[id], data);
    } else if (guest_depth && *data->correlationData == (uintptr_t)&current) {
        if (guest_depth == 1 && current.is_open)
            leave(&callbacks[id], data);
        guest_depth--;
    }
}

void calls_enter_init(int64_t start_ns)
{
    clocks_end_gap(true);
    current.call = (struct call_record){
        .start_ns = start_ns, .name = log_name("cuInit"), .stack = stack_here()};
    current.in_init = true;
    log_open_call(&current.call);
}

void calls_leave_init(void)
{
    if (!current.in_init)
        return;
    current.in_init = false;
    current.call.end_ns = now_ns();
    write_call(0);
}
