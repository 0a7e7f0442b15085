/* Each call that leaves something behind has a key, and only the latest call of a key is kept: the
 * allocation at an address, the creation of a stream's handle, a launch with certain addresses. A
 * slice takes them through the same code as its own calls, and so knows what they left. */
#include "load/wwt/carry.h"

#include <stdlib.h>

/* With more links than this, all memory is taken to be used together. */
enum { MAX_LINKS = 1 << 14 };
/* A program that never closes its ranges would pile them up. The outermost ones stay. */
enum { MAX_OPEN_RANGES = 1 << 10 };

enum subject { SUBJECT_MEMORY, SUBJECT_STREAM, SUBJECT_CAPTURE, SUBJECT_PROFILER, SUBJECT_FAULT };

struct follower {
    struct carry carry;
    const struct recording *r;
    VEC(const struct raw_call *) latest; /* by call of the carry; NULL if that is from before */

    struct map index;        /* by key */
    struct map direction_of; /* by correlation */
    VEC(const struct api *) apis;
    struct map api_of; /* by the file's id of a name */
    uint32_t links;
};

static uint64_t key_of(enum subject subject, uint64_t handle)
{
    return hash_word(hash_word(0, subject), handle);
}

static const struct api *api_of(struct follower *f, uint32_t name)
{
    uint32_t index = map_get(&f->api_of, name);

    if (index == NONE) {
        const char *text = trace_text(f->r->trace, recording_name(f->r, name));

        index = VEC_PUSH(&f->apis, api_find(text));
        map_set(&f->api_of, name, index);
    }
    return f->apis.at[index];
}

static struct content_record content_of(const struct follower *f, const struct raw_call *raw)
{
    if (raw->content == NONE)
        return (struct content_record){0};
    return f->r->contents.at[raw->content];
}

static void keep(struct follower *f, const struct raw_call *raw, uint64_t key, bool is_link)
{
    uint32_t index = map_get(&f->index, key);

    if (index == NONE && is_link && f->links == MAX_LINKS) {
        f->carry.has_lost_links = true;
        return;
    }
    if (index == NONE) {
        index = VEC_PUSH(&f->carry.calls, (struct earlier_call){0});
        VEC_PUSH(&f->latest, raw);
        map_set(&f->index, key, index);
        f->links += is_link;
    }

    struct earlier_call *kept = &f->carry.calls.at[index];

    kept->key = key;
    kept->is_link = is_link;
    kept->is_over = false;
    f->latest.at[index] = raw;
}

/* Nearly every call replaces another, so only the last of each key is copied. */
static void copy_latest(struct follower *f)
{
    for (uint32_t i = 0; i < f->latest.count; i++) {
        const struct raw_call *raw = f->latest.at[i];
        struct earlier_call *kept = &f->carry.calls.at[i];
        if (!raw)
            continue;

        kept->record = raw->record;
        kept->content = content_of(f, raw);
        kept->thread_id = f->r->trace->threads.at[raw->thread].id;
        kept->direction = COPY_UNKNOWN;
        if (raw->record.bytes)
            kept->direction =
                (uint8_t)map_get_or(&f->direction_of, raw->record.correlation, COPY_UNKNOWN);
    }
}

static void end(struct follower *f, uint64_t key)
{
    uint32_t index = map_get(&f->index, key);

    if (index != NONE)
        f->carry.calls.at[index].is_over = true;
}

static void keep_link(struct follower *f, const struct raw_call *raw)
{
    const struct call_record *call = &raw->record;
    uint64_t key = hash_word(hash_word(key_pair(call->name, call->context), call->object),
                             call->source ^ content_of(f, raw).addresses);

    keep(f, raw, key, true);
}

/* For any other call, it may matter that it was ever made, or what it last did to its object. */
static void keep_by_name(struct follower *f, const struct raw_call *raw, const struct api *api)
{
    const struct call_record *call = &raw->record;
    uint64_t key = hash_word(key_pair(call->name, call->context), call->object);

    if (api->safety == SAFETY_PLACEMENT)
        key = hash_word(key, call->flags);
    keep(f, raw, key, false);
}

