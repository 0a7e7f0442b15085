/* A trace's tables, in which each thread, stream, kernel and frame stands once. */
#include "trace/trace.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"

_Static_assert(sizeof(struct kernel) == 56 && sizeof(struct frame) == 32,
               "interned by their bytes, so they must have no padding");

/* Tables with 16-bit indices stop growing here; what comes later shares the last entry. */
enum { SMALL_TABLE_MAX = UINT16_MAX - 1 };

struct trace *trace_new(const char *path)
{
    struct trace *t = xcalloc(1, sizeof *t);
    t->path = trace_name(t, path);
    t->rank = -1;
    t->start_ns = INT64_MAX;
    t->end_ns = INT64_MIN;
    VEC_PUSH(&t->frames, (struct frame){0});
    VEC_PUSH(&t->operands, (struct operands){0});
    return t;
}

void trace_close(struct trace *t)
{
    if (!t)
        return;
    void *arrays[] = {t->calls.at,      t->ops.at,     t->marks.at,    t->lockouts.at,
                      t->ranges.at,     t->reads.at,   t->settings.at, t->notices.at,
                      t->call_names.at, t->kernels.at, t->streams.at,  t->contexts.at,
                      t->devices.at,    t->threads.at, t->frames.at,   t->operands.at};
    struct map *maps[] = {&t->call_name_index, &t->kernel_index, &t->stream_index,
                          &t->context_index,   &t->device_index, &t->thread_index,
                          &t->frame_index,     &t->source_lines};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    names_free(&t->names);
    free(t);
}

uint32_t trace_name(struct trace *t, const char *text)
{
    return names_add(&t->names, text);
}

const char *trace_text(const struct trace *t, uint32_t name)
{
    return names_text(&t->names, name);
}

/* The index under `key`, which is `count` if the caller must now append the entry. */
static uint32_t index_for(struct map *map, uint64_t key, uint32_t count)
{
    uint32_t index = map_get(map, key);
    if (index == NONE)
        map_set(map, key, index = count);
    return index;
}

static uint16_t small_index_for(struct trace *t, struct map *map, uint64_t key, uint32_t count)
{
    if (count == SMALL_TABLE_MAX && map_get(map, key) == NONE) {
        trace_notice(t,
                     "it has more than %d threads, contexts or names of calls; the rest are "
                     "taken for one",
                     SMALL_TABLE_MAX);
        return SMALL_TABLE_MAX - 1;
    }
    return (uint16_t)index_for(map, key, count);
}

uint16_t trace_call_name(struct trace *t, const char *name)
{
    uint32_t stem = names_add_n(&t->names, name, api_stem(name));
    uint16_t index = small_index_for(t, &t->call_name_index, stem, t->call_names.count);
    if (index == t->call_names.count)
        VEC_PUSH(&t->call_names, (struct call_name){stem, api_find(name)});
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
    uint16_t index =
        small_index_for(t, &t->context_index, key_pair(device_id, id), t->contexts.count);
    if (index == t->contexts.count)
        VEC_PUSH(&t->contexts, (struct context){trace_device(t, device_id)});
    return index;
}

uint32_t trace_stream(struct trace *t, uint16_t context, uint64_t key)
{
    uint32_t index =
        index_for(&t->stream_index, hash_word(hash_word(0, context), key), t->streams.count);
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
    return text == NONE ? NULL : trace_text(t, text);
}

void trace_notice(struct trace *t, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    uint32_t name = trace_name(t, text);
    for (uint32_t i = 0; i < t->notices.count; i++)
        if (t->notices.at[i] == name)
            return;
    VEC_PUSH(&t->notices, name);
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

bool kernel_is_collective(const struct trace *t, const struct kernel *k)
{
    return strstr(trace_text(t, k->name), "nccl");
}
