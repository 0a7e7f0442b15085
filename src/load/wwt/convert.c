/* Turns a recording's ids into a trace's indices. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "load/wwt/recording.h"
#include "wire/environment.h"

/* The recorder is gone this soon after an exit; if it lived on, that was an exec that failed. */
#define LONGEST_EXIT_NS INT64_C(6000000000)

static uint32_t push_symbols(struct recording *r, struct frame frame, uint32_t symbol)
{
    uint32_t last = symbol;
    while (r->symbols.at[last].outer != NONE)
        last = r->symbols.at[last].outer;
    for (uint32_t i = last + 1; i-- > symbol;) {
        const struct symbol *s = &r->symbols.at[i];
        frame.function = s->function;
        frame.file = s->file;
        frame.line = s->line;
        frame.flags = s->flags;
        frame.outer = trace_frame(r->trace, frame);
    }
    return frame.outer;
}

/* Of the frames of --fix only the innermost stays, and only in a call of its own. */
static uint32_t without_remedy(struct trace *t, uint32_t stack, uint32_t outside)
{
    struct frame innermost = t->frames.at[stack];
    innermost.outer = outside;
    bool is_programs = strcmp(trace_text(t, innermost.function), FIX_FORWARDER) == 0;
    return is_programs ? outside : trace_frame(t, innermost);
}

static uint32_t frames_of(struct recording *r, const struct raw_stack *stack)
{
    uint32_t outer = 0;
    for (uint32_t i = stack->head.python_frames; i-- > 0;) {
        uint32_t symbol =
            map_get(&r->python_of, r->words.at[stack->first_word + stack->head.addresses + i]);
        if (symbol != NONE)
            outer = push_symbols(r, (struct frame){.outer = outer, .kind = FRAME_PYTHON}, symbol);
    }
    uint32_t outside_remedy = outer;
    for (uint32_t i = stack->head.addresses; i-- > 0;) {
        struct place place = recording_place(r, stack, i);
        if (place.module == NONE || r->modules.at[place.module].is_tool)
            continue;
        struct frame frame = {place.offset, outer, .module = r->modules.at[place.module].path};
        uint32_t symbol = map_get(&r->symbol_at, place_key(place));
        outer = symbol == NONE ? trace_frame(r->trace, frame) : push_symbols(r, frame, symbol);
        if (!ends_with(trace_text(r->trace, frame.module), FIX_LIBRARY))
            outside_remedy = outer;
    }
    return outer == outside_remedy ? outer : without_remedy(r->trace, outer, outside_remedy);
}

static uint32_t kernel_of(struct recording *r, const struct shape_record *shape)
{
    uint32_t name = recording_name(r, shape->name);
    return trace_kernel(r->trace, &(struct kernel){
                                      .local_total_bytes = shape->local_total_bytes,
                                      .name = name,
                                      .grid = {shape->grid[0], shape->grid[1], shape->grid[2]},
                                      .block = {shape->block[0], shape->block[1], shape->block[2]},
                                      .shared_bytes = shape->shared_bytes,
                                      .registers = shape->registers,
                                      .prints = map_get(&r->printers, name) != NONE,
                                      .max_threads = shape->max_threads,
                                      .max_shared_bytes = shape->max_shared_bytes,
                                  });
}

static int compare_ranges(const void *left, const void *right)
{
    const struct raw_range *a = left, *b = right;
    return a->record.at_ns != b->record.at_ns ? compare64(a->record.at_ns, b->record.at_ns)
                                              : compare64(a->order, b->order);
}