static void follow_success(struct follower *f, const struct raw_call *raw, const struct api *api)
{
    const struct call_record *call = &raw->record;

    switch (api->kind) {
    case API_LAUNCH:
    case API_GRAPH_LAUNCH:
    case API_COPY:
    case API_MEMSET:
        keep_link(f, raw);
        break;
    case API_SYNC_DEVICE:
    case API_SYNC_STREAM:
    case API_SYNC_EVENT:
        if (call->source)
            keep_link(f, raw);
        break;
    case API_ALLOC:
    case API_POOL_ALLOC:
        keep(f, raw, key_of(SUBJECT_MEMORY, call->object), false);
        break;
    case API_FREE:
    case API_POOL_FREE:
        end(f, key_of(SUBJECT_MEMORY, call->object));
        break;
    case API_STREAM_CREATE:
        keep(f, raw, key_of(SUBJECT_STREAM, call->stream), false);
        break;
    case API_CAPTURE_BEGIN:
        keep(f, raw, key_of(SUBJECT_CAPTURE, call->stream), false);
        break;
    case API_PROFILER_START:
        keep(f, raw, key_of(SUBJECT_PROFILER, 0), false);
        break;
    case API_PROFILER_STOP:
        end(f, key_of(SUBJECT_PROFILER, 0));
        break;
    case API_QUERY_STREAM:
    case API_QUERY_EVENT:
    case API_EVENT_RECORD:
    case API_EVENT_ELAPSED:
    case API_STREAM_WAIT:
        break;
    default:
        keep_by_name(f, raw, api);
    }
}

static void follow_call(struct follower *f, const struct raw_call *raw)
{
    const struct call_record *call = &raw->record;
    const struct api *api = api_of(f, call->name);

    /* Even an end that fails ends the capture. */
    if (api->kind == API_CAPTURE_END)
        end(f, key_of(SUBJECT_CAPTURE, call->stream));
    else if (!call->result)
        follow_success(f, raw, api);
    else if (api_is_fault((uint16_t)call->result))
        keep(f, raw, key_of(SUBJECT_FAULT, 0), false);
}

static bool closes(const struct open_range *end, const struct open_range *open)
{
    if (end->record.handle || open->record.handle)
        return end->record.handle == open->record.handle;
    return end->thread_id == open->thread_id && end->record.domain == open->record.domain;
}

static void follow_edge(struct follower *f, const struct range_edge *edge)
{
    struct open_range range = {edge->record, f->r->trace->threads.at[edge->thread].id};
    struct open_range *open = f->carry.ranges.at;
    uint32_t count = f->carry.ranges.count;

    if (edge->opens) {
        if (count < MAX_OPEN_RANGES)
            VEC_PUSH(&f->carry.ranges, range);
        return;
    }

    for (uint32_t i = count; i-- > 0;) {
        if (closes(&range, &open[i])) {
            memmove(&open[i], &open[i + 1], (count - i - 1) * sizeof *open);
            f->carry.ranges.count--;
            return;
        }
    }
}

static void begin_with(struct follower *f, const struct carry *before)
{
    const struct trace *t = f->r->trace;

    for (uint32_t i = 0; i < before->calls.count; i++) {
        const struct earlier_call *call = &before->calls.at[i];

        map_set(&f->index, call->key, VEC_PUSH(&f->carry.calls, *call));
        VEC_PUSH(&f->latest, NULL);
        f->links += call->is_link;
    }
    for (uint32_t i = 0; i < before->ranges.count; i++)
        VEC_PUSH(&f->carry.ranges, before->ranges.at[i]);
    f->carry.has_lost_links = before->has_lost_links;

    for (uint32_t i = 0; i < t->ops.count; i++)
        if (t->ops.at[i].kind == OP_COPY)
            map_set(&f->direction_of, t->ops.at[i].call, t->ops.at[i].direction);
}

