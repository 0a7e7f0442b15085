/* The file is a row of chunks, each a part of one of the builder's lists. Profilers write each kind
 * of event roughly in the order of time, so a slice finds its events in few chunks. */
#include "load/spill.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/input.h"

/* A slice reads about one chunk too many of each list, which costs a few percent. */
enum { CHUNKS_PER_SLICE = 32 };

/* The builder's size is looked at once in so many events. */
enum { EVENTS_PER_LOOK = 1024 };

/* Each thread's spans are a list, from FIRST_SPANS on. */
enum list_id { CALLS, OPS, MARKS, RANGES, SAMPLES, MIGRATIONS, ARGUMENTS, FIRST_SPANS };

struct chunk {
    uint64_t offset;
    uint32_t list, count;
    struct extent extent;
};

/* The members of a VEC of any type. */
struct list {
    void **at;
    uint32_t *count, *room;
    size_t each;
};

#define AS_LIST(v)                                                  \
    (struct list)                                                   \
    {                                                               \
        (void **)&(v)->at, &(v)->count, &(v)->room, sizeof *(v)->at \
    }

static struct list list_of(struct builder *b, uint32_t id)
{
    struct trace *t = b->trace;
    const struct list lists[] = {
        [CALLS] = AS_LIST(&t->calls),         [OPS] = AS_LIST(&t->ops),
        [MARKS] = AS_LIST(&t->marks),         [RANGES] = AS_LIST(&t->ranges),
        [SAMPLES] = AS_LIST(&t->samples),     [MIGRATIONS] = AS_LIST(&t->touches.migrations),
        [ARGUMENTS] = AS_LIST(&b->arguments),
    };

    return id < FIRST_SPANS ? lists[id] : AS_LIST(&b->spans.threads.at[id - FIRST_SPANS]);
}

static uint32_t list_count(const struct builder *b)
{
    return FIRST_SPANS + b->spans.threads.count;
}

static char *item_at(struct list list, uint32_t index)
{
    return (char *)*list.at + index * list.each;
}

static void make_room(struct list list, uint32_t more)
{
    while (*list.room < (uint64_t)*list.count + more)
        *list.at = vec_doubled(*list.at, list.room, list.each);
}

/* Every event begins with its start and end. Arguments have none, and go by their correlation. */
static struct extent extent_of_item(uint32_t id, const void *item)
{
    if (id == ARGUMENTS) {
        uint32_t correlation = ((const struct call_arguments *)item)->correlation;
        return (struct extent){correlation, correlation};
    }

    struct extent extent;
    memcpy(&extent, item, sizeof extent);
    return (struct extent){extent.start_ns, max64(extent.start_ns, extent.end_ns)};
}

static const struct extent no_extent = {INT64_MAX, INT64_MIN};

static void widen(struct extent *extent, struct extent part)
{
    extent->start_ns = min64(extent->start_ns, part.start_ns);
    extent->end_ns = max64(extent->end_ns, part.end_ns);
}

static void note_call(struct spill *s, const struct trace *t, const struct call *call)
{
    enum api_kind kind = call_kind(t, call);

    if (!s->calls || call->start_ns < s->first_call.start_ns)
        s->first_call = *call;
    if (!s->calls || call->start_ns >= s->last_call.start_ns)
        s->last_call = *call;
    s->calls++;

    if ((kind == API_CAPTURE_BEGIN && !call->result) || kind == API_CAPTURE_END)
        VEC_PUSH(&s->capture_calls, *call);
    widen(&s->of_events, extent_of_item(CALLS, call));
    density_add(&s->density, extent_of_item(CALLS, call), true);
}

static void note_events(struct spill *s, const struct trace *t)
{
    for (uint32_t i = 0; i < t->calls.count; i++)
        note_call(s, t, &t->calls.at[i]);

    for (uint32_t i = 0; i < t->ops.count; i++) {
        widen(&s->of_events, extent_of_item(OPS, &t->ops.at[i]));
        density_add(&s->density, extent_of_item(OPS, &t->ops.at[i]), false);
    }

    for (uint32_t i = 0; i < t->ranges.count; i++)
        widen(&s->of_ranges, (struct extent){t->ranges.at[i].start_ns, t->ranges.at[i].start_ns});
}

/* Empties the list, unless it fails. */
static bool write_list(struct spill *s, uint32_t id, struct list list)
{
    uint32_t chunk_items = (uint32_t)max64(1, s->density.launches / CHUNKS_PER_SLICE);
    size_t bytes = *list.count * list.each;

    if (bytes && pwrite(s->descriptor, *list.at, bytes, (off_t)s->bytes) != (ssize_t)bytes)
        return false;

    for (uint32_t i = 0; i < *list.count; i++) {
        if (i % chunk_items == 0)
            VEC_PUSH(&s->chunks, (struct chunk){s->bytes + i * list.each, id, .extent = no_extent});

        struct chunk *chunk = &s->chunks.at[s->chunks.count - 1];
        widen(&chunk->extent, extent_of_item(id, item_at(list, i)));
        chunk->count++;
    }

    s->bytes += bytes;
    free(*list.at);
    *list.at = NULL;
    *list.count = *list.room = 0;
    return true;
}

/* Without room on the disk, the trace is taken whole. */
static void spill_all(struct spill *s, struct builder *b)
{
    s->added = 0;
    note_events(s, b->trace);

    for (uint32_t id = 0; id < list_count(b) && s->is_allowed; id++)
        if (!write_list(s, id, list_of(b, id)))
            spill_undo(s, b);
}