/* Ranges that were never closed last to the end. */
static void pair_ranges(struct recording *r)
{
    struct trace *t = r->trace;
    struct map innermost = {0};
    uint32_t *enclosing = new_indices(r->ranges.count);
    VEC_SORT(&r->ranges, compare_ranges);
    for (const struct raw_range *raw = r->ranges.at; raw && raw < r->ranges.at + r->ranges.count;
         raw++) {
        uint64_t key =
            raw->record.handle ? ~raw->record.handle : key_pair(raw->thread, raw->record.domain);
        uint32_t open = map_get(&innermost, key);
        if (raw->opens) {
            enclosing[t->ranges.count] = open;
            struct range range = {raw->record.at_ns, t->end_ns, recording_name(r, raw->record.name),
                                  raw->thread};
            map_set(&innermost, key, VEC_PUSH(&t->ranges, range));
        } else if (open != NONE) {
            t->ranges.at[open].end_ns = raw->record.at_ns;
            map_set(&innermost, key, enclosing[open]);
        }
    }
    map_free(&innermost);
    free(enclosing);
}

/* An op runs in its call's stream, and tells us the number that CUPTI has for that stream. A sample
 * of each stream's calls will do. */
static void link_streams(struct trace *t)
{
    enum { SAMPLE = 64, THEN_EVERY = 4096 };
    struct map stream_of_call = {0};
    uint32_t *seen = xcalloc(t->streams.count, sizeof *seen);
    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        enum api_kind kind = call_kind(t, call);
        if (call->stream == NONE || call->flags & CALL_CAPTURED ||
            (kind != API_LAUNCH && kind != API_COPY && kind != API_MEMSET))
            continue;
        if (++seen[call->stream] <= SAMPLE || seen[call->stream] % THEN_EVERY == 0)
            map_set(&stream_of_call, call->correlation, call->stream);
    }
    for (uint32_t i = 0; i < t->ops.count; i++) {
        uint32_t stream = map_get(&stream_of_call, t->ops.at[i].call);
        if (stream != NONE)
            t->streams.at[stream].id = t->ops.at[i].stream;
        t->ops.at[i].stream = NONE;
    }
    map_free(&stream_of_call);
    free(seen);
}

static void resolve_ids(struct recording *r)
{
    struct trace *t = r->trace;
    uint32_t *stacks = new_indices(r->stacks.count), *kernels = new_indices(r->shapes.count);
    for (uint32_t i = 0; i < r->stacks.count; i++)
        stacks[i] = frames_of(r, &r->stacks.at[i]);
    for (uint32_t i = 0; i < r->shapes.count; i++)
        kernels[i] = kernel_of(r, &r->shapes.at[i]);
    recording_resolve_calls(r, stacks, kernels);
    for (uint32_t i = 0; i < t->ops.count; i++)
        t->ops.at[i].kernel = through(&r->shape_of, kernels, t->ops.at[i].kernel, NONE);
    for (uint32_t i = 0; i < t->reads.count; i++) {
        t->reads.at[i].function = recording_name(r, t->reads.at[i].function);
        t->reads.at[i].stack = through(&r->stack_of, stacks, t->reads.at[i].stack, 0);
    }
    free(stacks);
    free(kernels);
}

struct trace *recording_to_trace(struct recording *r)
{
    struct trace *t = r->trace;
    int64_t start_ns = t->start_ns;
    bool exited = start_ns >= 0 && r->exit_ns > start_ns &&
                  max64(r->alive_ns, 0) - r->exit_ns < LONGEST_EXIT_NS;
    t->tool = trace_name(t, "whywait");
    t->own_format = true;
    t->evidence |= SHOWS_RESULTS | SHOWS_ARGUMENTS | SHOWS_ADDRESSES | SHOWS_SETTINGS | SHOWS_START;
    t->end_ns = exited ? r->exit_ns : r->alive_ns;
    if (exited)
        t->ending = ENDING_EXIT;
    else if (!r->is_cut)
        t->ending = ENDING_SIGNAL;
    resolve_ids(r);
    pair_ranges(r);
    link_streams(t);
    trace_finish(t);
    t->exit_ns = exited ? min64(r->exit_ns - start_ns, t->end_ns) : 0;
    r->trace = NULL;
    return t;
}
