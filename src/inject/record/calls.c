/* The driver API's callbacks. This is the recorder's hot path: for a launch it takes one stack, two
 * times and two look-ups, and holds no lock. */
#include "inject/record/calls.h"

#include <stdatomic.h>

#include "api/api.h"
#include "inject/common/guest.h"
#include "inject/record/arguments.h"
#include "inject/record/clock_reads.h"
#include "inject/record/contexts.h"
#include "inject/record/counting.h"
#include "inject/record/error_reads.h"
#include "inject/record/functions.h"
#include "inject/record/graphs.h"
#include "inject/record/hot_path.h"
#include "inject/record/ids.h"
#include "inject/record/lasting.h"
#include "inject/record/log.h"
#include "inject/record/memory.h"
#include "inject/record/now.h"
#include "inject/record/own_cost.h"
#include "inject/record/pause.h"
#include "inject/record/polls.h"
#include "inject/record/printing.h"
#include "inject/record/queued_calls.h"
#include "inject/record/repeats.h"
#include "inject/record/ring.h"
#include "inject/record/sampler.h"
#include "inject/record/shapes.h"
#include "inject/record/stack.h"
#include "inject/record/stalls.h"
#include "inject/record/whole_graphs.h"
#include "inject/record/writer.h"

/* A call of no known kind gets a stack only if it fails or takes longer: most of them return within
 * microseconds, and are never reported. */
#define SLOW_CALL_NS (50 * US)

/* A flush takes far longer than a launch, and a tuner may have thousands refused on purpose. */
enum { MAX_FLUSHED_REFUSALS = 16 };

static bool pinpoints;
static _Atomic int beginning_captures;
static _Atomic int open_captures; /* during a capture, a wait of ours would break the graph */

/* The program's call that this thread is in. */
static THREAD_LOCAL struct {
    struct call_record call;
    struct launch launch;
    struct launch_memo spare_memo; /* for the launches that have no statement */
    bool is_recorded;
    int64_t repeat_start_ns; /* unless it is 0, the call is a repeat, and `call` is not filled in */
    const struct function *function; /* NULL between calls */
    bool is_init;
    bool is_in_polling_loop; /* the writer has been shown the whole loop as one open call */
} current;

CUptiResult calls_start(CUpti_SubscriberHandle subscriber, bool pinpoint)
{
    pinpoints = pinpoint;
    memory_start();
    graphs_start(driver_library());
    return functions_start(subscriber);
}

bool calls_are_captured(void)
{
    return beginning_captures > 0 || open_captures > 0;
}

static struct launched graph_launched_by(const CUpti_CallbackData *data)
{
    return (struct launched){.graph = graph_of_call(data->functionParams)};
}

static void read_arguments(const struct function *function, const CUpti_CallbackData *data)
{
    struct call_record *call = &current.call;

    if (function->arguments)
        current.launch.function =
            arguments_read(function->arguments, data->functionParams, call, &current.launch.shape);

    if (function->has_stream && !call->stream)
        call->stream = function->is_per_thread ? HANDLE_PER_THREAD : HANDLE_LEGACY;
}

/* A polling loop has the stack of its first queries, and is one open call from the first one on. */
static void enter_polling_loop(int64_t loop_start_ns, uint32_t loop_stack)
{
    clock_reads_ignore_gap();
    current.call.stack = loop_stack;
    current.call.start_ns = now_ns();

    if (!current.is_in_polling_loop) {
        struct call_record loop = current.call;
        loop.start_ns = loop_start_ns;
        log_open_call(&loop);
        current.is_in_polling_loop = true;
    }
}

static void begin_record(struct function *function, const CUpti_CallbackData *data)
{
    struct call_record *call = &current.call;

    if (!call_origin) {
        own_cost_enter();
        sampler_note_call();
    }

    *call = (struct call_record){.correlation = data->correlationId,
                                 .name = function_name_id(function)};
    if (data->context)
        call->context = data->contextUid;
    read_arguments(function, data);
    contexts_note(data->context, data->contextUid);
}

/* The times of a call that --fix has queued say nothing of when its work could start. */
static APART void take_queued_stack(void)
{
    counting_forbid();
    current.call.stack = stack_of_queued_call();
}

