/* Follows the driver's handles and addresses through a recording, in the order of time: which
 * stream a handle meant then, what memory lay at an address, what was being captured. */
#include <stdlib.h>
#include <string.h>

#include "load/wwt/recording.h"

#define POLLS_STOPPED_NS 500e6

enum { STREAM_FLAG_NON_BLOCKING = 1, HOST_FLAG_MAPPED = 2 };

struct allocation {
    uint64_t start, bytes;
    uint32_t call;
    bool is_copied;
};

struct follower {
    struct recording *r;
    struct trace *t;
    struct map call_names, streams;                 /* by name id; by handle */
    struct map capture_of_stream, capture_of_event; /* the call that began it */
    struct map open_captures;
    struct map allocated_by;       /* by address: the call */
    VEC(struct allocation) pinned; /* by address */
    bool has_blind_copy;
};

static int compare_calls(const void *left, const void *right)
{
    return compare64(((const struct raw_call *)left)->record.start_ns,
                     ((const struct raw_call *)right)->record.start_ns);
}

/* Keeps a thread's open call unless the thread got further. One that stands for a polling loop is
 * older than the loop's recorded queries, and counts only while those keep coming. */
static void add_open_calls(struct recording *r)
{
    uint32_t *last = new_indices(r->trace->threads.count);
    for (uint32_t i = 0; i < r->calls.count; i++)
        last[r->calls.at[i].thread] = i;
    for (uint32_t i = 0; i < r->open_calls.count; i++) {
        struct raw_call open = r->open_calls.at[i];
        const struct call_record *done =
            last[open.thread] == NONE ? NULL : &r->calls.at[last[open.thread]].record;
        bool got_further = done && done->start_ns >= open.record.start_ns &&
                           (done->result != RESULT_NOT_READY ||
                            (double)r->alive_ns - (double)done->end_ns > POLLS_STOPPED_NS);
        if (!got_further && open.record.end_ns >= r->alive_ns)
            VEC_PUSH(&r->calls, open);
    }
    free(last);
}

static uint16_t call_name(struct follower *f, uint32_t id)
{
    uint32_t name = map_get(&f->call_names, id);
    if (name == NONE) {
        uint32_t text = recording_name(f->r, id);
        name = trace_call_name(f->t, text ? trace_text(f->t, text) : "an unknown call");
        map_set(&f->call_names, id, name);
    }
    return (uint16_t)name;
}

static uint32_t stream_of_kind(struct trace *t, uint16_t context, uint64_t key,
                               enum stream_kind kind)
{
    uint32_t stream =
        trace_stream(t, context == NO_CONTEXT ? trace_context(t, 0, 0) : context, key);
    t->streams.at[stream].kind = kind;
    return stream;
}

/* A destroyed stream's handle comes back, so each creation makes a stream of its own. */
static uint32_t stream_of(struct follower *f, const struct call *call,
                          const struct call_record *raw)
{
    if (raw->stream == HANDLE_LEGACY)
        return stream_of_kind(f->t, call->context, HANDLE_LEGACY, STREAM_LEGACY);
    if (raw->stream == HANDLE_PER_THREAD)
        return stream_of_kind(f->t, call->context, HANDLE_PER_THREAD + call->thread,
                              STREAM_PER_THREAD);
    uint32_t stream = map_get(&f->streams, raw->stream);
    bool creates = call_kind(f->t, call) == API_STREAM_CREATE;
    if (stream == NONE || creates) {
        enum stream_kind kind = !creates                                ? STREAM_UNKNOWN
                                : raw->flags & STREAM_FLAG_NON_BLOCKING ? STREAM_NON_BLOCKING
                                                                        : STREAM_BLOCKING;
        stream = stream_of_kind(f->t, call->context, key_pair(1, f->t->calls.count), kind);
        map_set(&f->streams, raw->stream, stream);
    }
    return stream;
}

/* The index of the first allocation that starts after `address`. */
static uint32_t first_after(const struct follower *f, uint64_t address)
{
    return VEC_BELOW(&f->pinned, start, (int64_t)(address + 1));
}

static struct allocation *pinned_at(const struct follower *f, uint64_t address)
{
    uint32_t next = first_after(f, address);
    struct allocation *a = next ? &f->pinned.at[next - 1] : NULL;
    return a && (address == a->start || address - a->start < a->bytes) ? a : NULL;
}

static void allocate(struct follower *f, struct call *call, const struct call_record *raw)
{
    map_set(&f->allocated_by, raw->object, f->t->calls.count);
    if (call_api(f->t, call)->memory != MEMORY_PINNED)
        return;
    if (raw->flags & HOST_FLAG_MAPPED)
        call->flags |= CALL_MAPPED;
    struct allocation a = {raw->object, raw->bytes, f->t->calls.count, false};
    uint32_t at = first_after(f, a.start), last = VEC_PUSH(&f->pinned, a);
    memmove(&f->pinned.at[at + 1], &f->pinned.at[at], (last - at) * sizeof a);
    f->pinned.at[at] = a;
}

/* Pinned memory that no copy ever touched can only have been meant for kernels. */
static void retire(struct follower *f, const struct allocation *a)
{
    if (!a->is_copied && !f->has_blind_copy)
        f->t->calls.at[a->call].flags |= CALL_MAPPED;
}