static bool has_begun(const struct spill *s)
{
    return s->density.launches > 0;
}

static void begin_if_long(struct spill *s, struct builder *b)
{
    uint64_t bytes = 0;

    for (uint32_t id = 0; id < list_count(b); id++)
        bytes += *list_of(b, id).count * list_of(b, id).each;

    s->density.launches = slice_launches(bytes);
    if (!has_begun(s))
        return;

    s->of_events = s->of_ranges = no_extent;
    s->descriptor = open_nameless_file();
    spill_all(s, b);
}

void spill_if_full(struct spill *s, struct builder *b)
{
    if (!s->is_allowed)
        return;

    s->added++;
    if (has_begun(s) && s->added >= s->density.launches)
        spill_all(s, b);
    else if (!has_begun(s) && s->added % EVENTS_PER_LOOK == 0)
        begin_if_long(s, b);
}

bool spill_finish(struct spill *s, struct builder *b)
{
    if (!s->is_allowed || !has_begun(s))
        return false;

    spill_all(s, b);
    if (!s->calls)
        spill_undo(s, b);
    return s->is_allowed;
}

/* Puts it behind the list's items, and does not count it yet. */
static bool read_chunk(struct spill *s, struct builder *b, const struct chunk *chunk)
{
    struct list list = list_of(b, chunk->list);
    size_t bytes = chunk->count * list.each;

    make_room(list, chunk->count);
    s->fetched_bytes += bytes;
    if (pread(s->descriptor, item_at(list, *list.count), bytes, (off_t)chunk->offset) ==
        (ssize_t)bytes)
        return true;

    trace_incomplete(b->trace, NOTICE_PLAIN, "a temporary file cannot be read: %s",
                     strerror(errno));
    return false;
}

static void fetch_list(struct spill *s, struct builder *b, const struct chunk *chunk,
                       struct extent wanted)
{
    if (!overlaps(chunk->extent, wanted.start_ns, wanted.end_ns) || !read_chunk(s, b, chunk))
        return;

    struct list list = list_of(b, chunk->list);
    const char *item = item_at(list, *list.count);

    for (uint32_t i = 0; i < chunk->count; i++, item += list.each)
        if (overlaps(extent_of_item(chunk->list, item), wanted.start_ns, wanted.end_ns))
            memmove(item_at(list, (*list.count)++), item, list.each);
}

static struct extent times_wanted(uint32_t id, const struct slice_cut *cut)
{
    /* These are summed up as they are, so each belongs to one slice. */
    if (id == MIGRATIONS)
        return cut->own;
    if (id == OPS)
        return (struct extent){cut->seen.start_ns, cut->work_end_ns};
    return cut->seen;
}

/* The launches of a capture that began before the slice have not run either. */
static void reopen_capture(const struct spill *s, struct trace *t, int64_t start_ns)
{
    const struct call *latest = NULL;

    for (uint32_t i = 0; i < s->capture_calls.count; i++) {
        const struct call *call = &s->capture_calls.at[i];

        if (call->end_ns < start_ns && (!latest || call->start_ns >= latest->start_ns))
            latest = call;
    }

    if (latest && call_kind(t, latest) == API_CAPTURE_BEGIN)
        VEC_PUSH(&t->calls, *latest);
}

void spill_fetch(struct spill *s, struct builder *b, const struct slice_cut *cut)
{
    struct trace *t = b->trace;
    struct extent correlations = no_extent;

    for (uint32_t i = 0; i < s->chunks.count; i++)
        if (s->chunks.at[i].list != ARGUMENTS)
            fetch_list(s, b, &s->chunks.at[i], times_wanted(s->chunks.at[i].list, cut));

    for (uint32_t i = 0; i < t->calls.count; i++) {
        int64_t correlation = t->calls.at[i].correlation;

        if (correlation)
            widen(&correlations, (struct extent){correlation, correlation + 1});
    }

    for (uint32_t i = 0; i < s->chunks.count; i++)
        if (s->chunks.at[i].list == ARGUMENTS)
            fetch_list(s, b, &s->chunks.at[i], correlations);

    reopen_capture(s, t, cut->seen.start_ns);
}

static void restore_list(struct spill *s, struct builder *b, uint32_t id)
{
    struct list list = list_of(b, id);
    void *newest = *list.at;
    uint32_t newest_count = *list.count;

    *list.at = NULL;
    *list.count = *list.room = 0;
    for (uint32_t i = 0; i < s->chunks.count; i++)
        if (s->chunks.at[i].list == id && read_chunk(s, b, &s->chunks.at[i]))
            *list.count += s->chunks.at[i].count;

    make_room(list, newest_count);
    if (newest_count)
        memcpy(item_at(list, *list.count), newest, newest_count * list.each);
    *list.count += newest_count;
    free(newest);
}

void spill_undo(struct spill *s, struct builder *b)
{
    for (uint32_t id = 0; s->chunks.count && id < list_count(b); id++)
        restore_list(s, b, id);
    spill_free(s);
}

void spill_free(struct spill *s)
{
    if (has_begun(s) && s->descriptor >= 0)
        close(s->descriptor);

    free(s->chunks.at);
    free(s->capture_calls.at);
    density_free(&s->density);
    *s = (struct spill){0};
}