/* The clock is read last, so that our work does not count as the call's. */
static void start_call(void)
{
    clock_reads_end_gap();

    current.call.start_ns = now_ns();
    log_open_call(&current.call);
    current.is_in_polling_loop = false;
}

static void enter_kernel_launch(struct function *function, const CUpti_CallbackData *data)
{
    struct call_record *call = &current.call;
    struct launch_memo *memo = NULL;

    begin_record(function, data);
    if (open_captures == 0)
        printing_before_launch((struct launched){.kernel = data->symbolName}, call->stream);
    polls_end();

    if (call_origin)
        take_queued_stack();
    else
        memo = counting_enter_launch(call, (uintptr_t)current.launch.function, data->symbolName);

    current.launch.memo = memo ? memo : &current.spare_memo;
    if (function->arguments)
        call->shape = shape_of_launch(&current.launch, data->symbolName);

    start_call();
    if (!calls_are_captured())
        counting_switch(call);
}

/* What must be done before certain calls reach the driver. */
static void prepare_for(const struct function *function, const CUpti_CallbackData *data)
{
    if (function->kind == API_GRAPH_LAUNCH && open_captures == 0)
        printing_before_launch(graph_launched_by(data), current.call.stream);
    if (function->always_waits && api_may_hold_lock(function->kind) && !printing_is_pending() &&
        !recorder_is_paused())
        stalls_before_locking_wait();

    /* A call of CUPTI's during a capture might break it. */
    if (function->kind == API_COPY || function->kind == API_MEMSET ||
        function->kind == API_CAPTURE_BEGIN)
        counting_enter_copy();
    if (function->kind == API_CAPTURE_BEGIN || function->graph_use == GRAPH_USE_INSTANTIATE)
        whole_graphs_expect();
    if (function->kind == API_CAPTURE_BEGIN) {
        beginning_captures++;
        pause_wait_for_switch();
    }
}

static APART void enter_other_call(struct function *function, const CUpti_CallbackData *data)
{
    struct call_record *call = &current.call;
    uint32_t previous_stack = call->stack;

    begin_record(function, data);
    prepare_for(function, data);

    if (function->is_query) {
        int64_t loop_start_ns = polls_enter(now_ns());
        if (loop_start_ns) {
            enter_polling_loop(loop_start_ns, previous_stack);
            return;
        }
    } else {
        polls_end();
    }

    if (call_origin)
        take_queued_stack();
    else if (function->kind == API_GRAPH_LAUNCH)
        counting_enter_launch(call, graph_of_call(data->functionParams), NULL);
    else if (function->kind != API_OTHER)
        call->stack = stack_of_call((uintptr_t)function);

    start_call();
    if (function->kind == API_GRAPH_LAUNCH && !calls_are_captured())
        counting_switch(call);
}

/* Waits for the launch, so that a fault of its work becomes its own result. */
static RARE void pinpoint_launch(struct call_record *call)
{
    CUresult result = driver.StreamSynchronize((CUstream)call->stream);
    if (api_is_fault((int)result))
        call->result = result;

    call->end_ns = now_ns();
    printing_after_wait(call->stream);
}

/* For a kernel or a graph. Returns whether it has pinpointed the launch. */
static bool after_launch(const struct function *function, struct launched what)
{
    struct call_record *call = &current.call;

    if (open_captures > 0) {
        printing_after_capture(what.kernel);
        return false;
    }
    if (call->result != CUDA_SUCCESS)
        return false;
    printing_after_launch(what, call->stream);

    if (!pinpoints || !function->has_stream)
        return false;
    pinpoint_launch(call);
    return true;
}

static RARE void describe_failed_launch(const char *kernel, bool was_counted)
{
    struct call_record *call = &current.call;

    bool broke_limit =
        call->result == RESULT_INVALID_VALUE || call->result == RESULT_OUT_OF_RESOURCES;
    if (broke_limit && call->shape && kernel && current.launch.function)
        call->shape = shape_of_refused_launch(&current.launch, kernel);

    /* Its stack may have been a prediction. */
    if (was_counted)
        call->stack = stack_here();
}