static void release(struct follower *f, struct call *call, struct allocation *pinned)
{
    uint64_t address = call_object(f->t, call);
    uint32_t index = map_get(&f->allocated_by, address);
    const struct call *made = index == NONE ? NULL : &f->t->calls.at[index];
    if (!address || (made && call_kind(f->t, made) == API_POOL_ALLOC))
        call->flags |= CALL_POOLED;
    if (made) {
        trace_set_operands(f->t, call, (struct operands){address, call_bytes(f->t, made)});
        call->memory = call_api(f->t, made)->memory;
    }
    map_set(&f->allocated_by, address, NONE);
    if (pinned && pinned->start == address) {
        retire(f, pinned);
        memmove(pinned, pinned + 1,
                (size_t)(&f->pinned.at[--f->pinned.count] - pinned) * sizeof *pinned);
    }
}

/* For a copy whose GPU record, which knows better, is lost. */
static void classify_copy(struct follower *f, struct call *call, const struct call_record *raw)
{
    struct allocation *to = pinned_at(f, raw->object), *from = pinned_at(f, raw->source);
    enum direction direction = call_api(f->t, call)->direction;
    f->has_blind_copy |= !raw->source; /* in two or three dimensions, or a batch */
    if (to)
        to->is_copied = true;
    if (from)
        from->is_copied = true;
    if (from || direction == COPY_H2D)
        trace_set_operands(f->t, call, (struct operands){raw->source, raw->bytes});
    if (to || from)
        call->memory = MEMORY_PINNED;
    else if (raw->source && (direction == COPY_H2D || direction == COPY_D2H))
        call->memory = MEMORY_PAGEABLE;
}

static void follow_memory(struct follower *f, struct call *call, const struct call_record *raw)
{
    enum api_kind kind = call_kind(f->t, call);
    struct allocation *pinned = raw->object ? pinned_at(f, raw->object) : NULL;
    if ((kind == API_ALLOC || kind == API_POOL_ALLOC) && raw->object)
        allocate(f, call, raw);
    else if (kind == API_FREE || kind == API_POOL_FREE)
        release(f, call, pinned);
    else if (kind == API_COPY)
        classify_copy(f, call, raw);
    else if (kind == API_MEMSET && pinned)
        call->memory = MEMORY_PINNED;
    else if (kind == API_SHARE && pinned)
        f->t->calls.at[pinned->call].flags |= CALL_MAPPED;
}

static uint32_t open_capture(const struct follower *f, const struct map *of, uint64_t key)
{
    uint32_t capture = map_get(of, key);
    return capture == NONE ? NONE : map_get(&f->open_captures, capture);
}

/* A stream joins a capture by waiting for an event that was recorded in it. */
static void follow_capture(struct follower *f, struct call *call)
{
    enum api_kind kind = call_kind(f->t, call);
    uint32_t capture = open_capture(f, &f->capture_of_stream, call->stream);
    if (kind == API_CAPTURE_BEGIN) {
        map_set(&f->capture_of_stream, call->stream, f->t->calls.count);
        map_set(&f->open_captures, f->t->calls.count, f->t->calls.count);
    } else if (kind == API_CAPTURE_END && capture != NONE) {
        map_set(&f->open_captures, capture, NONE);
    } else if (kind == API_STREAM_WAIT && capture == NONE) {
        capture = open_capture(f, &f->capture_of_event, call_object(f->t, call));
        map_set(&f->capture_of_stream, call->stream, capture);
    } else if (kind == API_EVENT_RECORD && f->open_captures.used) {
        map_set(&f->capture_of_event, call_object(f->t, call), capture);
    }
    if (capture != NONE && api_enqueues(kind))
        call->flags |= CALL_CAPTURED;
}

static struct call follow(struct follower *f, const struct raw_call *raw)
{
    const struct call_record *record = &raw->record;
    uint32_t context = map_get(&f->r->context_of, record->context);
    struct call call = new_call();
    call.start_ns = record->start_ns;
    call.end_ns = record->end_ns;
    trace_set_operands(f->t, &call, (struct operands){record->object, record->bytes});
    call.correlation = record->correlation;
    call.name = call_name(f, record->name);
    call.thread = raw->thread;
    call.context = context == NONE ? NO_CONTEXT : (uint16_t)context;
    call.result = (uint16_t)record->result;
    call.flags = raw->flags;
    if (record->stream)
        call.stream = stream_of(f, &call, record);
    if (!call.result)
        follow_memory(f, &call, record);
    if (call.stream != NONE && (!call.result || call_kind(f->t, &call) == API_CAPTURE_END))
        follow_capture(f, &call);
    return call;
}

void recording_resolve_calls(struct recording *r, const uint32_t *stacks, const uint32_t *kernels)
{
    struct follower f = {.r = r, .t = r->trace};
    add_open_calls(r);
    VEC_SORT(&r->calls, compare_calls);
    for (uint32_t i = 0; i < r->calls.count; i++) {
        struct call call = follow(&f, &r->calls.at[i]);
        call.stack = through(&r->stack_of, stacks, r->calls.at[i].record.stack, 0);
        call.kernel = through(&r->shape_of, kernels, r->calls.at[i].record.shape, NONE);
        VEC_PUSH(&f.t->calls, call);
    }
    for (uint32_t i = 0; i < f.pinned.count; i++)
        retire(&f, &f.pinned.at[i]);
    struct map *maps[] = {&f.call_names,       &f.streams,       &f.capture_of_stream,
                          &f.capture_of_event, &f.open_captures, &f.allocated_by};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    free(f.pinned.at);
    free(r->calls.at);
    r->calls.at = NULL;
}