static int compare_starts(const void *left, const void *right)
{
    const struct earlier_call *a = left, *b = right;

    return compare64(a->record.start_ns, b->record.start_ns);
}

static void tidy_up(struct carry *carry)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < carry->calls.count; i++)
        if (!carry->calls.at[i].is_over)
            carry->calls.at[kept++] = carry->calls.at[i];

    carry->calls.count = kept;
    VEC_SORT(&carry->calls, compare_starts);
}

struct carry carry_after(const struct carry *before, const struct recording *r, struct extent time)
{
    struct follower f = {.r = r};
    uint32_t end_call = VEC_BELOW(&r->calls, record.start_ns, time.end_ns);
    uint32_t end_edge = VEC_BELOW(&r->range_edges, record.at_ns, time.end_ns);

    begin_with(&f, before);
    for (uint32_t i = VEC_BELOW(&r->calls, record.start_ns, time.start_ns); i < end_call; i++)
        follow_call(&f, &r->calls.at[i]);
    for (uint32_t i = 0; i < end_edge; i++)
        follow_edge(&f, &r->range_edges.at[i]);
    copy_latest(&f);
    tidy_up(&f.carry);

    free(f.latest.at);
    map_free(&f.index);
    map_free(&f.direction_of);
    map_free(&f.api_of);
    free(f.apis.at);
    return f.carry;
}

/* It takes no time and does no work, so only a call that makes or captures a stream keeps that. */
static struct raw_call raw_call_of(const struct earlier_call *call, struct recording *r,
                                   int64_t at_ns)
{
    struct raw_call raw = {
        .record = call->record,
        .thread = trace_thread(r->trace, call->thread_id),
        .flags = CALL_EARLIER | CALL_CAPTURED,
        .content = call->record.source ? VEC_PUSH(&r->contents, call->content) : NONE,
    };

    raw.record.start_ns = raw.record.end_ns = at_ns;
    raw.record.correlation = 0;
    if (call->key != key_of(SUBJECT_STREAM, call->record.stream) &&
        call->key != key_of(SUBJECT_CAPTURE, call->record.stream))
        raw.record.stream = 0;
    return raw;
}

void carry_into(const struct carry *carry, struct recording *r, int64_t at_ns)
{
    uint32_t own = r->calls.count;

    for (uint32_t i = 0; i < carry->calls.count; i++)
        VEC_PUSH(&r->calls, (struct raw_call){0});
    if (carry->calls.count)
        memmove(r->calls.at + carry->calls.count, r->calls.at, own * sizeof *r->calls.at);
    for (uint32_t i = 0; i < carry->calls.count; i++)
        r->calls.at[i] = raw_call_of(&carry->calls.at[i], r, at_ns);

    for (uint32_t i = 0; i < carry->ranges.count; i++) {
        const struct open_range *range = &carry->ranges.at[i];
        uint16_t thread = trace_thread(r->trace, range->thread_id);

        VEC_PUSH(&r->range_edges, (struct range_edge){range->record, thread, .opens = true});
    }

    for (uint32_t i = 0; i < carry->runs.count; i++)
        VEC_PUSH(&r->trace->earlier_runs, carry->runs.at[i]);

    /* Variables join all families of memory into one, which is as much as the lost links could. */
    r->trace->touches.has_variables |= carry->has_lost_links;
    r->trace->touches.has_unread_past |= carry->has_lost_links;
}

void carry_finish(const struct carry *carry, struct trace *t)
{
    for (uint32_t i = 0; i < min64(carry->calls.count, t->calls.count); i++)
        if (carry->calls.at[i].direction)
            t->calls.at[i].direction = carry->calls.at[i].direction;
}

void carry_free(struct carry *carry)
{
    free(carry->calls.at);
    free(carry->ranges.at);
    free(carry->runs.at);
}