static bool has_waited(const struct function *function, const struct call_record *call)
{
    bool frees_nothing = function->kind == API_FREE && !call->object;

    return function->always_waits && call->result == CUDA_SUCCESS && !frees_nothing;
}

static void after_wait(const struct call_record *call)
{
    printing_after_wait(call->stream);

    if (!printing_is_pending())
        stalls_after_wait();
}

/* Any other refusal, as on a stream that is not capturing, leaves every capture as it was. */
static bool ends_capture(uint32_t result)
{
    return result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
           result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

static void count_captures(enum api_kind kind, uint32_t result)
{
    if (kind == API_CAPTURE_BEGIN && result == CUDA_SUCCESS)
        open_captures++;
    else if (kind == API_CAPTURE_END && open_captures > 0 && ends_capture(result))
        open_captures--;

    if (kind == API_CAPTURE_BEGIN)
        beginning_captures--;
}

/* Programs answer errors with abort(), which would take the evidence along. So the first fault and
 * the first refused launches go to the file at once. */
static RARE void flush_if_evidence(const struct call_record *call)
{
    static _Atomic bool has_seen_fault;
    static _Atomic uint64_t refusals;

    if (api_is_fault((int)call->result)) {
        if (!atomic_exchange(&has_seen_fault, true))
            writer_flush();
    } else if (call->shape && refusals++ < MAX_FLUSHED_REFUSALS) {
        writer_flush();
    }
}

static void record_call(unsigned flags)
{
    const struct call_record *call = &current.call;

    /* A reader takes a short body as ending in zeros. */
    size_t bytes = offsetof(struct call_record, object);
    if (call->source || call->bytes || call->flags)
        bytes = sizeof *call;
    else if (call->object)
        bytes = offsetof(struct call_record, source);

    if (call_origin)
        log_queued_call(call, flags);
    else
        log_record(RECORD_CALL, flags, call, bytes);

    if (call->result != CUDA_ERROR_NOT_READY)
        current.is_in_polling_loop = false;
    if (!current.is_in_polling_loop)
        log_open_call(NULL);

    if (call->result != CUDA_SUCCESS) {
        error_reads_note_failure(call->result);
        flush_if_evidence(call);
    }
}

static void finish_call(const struct function *function, unsigned flags)
{
    record_call(flags);
    counting_leave_call(&current.call);

    if (!call_origin)
        own_cost_leave(&current.call, function->kind, flags & CALL_RECORD_COUNTED);
}

static CUresult result_of(const CUpti_CallbackData *data)
{
    return data->functionReturnValue ? *(const CUresult *)data->functionReturnValue : CUDA_SUCCESS;
}

static void leave_kernel_launch(const struct function *function, const CUpti_CallbackData *data)
{
    struct call_record *call = &current.call;

    call->end_ns = now_ns();
    call->result = result_of(data);

    bool was_counted = counting_launch_was_counted();
    if (call->result != CUDA_SUCCESS)
        describe_failed_launch(data->symbolName, was_counted);

    unsigned flags = was_counted ? CALL_RECORD_COUNTED : 0;
    if (after_launch(function, (struct launched){.kernel = data->symbolName}))
        flags = CALL_RECORD_PINPOINTED;

    if (call->result == CUDA_SUCCESS)
        call->object = memory_of_launch(function_callback_id(function), data->functionParams,
                                        &current.launch.memo->layout);
    finish_call(function, flags);
}

static APART void leave_other_call(const struct function *function, const CUpti_CallbackData *data,
                                   int64_t end_ns)
{
    struct call_record *call = &current.call;

    call->end_ns = end_ns;
    call->result = result_of(data);

    if (function->is_query && !polls_leave(call))
        return;

    unsigned flags = 0;
    if (function->kind == API_GRAPH_LAUNCH)
        flags = after_launch(function, graph_launched_by(data)) ? CALL_RECORD_PINPOINTED : 0;
    else if (function->arguments && call->result == CUDA_SUCCESS)
        arguments_read_results(function->arguments, data->functionParams, call);

    if (function->graph_use != GRAPH_USE_NONE && call->result == CUDA_SUCCESS)
        graphs_after_call(function->graph_use, data->functionParams, call);
    if (call->result == CUDA_SUCCESS)
        memory_after_call(function_callback_id(function), function->api, data->functionParams, call,
                          open_captures > 0);

    if (has_waited(function, call))
        after_wait(call);
    else if (function->api->precedes_context)
        stalls_after_fence();
    count_captures(function->kind, call->result);

    if (!call->stack) {
        bool is_slow = call->end_ns - call->start_ns > SLOW_CALL_NS;
        if (is_slow || call->result != CUDA_SUCCESS)
            call->stack = stack_here();
    }
    if (function->effect != EFFECT_NONE)
        lasting_note(function->effect, call);
    finish_call(function, flags);
}

static APART bool is_repeat(const struct function *function, const CUpti_CallbackData *data)
{
    if (!function->api->prepares_kernel || !function->arguments || call_origin)
        return false;

    uint64_t kernel = arguments_handle(function->arguments, data->functionParams);
    return kernel_was_prepared(kernel, data->contextUid);
}

static APART void leave_repeat(struct function *function, const CUpti_CallbackData *data,
                               int64_t end_ns)
{
    bool is_quick = end_ns - current.repeat_start_ns < MIN_RECORDED_REPEAT_NS;
    if (is_quick && result_of(data) == CUDA_SUCCESS) {
        own_cost_note_unrecorded_call();
        return;
    }

    enter_other_call(function, data);
    own_cost_skip_call();
    current.call.start_ns = current.repeat_start_ns;
    leave_other_call(function, data, end_ns);
}

/* What a call's exit gets from its entry. One that was under way when its callback was switched on
 * has no entry, and so lacks this. */
static uint64_t entry_mark(void)
{
    return (uintptr_t)&current;
}

static APART void pass_over_in_pause(void)
{
    if (current.is_in_polling_loop)
        log_open_call(NULL);
    current.is_in_polling_loop = false;
}

static void on_entry(struct function *function, const CUpti_CallbackData *data)
{
    *data->correlationData = 0;
    if (guest_is_inside())
        return;

    if (recorder_is_paused() && !function->is_seen_in_pause) {
        pass_over_in_pause();
        return;
    }

    *data->correlationData = entry_mark();
    current.function = function;
    guest_depth++;

    current.is_recorded = writer_is_open();
    current.repeat_start_ns = 0;
    if (!current.is_recorded)
        return;

    if (function->kind == API_LAUNCH)
        enter_kernel_launch(function, data);
    else if (is_repeat(function, data))
        current.repeat_start_ns = now_ns();
    else
        enter_other_call(function, data);
}

static void on_exit_from(struct function *function, const CUpti_CallbackData *data)
{
    if (!current.function || *data->correlationData != entry_mark())
        return;

    if (current.is_recorded && function->kind == API_LAUNCH)
        leave_kernel_launch(function, data);
    else if (current.repeat_start_ns)
        leave_repeat(function, data, now_ns());
    else if (current.is_recorded)
        leave_other_call(function, data, now_ns());

    current.function = NULL;
    guest_depth--;
}

/* A thread is inside the guard from a call's entry to its exit. So only the outermost call is
 * recorded: the driver's calls to itself, and ours, lie inside it. */
HOT_PATH void calls_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    struct function *function = function_of_callback(id);
    if (!function)
        return;

    int host_errno = errno;
    if (current.is_init)
        calls_leave_init();

    if (data->callbackSite == CUPTI_API_ENTER)
        on_entry(function, data);
    else
        on_exit_from(function, data);
    errno = host_errno;
}

void calls_enter_init(int64_t start_ns)
{
    sampler_note_call();
    clock_reads_end_gap();

    current.call = (struct call_record){
        .start_ns = start_ns,
        .name = id_for_name("cuInit"),
        .stack = stack_here(),
    };
    current.is_init = true;
    log_open_call(&current.call);
}

RARE void calls_leave_init(void)
{
    if (!current.is_init)
        return;

    current.is_init = false;
    current.call.end_ns = now_ns();
    record_call(0);
}
