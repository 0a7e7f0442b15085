/* What each category of PyTorch's events adds to a trace. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "load/kineto/kineto.h"

/* Runtime calls that are newer than some PyTorch release, which writes INVALID for their names. */
static const struct {
    int cbid;
    const char *name;
} late_calls[] = {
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
    {486, "cudaEventElapsedTime"},
    {509, "cudaMemcpyBatchAsync"},
};

static int64_t end_of(const struct event *e)
{
    return e->start_ns + e->duration_ns;
}

static uint32_t name_of(struct kineto *k)
{
    return names_add_n(&k->b.t->names, k->name.at, k->name.length);
}

static uint16_t call_name_of(struct kineto *k, const struct event *e)
{
    uint32_t name = name_of(k), index = map_get(&k->call_names, name);
    if (index != NONE)
        return (uint16_t)index;
    if (strcmp(k->name.at, "INVALID") != 0) {
        k->uses_hip |= starts_with(k->name.at, "hip");
        map_set(&k->call_names, name, index = trace_call_name(k->b.t, k->name.at));
        return (uint16_t)index;
    }
    for (size_t i = 0; i < COUNT_OF(late_calls); i++)
        if (late_calls[i].cbid == e->cbid)
            return trace_call_name(k->b.t, late_calls[i].name);
    char unnamed[48];
    snprintf(unnamed, sizeof unnamed, "CUDA call %" PRId64, e->cbid);
    return trace_call_name(k->b.t, unnamed);
}

static void add_call(struct kineto *k, const struct event *e)
{
    struct trace *t = k->b.t;
    struct call call = new_call();
    call.start_ns = e->start_ns;
    call.end_ns = end_of(e);
    call.correlation = (uint32_t)e->correlation;
    call.name = call_name_of(k, e);
    call.thread = trace_thread(t, e->tid);
    k->several_processes |= t->calls.count && t->pid != e->pid;
    t->pid = e->pid;
    VEC_PUSH(&t->calls, call);
}

/* A GPU's events stand in a process named for the device, in a thread named for the stream. */
static struct place place_of(const struct event *e)
{
    return (struct place){(uint32_t)(e->device < 0 ? e->pid : e->device), (uint32_t)e->context,
                          (uint32_t)(e->stream < 0 ? e->tid : e->stream)};
}

static struct op op_of(const struct event *e, enum op_kind kind)
{
    return (struct op){.start_ns = e->start_ns,
                       .end_ns = end_of(e),
                       .bytes = (uint64_t)max64(e->bytes, 0),
                       .call = (uint32_t)e->correlation,
                       .kernel = NONE,
                       .kind = kind};
}

static void add_kernel(struct kineto *k, const struct event *e)
{
    struct kernel kernel = {.name = name_of(k),
                            .shared_bytes = (uint32_t)e->shared_bytes,
                            .registers = (uint32_t)e->registers};
    for (int i = 0; i < 3; i++) {
        kernel.grid[i] = (uint32_t)e->grid[i];
        kernel.block[i] = (uint32_t)e->block[i];
    }
    struct op op = op_of(e, OP_KERNEL);
    op.kernel = trace_kernel(k->b.t, &kernel);
    builder_add_op(&k->b, op, place_of(e));
}

/* From "Memcpy HtoD (Pageable -> Device)" or "Memset (Device)". Where the sides differ, the one
 * that decides about waiting comes first here. */
static enum memory memory_named(const char *name)
{
    if (strstr(name, "Pageable"))
        return MEMORY_PAGEABLE;
    if (strstr(name, "Pinned"))
        return MEMORY_PINNED;
    if (strstr(name, "Managed"))
        return MEMORY_MANAGED;
    return !strstr(name, "Unknown") && contains_any(name, LIST("Device", "Array")) ? MEMORY_DEVICE
                                                                                   : MEMORY_UNKNOWN;
}

static enum direction direction_named(const char *name)
{
    if (strstr(name, " Hto"))
        return strstr(name, "toH") ? COPY_H2H : COPY_H2D;
    if (strstr(name, "toH"))
        return COPY_D2H;
    return contains_any(name, LIST("toD", "toA", "toP")) ? COPY_D2D : COPY_UNKNOWN;
}

static void add_copy(struct kineto *k, const struct event *e)
{
    struct op op = op_of(e, OP_COPY);
    op.direction = direction_named(k->name.at);
    op.memory = memory_named(k->name.at);
    builder_add_op(&k->b, op, place_of(e));
}

static void add_memset(struct kineto *k, const struct event *e)
{
    struct op op = op_of(e, OP_MEMSET);
    op.memory = memory_named(k->name.at);
    builder_add_op(&k->b, op, place_of(e));
}

/* Event records have no such entry of their own: each wait describes the record that it awaits. */
static void add_sync(struct kineto *k, const struct event *e)
{
    struct arguments wait = {.correlation = (uint32_t)e->correlation, .place = place_of(e)};
    if (e->event_correlation > 0) {
        wait.object = (uint64_t)e->event_correlation;
        struct arguments record = wait;
        record.correlation = (uint32_t)e->event_correlation;
        record.place.stream = (uint32_t)e->event_stream;
        VEC_PUSH(&k->b.arguments, record);
    }
    VEC_PUSH(&k->b.arguments, wait);
}

