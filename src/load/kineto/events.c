/* What each category of PyTorch's events adds to a trace. Events come in any order, so no function
 * here looks at another event. */
#include "load/kineto/events.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "load/kineto/python.h"

/* Set in the serial of every operator's span. Of two spans with equal times, the operator then
 * lies inside the Python function. */
#define OPERATOR_SERIAL_BIT (UINT32_C(1) << 31)

/* PyTorch writes INVALID for the name of a runtime call that is newer than its own list. These are
 * the calls that some release lacks. */
static const struct {
    int cbid;
    const char *name;
} newer_calls[] = {
    {370, "cudaEventRecordWithFlags"},
    {373, "cudaMallocAsync"},
    {375, "cudaFreeAsync"},
    {391, "cudaMallocFromPoolAsync"},
    {406, "cudaGetDriverEntryPoint"},
    {409, "cudaStreamGetCaptureInfo"},
    {430, "cudaLaunchKernelExC"},
    {440, "cudaGetDeviceProperties"},
    {441, "cudaStreamGetId"},
    {444, "cudaInitDevice"},
    {449, "cudaMemPrefetchAsync"},
    {452, "cudaStreamBeginCaptureToGraph"},
    {461, "cudaStreamGetCaptureInfo"},
    {482, "cudaMemcpyBatchAsync"},
    {484, "cudaMemcpy3DBatchAsync"},
    {486, "cudaEventElapsedTime"},
    {509, "cudaMemcpyBatchAsync"},
    {511, "cudaMemcpy3DBatchAsync"},
    {533, "cudaExecutionCtxStreamCreate"},
    {534, "cudaExecutionCtxSynchronize"},
    {543, "cudaExecutionCtxRecordEvent"},
    {544, "cudaExecutionCtxWaitEvent"},
    {550, "cudaLaunchHostFunc"},
    {554, "cudaMemcpyWithAttributesAsync"},
    {556, "cudaMemcpy3DWithAttributesAsync"},
    {562, "cudaStreamBeginRecaptureToGraph"},
};

static int64_t end_of(const struct kineto_event *e)
{
    return e->start_ns + e->duration_ns;
}

static uint32_t name_of(struct trace *t, const struct kineto_event *e)
{
    return names_add_n(&t->names, e->name.text, e->name.length);
}

static uint16_t call_name_by_cbid(struct trace *t, int64_t cbid)
{
    for (size_t i = 0; i < COUNT_OF(newer_calls); i++)
        if (newer_calls[i].cbid == cbid)
            return trace_call_name(t, newer_calls[i].name);

    char name[sizeof "CUDA call -9223372036854775808"];
    snprintf(name, sizeof name, "CUDA call %" PRId64, cbid);
    return trace_call_name(t, name);
}

static uint16_t call_name_of(struct kineto_reader *reader, const struct kineto_event *e)
{
    struct trace *t = reader->builder.trace;
    uint32_t written = name_of(t, e);
    uint32_t known = map_get(&reader->call_names, written);
    if (known != NONE)
        return (uint16_t)known;

    if (strcmp(e->name.text, "INVALID") == 0)
        return call_name_by_cbid(t, e->cbid);
    if (starts_with(e->name.text, "hip"))
        reader->uses_hip = true;

    uint16_t name = trace_call_name(t, e->name.text);
    map_set(&reader->call_names, written, name);
    return name;
}

static void add_call(struct kineto_reader *reader, const struct kineto_event *e)
{
    struct trace *t = reader->builder.trace;

    processes_note_call(&reader->found, e, reader->calls++);
    t->pid = e->pid;

    struct call call = new_call();
    call.start_ns = e->start_ns;
    call.end_ns = end_of(e);
    call.correlation = (uint32_t)e->correlation;
    call.name = call_name_of(reader, e);
    call.thread = trace_thread(t, e->tid);
    VEC_PUSH(&t->calls, call);
}

