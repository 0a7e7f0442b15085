/* A trace's tables. Each thread, context, stream, kernel and frame stands in its table once, and
 * keeps its index for as long as the trace lives. */
#include "trace/trace.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

_Static_assert(sizeof(struct kernel) == 72 && sizeof(struct frame) == 32,
               "interned by their bytes, so they must have no padding");

/* Tables with 16-bit indices stop growing here, short of NO_CONTEXT. Whatever comes later shares
 * the last entry. */
enum { MAX_SMALL_TABLE = UINT16_MAX - 1 };

enum { MAX_NOTICE_BYTES = 1024 };

struct trace *trace_new(const char *path)
{
    struct trace *t = xcalloc(1, sizeof *t);

    t->path = trace_name(t, path);
    t->rank = -1;
    t->start_ns = INT64_MAX;
    t->end_ns = INT64_MIN;

    /* In these two tables, index 0 means "none". */
    VEC_PUSH(&t->frames, (struct frame){0});
    VEC_PUSH(&t->operands, (struct operands){0});
    return t;
}

void trace_close(struct trace *t)
{
    if (!t)
        return;

    free(t->calls.at);
    free(t->ops.at);
    free(t->operands.at);
    free(t->touches.of_operands.at);
    free(t->touches.addresses.at);
    free(t->touches.migrations.at);
    free(t->marks.at);
    free(t->ranges.at);
    free(t->reads.at);
    free(t->earlier_runs.at);
    free(t->samples.at);
    free(t->collectives.at);
    free(t->communicators.at);
    map_free(&t->communicator_index);
    free(t->settings.at);
    free(t->notices.at);

    free(t->call_names.at);
    free(t->kernels.at);
    free(t->streams.at);
    free(t->contexts.at);
    free(t->devices.at);
    free(t->threads.at);
    free(t->frames.at);

    map_free(&t->uses);
    map_free(&t->call_name_index);
    map_free(&t->kernel_index);
    map_free(&t->stream_index);
    map_free(&t->context_index);
    map_free(&t->device_index);
    map_free(&t->thread_index);
    map_free(&t->frame_index);
    map_free(&t->source_lines);

    names_free(&t->names);
    free(t);
}

static void *copy_of(const void *items, uint32_t count, size_t each)
{
    return count ? memcpy(xmalloc(count * each), items, count * each) : NULL;
}

#define UNSHARE(v) ((v)->at = copy_of((v)->at, (v)->count, sizeof *(v)->at), (v)->room = (v)->count)
#define FORGET(member) memset(&(member), 0, sizeof(member))

static void unshare_tables(struct trace *t)
{
    struct map *maps[] = {
        &t->uses,          &t->call_name_index,    &t->kernel_index,  &t->stream_index,
        &t->context_index, &t->device_index,       &t->thread_index,  &t->frame_index,
        &t->source_lines,  &t->communicator_index, &t->names.by_hash,
    };
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        *maps[i] = map_copy(maps[i]);

    UNSHARE(&t->settings);
    UNSHARE(&t->notices);
    UNSHARE(&t->call_names);
    UNSHARE(&t->kernels);
    UNSHARE(&t->streams);
    UNSHARE(&t->contexts);
    UNSHARE(&t->devices);
    UNSHARE(&t->threads);
    UNSHARE(&t->frames);
    UNSHARE(&t->communicators);

    UNSHARE(&t->names.texts);
    for (uint32_t i = 0; i < t->names.texts.count; i++)
        t->names.texts.at[i] = xstrdup(t->names.texts.at[i]);
}

struct trace *trace_take_events(struct trace *t)
{
    struct trace *taker = copy_of(t, 1, sizeof *t);

    unshare_tables(taker);
    FORGET(t->calls);
    FORGET(t->ops);
    FORGET(t->operands);
    FORGET(t->touches);
    FORGET(t->marks);
    FORGET(t->ranges);
    FORGET(t->reads);
    FORGET(t->earlier_runs);
    FORGET(t->samples);
    FORGET(t->collectives);

    VEC_PUSH(&t->operands, (struct operands){0});
    return taker;
}

uint32_t trace_name(struct trace *t, const char *text)
{
    return names_add(&t->names, text);
}

const char *trace_text(const struct trace *t, uint32_t name)
{
    return names_text(&t->names, name);
}

/* Looks `key` up for a table of `count` entries. A new key gets the index `count`, and the caller
 * must then append its entry. */
static uint32_t index_for(struct map *map, uint64_t key, uint32_t count)
{
    uint32_t index = map_get(map, key);
    if (index != NONE)
        return index;

    map_set(map, key, count);
    return count;
}