static void add_overhead(struct kineto *k, const struct event *e)
{
    VEC_PUSH(&k->b.t->marks, (struct mark){.start_ns = e->start_ns,
                                           .end_ns = end_of(e),
                                           .correlation = (uint32_t)e->correlation,
                                           .kind = mark_kind_named(k->name.at)});
}

static void add_annotation(struct kineto *k, const struct event *e)
{
    struct range range = {e->start_ns, end_of(e), name_of(k), trace_thread(k->b.t, e->tid)};
    VEC_PUSH(&k->b.t->ranges, range);
}

static void add_span(struct kineto *k, const struct event *e, struct frame frame, uint32_t serial)
{
    struct span span = {e->start_ns, end_of(e), spans_label(&k->spans, frame), serial};
    spans_add(&k->spans, trace_thread(k->b.t, e->tid), span);
}

/* In the order of spans with equal times, operators lie inside Python functions. */
#define OPERATOR_SERIAL (UINT32_C(1) << 31)

static void add_python_function(struct kineto *k, const struct event *e)
{
    struct frame frame = python_frame(k->b.t, k->name.at, k->name.length);
    frame.flags = frame.line ? FRAME_LINE_IS_FIRST : 0;
    add_span(k, e, frame, (uint32_t)e->python_id & ~OPERATOR_SERIAL);
}

static void add_operator(struct kineto *k, const struct event *e)
{
    /* Before 2022, annotations had no category of their own. */
    if (starts_with(k->name.at, "ProfilerStep#") || starts_with(k->name.at, "Optimizer.")) {
        add_annotation(k, e);
        return;
    }
    struct frame frame = {.function = name_of(k), .kind = FRAME_OPERATOR};
    frame.outer = python_stack(k->b.t, k->call_stack.at, k->call_stack.length);
    add_span(k, e, frame, (uint32_t)e->external_id | OPERATOR_SERIAL);
}

static void add_capture(struct kineto *k, const struct event *e)
{
    k->capture_start_ns = min64(k->capture_start_ns, e->start_ns);
    k->capture_end_ns = max64(k->capture_end_ns, end_of(e));
}

/* "thread 695 (pt_autograd_0)". Streams are named by such events too. */
static void add_thread_name(struct kineto *k, const struct event *e)
{
    const char *text = k->args_name.at, *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!starts_with(text, "thread ") || !open || !close || close < open)
        return;
    uint32_t name = names_add_n(&k->b.t->names, open + 1, (size_t)(close - open - 1));
    VEC_PUSH(&k->thread_names, (struct thread){e->tid, name});
}

#define NAME(text) text, sizeof(text) - 1

static const struct category {
    const char *name;
    size_t length;
    void (*add)(struct kineto *k, const struct event *e);
} categories[] = {
    {NAME("cuda_runtime"), add_call},
    {NAME("cuda_driver"), add_call},
    {NAME("cpu_op"), add_operator},
    {NAME("python_function"), add_python_function},
    {NAME("kernel"), add_kernel},
    {NAME("gpu_memcpy"), add_copy},
    {NAME("gpu_memset"), add_memset},
    {NAME("cuda_sync"), add_sync},
    {NAME("overhead"), add_overhead},
    {NAME("user_annotation"), add_annotation},
    {NAME("Trace"), add_capture},
    /* The names of 2021 and 2022: */
    {NAME("Runtime"), add_call},
    {NAME("Operator"), add_operator},
    {NAME("Kernel"), add_kernel},
    {NAME("Memcpy"), add_copy},
    {NAME("Memset"), add_memset},
};

const struct category *kineto_category(struct json_token name)
{
    for (const struct category *c = categories; c < categories + COUNT_OF(categories); c++)
        if (c->length == name.length && memcmp(c->name, name.text, name.length) == 0)
            return c;
    return NULL;
}

static bool has_times(const struct event *e)
{
    return e->start_ns != NO_TIME && e->duration_ns >= 0 &&
           e->start_ns <= INT64_MAX - e->duration_ns;
}

void kineto_add(struct kineto *k, const struct event *e)
{
    struct trace *t = k->b.t;
    k->events += e->phase != '\0';
    if (e->phase == 'M' && strcmp(k->name.at, "thread_name") == 0)
        add_thread_name(k, e);
    if (e->phase != 'X')
        return;
    k->from_pytorch |= starts_with(k->name.at, "aten::");
    if (!e->category)
        return;
    bool is_call = e->category->add == add_call, is_kernel = e->category->add == add_kernel;
    k->from_pytorch |= e->correlation || e->external_id || e->python_id;
    t->api_records += is_call;
    t->kernel_records += is_kernel;
    if (has_times(e)) {
        e->category->add(k, e);
    } else {
        k->untimed_events++;
        t->dropped_records += is_call || is_kernel;
    }
}