/* A GPU event's pid is its device and its tid is its stream, unless its args name them. */
static struct cupti_ids ids_of(const struct kineto_event *e)
{
    struct cupti_ids ids = {
        .device = (uint32_t)e->pid,
        .context = (uint32_t)e->context,
        .stream = (uint32_t)e->tid,
    };

    if (e->device >= 0)
        ids.device = (uint32_t)e->device;
    if (e->stream >= 0)
        ids.stream = (uint32_t)e->stream;
    return ids;
}

static struct op op_of(const struct kineto_event *e, enum op_kind kind)
{
    return (struct op){
        .start_ns = e->start_ns,
        .end_ns = end_of(e),
        .bytes = (uint64_t)max64(e->bytes, 0),
        .call = (uint32_t)e->correlation,
        .kernel = NONE,
        .kind = kind,
    };
}

static void add_kernel(struct kineto_reader *reader, const struct kineto_event *e)
{
    struct trace *t = reader->builder.trace;
    struct kernel kernel = {
        .name = name_of(t, e),
        .shared_bytes = (uint32_t)e->shared_bytes,
        .registers = (uint32_t)e->registers,
    };
    for (size_t i = 0; i < COUNT_OF(kernel.grid); i++) {
        kernel.grid[i] = (uint32_t)e->grid[i];
        kernel.block[i] = (uint32_t)e->block[i];
    }

    struct op op = op_of(e, OP_KERNEL);
    op.kernel = trace_kernel(t, &kernel);
    builder_add_op(&reader->builder, op, ids_of(e));

    struct collective c = {.start_ns = op.start_ns, .end_ns = op.end_ns, .name = kernel.name};
    kineto_add_collective_kernel(t, c, &e->collective);
}

/* From "Memcpy HtoD (Pageable -> Device)" or "Memset (Device)". Of a copy's two sides, the one
 * that decides whether the call waits is tested for first. */
enum memory kineto_memory_named(const char *name)
{
    if (strcasestr(name, "Pageable"))
        return MEMORY_PAGEABLE;
    if (strcasestr(name, "Pinned"))
        return MEMORY_PINNED;
    if (strcasestr(name, "Managed"))
        return MEMORY_MANAGED;
    if (strcasestr(name, "Unknown"))
        return MEMORY_UNKNOWN;
    if (strcasestr(name, "Device") || strcasestr(name, "Array"))
        return MEMORY_DEVICE;
    return MEMORY_UNKNOWN;
}

/* In "Memcpy HtoD", H is the host, D the device, A an array and P a peer device. */
enum direction kineto_direction_named(const char *name)
{
    bool from_host = strstr(name, "Hto");
    bool to_host = strstr(name, "toH");

    if (from_host && to_host)
        return COPY_H2H;
    if (from_host)
        return COPY_H2D;
    if (to_host)
        return COPY_D2H;
    if (contains_any(name, LIST("toD", "toA", "toP")))
        return COPY_D2D;
    return COPY_UNKNOWN;
}

static void add_copy(struct kineto_reader *reader, const struct kineto_event *e)
{
    struct op op = op_of(e, OP_COPY);
    op.direction = kineto_direction_named(e->name.text);
    op.memory = kineto_memory_named(e->name.text);
    op.peer = peer_of_copy(ids_of(e).device, e->from_device, e->to_device);

    if (strcasestr(e->name.text, "Managed"))
        builder_note_managed_memory(&reader->builder);

    /* Newer versions name every copy "Memcpy", and have its kinds in its args. */
    if (e->direction) {
        op.direction = e->direction;
        op.memory =
            builder_copy_memory(&reader->builder, e->direction, e->from_memory, e->to_memory);
    }

    builder_add_op(&reader->builder, op, ids_of(e));
}