/* Likewise for a table with 16-bit indices, which may be full. */
static uint16_t small_index_for(struct trace *t, struct map *map, uint64_t key, uint32_t count)
{
    if (count < MAX_SMALL_TABLE || map_get(map, key) != NONE)
        return (uint16_t)index_for(map, key, count);

    trace_notice(
        t, NOTICE_PLAIN,
        "the trace has more than %d threads, contexts or names of calls; the rest are taken for "
        "one",
        MAX_SMALL_TABLE);
    return MAX_SMALL_TABLE - 1;
}

uint16_t trace_call_name(struct trace *t, const char *name)
{
    uint32_t stem = names_add_n(&t->names, name, api_stem(name));
    uint16_t index = small_index_for(t, &t->call_name_index, stem, t->call_names.count);

    if (index == t->call_names.count)
        VEC_PUSH(&t->call_names, (struct call_name){.name = stem, .api = api_find(name)});
    return index;
}

uint16_t trace_thread(struct trace *t, int64_t id)
{
    uint16_t index = small_index_for(t, &t->thread_index, (uint64_t)id, t->threads.count);

    if (index == t->threads.count)
        VEC_PUSH(&t->threads, (struct thread){.id = id});
    return index;
}

uint32_t trace_device(struct trace *t, uint32_t id)
{
    uint32_t index = index_for(&t->device_index, id, t->devices.count);

    if (index == t->devices.count)
        VEC_PUSH(&t->devices, (struct device){.id = id});
    return index;
}

uint16_t trace_context(struct trace *t, uint32_t id, uint32_t device_id)
{
    uint64_t key = key_pair(device_id, id);
    uint16_t index = small_index_for(t, &t->context_index, key, t->contexts.count);

    if (index == t->contexts.count)
        VEC_PUSH(&t->contexts, (struct context){.device = trace_device(t, device_id)});
    return index;
}

uint32_t trace_stream(struct trace *t, uint16_t context, uint64_t key)
{
    uint64_t key_in_context = hash_word(hash_word(0, context), key);
    uint32_t index = index_for(&t->stream_index, key_in_context, t->streams.count);

    if (index == t->streams.count)
        VEC_PUSH(&t->streams, (struct stream){.id = NONE, .context = context});
    return index;
}

uint32_t trace_kernel(struct trace *t, const struct kernel *kernel)
{
    uint32_t index =
        map_intern(&t->kernel_index, t->kernels.at, t->kernels.count, kernel, sizeof *kernel);

    if (index == t->kernels.count)
        VEC_PUSH(&t->kernels, *kernel);
    return index;
}

uint32_t trace_frame(struct trace *t, struct frame frame)
{
    uint32_t index =
        map_intern(&t->frame_index, t->frames.at, t->frames.count, &frame, sizeof frame);

    if (index == t->frames.count)
        VEC_PUSH(&t->frames, frame);
    return index;
}

/* Calls without operands share entry 0, so that launches take no room here. */
void trace_set_operands(struct trace *t, struct call *call, struct operands operands)
{
    if (call->operands)
        t->operands.at[call->operands] = operands;
    else if (operands.object || operands.bytes)
        call->operands = VEC_PUSH(&t->operands, operands);
}

void trace_set_source(struct trace *t, uint32_t file, uint32_t line, const char *text)
{
    map_set(&t->source_lines, key_pair(file, line), trace_name(t, text));
}

const char *trace_source(const struct trace *t, uint32_t file, uint32_t line)
{
    uint32_t text = map_get(&t->source_lines, key_pair(file, line));

    if (text == NONE)
        return NULL;
    return trace_text(t, text);
}

/* Returns the notice's name. */
__attribute__((format(printf, 3, 0))) static uint32_t
add_notice(struct trace *t, enum notice_kind kind, const char *format, va_list args)
{
    char text[MAX_NOTICE_BYTES];
    vsnprintf(text, sizeof text, format, args);

    struct trace_notice notice = {.kind = kind, .text = trace_name(t, text)};
    for (uint32_t i = 0; i < t->notices.count; i++)
        if (t->notices.at[i].text == notice.text)
            return notice.text;

    VEC_PUSH(&t->notices, notice);
    return notice.text;
}

void trace_notice(struct trace *t, enum notice_kind kind, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    add_notice(t, kind, format, args);
    va_end(args);
}

void trace_incomplete(struct trace *t, enum notice_kind kind, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    uint32_t reason = add_notice(t, kind, format, args);
    va_end(args);

    if (!t->why_incomplete)
        t->why_incomplete = reason;
}

const char *trace_setting(const struct trace *t, const char *variable)
{
    size_t length = strlen(variable);

    for (uint32_t i = 0; i < t->settings.count; i++) {
        const char *setting = trace_text(t, t->settings.at[i]);

        if (strncmp(setting, variable, length) == 0 && setting[length] == '=')
            return setting + length + 1;
    }
    return NULL;
}