static void add_memset(struct kineto_reader *reader, const struct kineto_event *e)
{
    struct op op = op_of(e, OP_MEMSET);
    op.memory = kineto_memory_named(e->name.text);
    if (!op.memory)
        op.memory = e->to_memory;

    builder_add_op(&reader->builder, op, ids_of(e));
}

/* The file has no handles of CUDA events, and no arguments of cudaEventRecord. Instead, a wait
 * gives the correlation and stream of the record that it awaits. So this makes the arguments of
 * both calls, and that correlation stands in for the handle. */
static void add_sync(struct kineto_reader *reader, const struct kineto_event *e)
{
    struct call_arguments wait = {.correlation = (uint32_t)e->correlation, .ids = ids_of(e)};

    reader->has_sync_events = true;
    if (e->record_correlation > 0) {
        wait.operands.object = (uint64_t)e->record_correlation;

        struct call_arguments record = wait;
        record.correlation = (uint32_t)e->record_correlation;
        record.ids.stream = (uint32_t)e->record_stream;
        VEC_PUSH(&reader->builder.arguments, record);
    }

    VEC_PUSH(&reader->builder.arguments, wait);
}

static void add_overhead(struct kineto_reader *reader, const struct kineto_event *e)
{
    struct mark mark = {
        .start_ns = e->start_ns,
        .end_ns = end_of(e),
        .correlation = (uint32_t)e->correlation,
        .kind = mark_kind_named(e->name.text),
    };

    VEC_PUSH(&reader->builder.trace->marks, mark);
}

static void add_annotation(struct kineto_reader *reader, const struct kineto_event *e)
{
    struct trace *t = reader->builder.trace;
    struct range range = {
        .start_ns = e->start_ns,
        .end_ns = end_of(e),
        .name = name_of(t, e),
        .thread = trace_thread(t, e->tid),
    };

    struct collective c = {range.start_ns, range.end_ns, .name = range.name,
                           .thread = range.thread};
    kineto_add_collective_annotation(t, c);

    VEC_PUSH(&t->ranges, range);
    spans_add_range(&reader->builder.spans, t, range,
                    (uint32_t)e->external_id | OPERATOR_SERIAL_BIT);
}

static void add_span(struct builder *b, const struct kineto_event *e, struct span_label label,
                     uint32_t serial)
{
    struct span span = {
        .start_ns = e->start_ns,
        .end_ns = end_of(e),
        .label = spans_label(&b->spans, label),
        .serial = serial,
    };

    spans_add(&b->spans, trace_thread(b->trace, e->tid), span);
}

/* The line in a function's name is that of its `def`, and not that of the call it is making. */
static void add_python_function(struct kineto_reader *reader, const struct kineto_event *e)
{
    struct span_label label = {
        .frame = kineto_python_frame(reader->builder.trace, e->name.text, e->name.length),
        .state = kineto_python_state(e->name.text),
    };
    if (label.frame.line)
        label.frame.flags = FRAME_LINE_IS_FIRST;
    if (json_token_is(e->name, PYTHON_GC_NAME))
        label.flags = SAMPLE_IN_GC;

    add_span(&reader->builder, e, label, (uint32_t)e->python_id & ~OPERATOR_SERIAL_BIT);
}

static void add_operator(struct kineto_reader *reader, const struct kineto_event *e)
{
    /* Before 2022, annotations had no category of their own. */
    if (starts_with(e->name.text, "ProfilerStep#") || starts_with(e->name.text, "Optimizer.")) {
        add_annotation(reader, e);
        return;
    }

    struct trace *t = reader->builder.trace;
    struct frame frame = {.function = name_of(t, e), .kind = FRAME_OPERATOR};
    frame.outer = kineto_python_stack(t, e->call_stack.text, e->call_stack.length);

    struct span_label label = {.frame = frame, .state = spans_state_in(e->name.text)};
    add_span(&reader->builder, e, label, (uint32_t)e->external_id | OPERATOR_SERIAL_BIT);
}

static void add_capture(struct kineto_reader *reader, const struct kineto_event *e)
{
    VEC_PUSH(&reader->captures, (struct capture){e->start_ns, end_of(e)});
}

static void note_counters(struct kineto_reader *reader,
                          const struct kineto_event *e __attribute__((unused)))
{
    reader->has_counters = true;
}

/* Takes the name from "thread 695 (pt_autograd_0)". Streams have such events too, as "stream 7". */
static void add_thread_name(struct kineto_reader *reader, const struct kineto_event *e)
{
    const char *text = e->args_name.text;
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    if (!starts_with(text, "thread ") || !open || !close || close < open)
        return;

    struct thread thread = {
        .id = e->tid,
        .name = names_add_n(&reader->builder.trace->names, open + 1, (size_t)(close - open - 1)),
    };
    VEC_PUSH(&reader->thread_names, thread);
}

typedef void event_handler(struct kineto_reader *reader, const struct kineto_event *e);

static event_handler *const handlers[CATEGORY_COUNT] = {
    [CATEGORY_CALL] = add_call,
    [CATEGORY_KERNEL] = add_kernel,
    [CATEGORY_COPY] = add_copy,
    [CATEGORY_MEMSET] = add_memset,
    [CATEGORY_SYNC] = add_sync,
    [CATEGORY_OVERHEAD] = add_overhead,
    [CATEGORY_ANNOTATION] = add_annotation,
    [CATEGORY_PYTHON_FUNCTION] = add_python_function,
    [CATEGORY_OPERATOR] = add_operator,
    [CATEGORY_CAPTURE] = add_capture,
    [CATEGORY_COUNTERS] = note_counters,
};

/* Other tools write this format too, and may use a category such as "kernel". They do not have
 * PyTorch's operators or its ids. */
static bool is_sign_of_pytorch(const struct kineto_event *e)
{
    bool has_pytorch_id = e->correlation || e->external_id || e->python_id;

    if (e->category != CATEGORY_UNUSED && has_pytorch_id)
        return true;
    return starts_with(e->name.text, "aten::");
}

static bool runs_on_gpu(const struct kineto_event *e)
{
    return e->category == CATEGORY_KERNEL || e->category == CATEGORY_COPY ||
           e->category == CATEGORY_MEMSET;
}

static bool has_valid_times(const struct kineto_event *e)
{
    if (e->start_ns == NO_TIME || e->duration_ns < 0)
        return false;

    /* CUPTI writes zeros for times that it missed. kineto_set_window() judges those of calls. */
    if (runs_on_gpu(e) && e->start_ns == 0 && e->duration_ns == 0)
        return false;
    return e->start_ns <= INT64_MAX - e->duration_ns;
}

static void add_complete_event(struct kineto_reader *reader, const struct kineto_event *e)
{
    struct trace *t = reader->builder.trace;

    if (!reader->is_from_pytorch)
        reader->is_from_pytorch = is_sign_of_pytorch(e);
    if (e->category == CATEGORY_UNUSED)
        return;

    if (e->category == CATEGORY_CALL)
        t->api_records++;
    if (e->category == CATEGORY_KERNEL)
        t->kernel_records++;

    if (has_valid_times(e)) {
        handlers[e->category](reader, e);
        spill_if_full(&reader->spill, &reader->builder);
        return;
    }

    reader->untimed_events++;
    if (e->category == CATEGORY_CALL || runs_on_gpu(e))
        t->dropped_records++;
}

void kineto_add_event(struct kineto_reader *reader, const struct kineto_event *e)
{
    if (e->phase != PHASE_NONE)
        reader->has_events = true;
    if (reader->merged && !process_owns(reader->merged, reader->process, e))
        return;

    if (e->phase == PHASE_COMPLETE)
        add_complete_event(reader, e);
    else if (e->phase == PHASE_METADATA && strcmp(e->name.text, "thread_name") == 0)
        add_thread_name(reader, e);
}
