/* Files each record away. Nothing in a record is trusted, and no id is looked up yet, because its
 * definition may come later. */
#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"
#include "load/wwt/recording.h"
#include "wire/environment.h"

struct record {
    union {
        struct id_record id;
        struct time_record time;
        struct count_record count;
        struct process_record process;
        struct context_record context;
        struct module_record module;
        struct stack_record stack;
        struct python_record python;
        struct shape_record shape;
        struct call_record call;
        struct open_call_record open;
        struct op_record op;
        struct mark_record mark;
        struct range_record range;
        struct clock_record clock;
        struct outcome_record outcome;
        struct symbol_record symbol;
    };
    enum record_kind kind;
    unsigned flags;
    uint32_t thread;
    const char *tail;
    size_t tail_bytes;
};

static uint32_t next_text(struct recording *r, struct record *record)
{
    size_t length = strnlen(record->tail, record->tail_bytes);
    uint32_t name = names_add_n(&r->trace->names, record->tail, length);
    length += length < record->tail_bytes;
    record->tail += length;
    record->tail_bytes -= length;
    return name;
}

static void take_process(struct recording *r, struct record *record)
{
    struct trace *t = r->trace;
    t->start_ns = record->process.start_ns;
    t->pid = record->process.pid;
    t->rank = record->process.rank < 0 ? -1 : record->process.rank;
    next_text(r, record); /* the host */
    t->command = next_text(r, record);
    t->pinpointed = record->flags & PROCESS_PINPOINTS;
    t->evidence |= record->flags & PROCESS_SEES_CLOCKS ? SHOWS_CLOCKS : 0;
}

static void take_setting(struct recording *r, struct record *record)
{
    uint32_t setting = next_text(r, record);
    VEC_PUSH(&r->trace->settings, setting);
}

static void take_notice(struct recording *r, struct record *record)
{
    uint32_t text = next_text(r, record);
    r->is_cut |= record->flags & NOTICE_IS_LAST;
    if (record->flags & NOTICE_IS_FATAL)
        r->refusal = text;
    else
        trace_notice(r->trace, "%s", trace_text(r->trace, text));
}

static void take_name(struct recording *r, struct record *record)
{
    map_set(&r->name_of, record->id.id, next_text(r, record));
}

static void take_thread(struct recording *r, struct record *record)
{
    uint16_t thread = trace_thread(r->trace, record->thread);
    r->trace->threads.at[thread].name = next_text(r, record);
}

static void take_context(struct recording *r, struct record *record)
{
    struct trace *t = r->trace;
    const struct context_record *c = &record->context;
    uint16_t context = trace_context(t, c->id, c->device);
    map_set(&r->context_of, c->id, context);
    t->devices.at[t->contexts.at[context].device] = (struct device){
        .id = c->device,
        .name = next_text(r, record),
        .major = c->major,
        .minor = c->minor,
        .sms = c->sms,
        .threads_per_sm = c->threads_per_sm,
        .blocks_per_sm = c->blocks_per_sm,
        .registers_per_sm = c->registers_per_sm,
        .shared_bytes_per_sm = c->shared_bytes_per_sm,
        .threads_per_block = c->threads_per_block,
        .shared_bytes_per_block = c->shared_bytes_per_block,
    };
}

static void take_module(struct recording *r, struct record *record)
{
    struct module module = {.place = record->module, .path = next_text(r, record)};
    module.build_id = next_text(r, record);
    const char *name = base_name(trace_text(r->trace, module.path));
    module.is_tool = contains_any(name, LIST(RECORD_LIBRARY, "libcupti", "libcuda.so"));
    r->trace->was_fixed |= starts_with(name, FIX_LIBRARY);
    r->trace->uses_mpi |= starts_with(name, "libmpi");
    VEC_PUSH(&r->modules, module);
}

static void take_stack(struct recording *r, struct record *record)
{
    size_t count = (size_t)record->stack.addresses + record->stack.python_frames;
    if (count > record->tail_bytes / sizeof(uint64_t))
        return;
    map_set(&r->stack_of, record->stack.id,
            VEC_PUSH(&r->stacks, (struct raw_stack){record->stack, r->words.count}));
    for (size_t i = 0; i < count; i++) {
        uint64_t word;
        memcpy(&word, record->tail + i * sizeof word, sizeof word);
        VEC_PUSH(&r->words, word);
    }
}

static void take_python(struct recording *r, struct record *record)
{
    struct symbol symbol = {
        .file = next_text(r, record), .line = record->python.line, .outer = NONE};
    symbol.function = next_text(r, record);
    map_set(&r->python_of, record->python.id, VEC_PUSH(&r->symbols, symbol));
}

static void take_shape(struct recording *r, struct record *record)
{
    map_set(&r->shape_of, record->shape.id, VEC_PUSH(&r->shapes, record->shape));
}

static void take_printer(struct recording *r, struct record *record)
{
    map_set(&r->printers, next_text(r, record), true);
}

static void take_call(struct recording *r, struct record *record)
{
    struct raw_call call = {record->call, trace_thread(r->trace, record->thread),
                            record->flags & CALL_RECORD_PINPOINTED ? CALL_PINPOINTED : 0};
    VEC_PUSH(&r->calls, call);
    r->trace->api_records++;
}

/* Only a thread's last one can have stayed open. */
static void take_open_call(struct recording *r, struct record *record)
{
    struct raw_call call = {record->open.call,
                            trace_thread(r->trace, (uint32_t)record->open.thread), CALL_UNFINISHED};
    uint32_t index = map_get(&r->open_call_of, call.thread);
    if (index == NONE)
        map_set(&r->open_call_of, call.thread, VEC_PUSH(&r->open_calls, call));
    else
        r->open_calls.at[index] = call;
}

static void take_op(struct recording *r, struct record *record)
{
    const struct op_record *op = &record->op;
    r->trace->kernel_records += record->kind == RECORD_KERNEL;
    VEC_PUSH(&r->trace->ops,
             (struct op){
                 .start_ns = op->start_ns,
                 .end_ns = op->end_ns,
                 .bytes = op->bytes,
                 .call = op->correlation,
                 .stream = op->stream,
                 .kernel = op->shape,
                 .kind = record->kind == RECORD_KERNEL ? OP_KERNEL
                         : record->kind == RECORD_COPY ? OP_COPY
                                                       : OP_MEMSET,
                 .direction = op->direction <= COPY_H2H ? (uint8_t)op->direction : COPY_UNKNOWN,
                 .memory = op->memory <= MEMORY_MANAGED ? (uint8_t)op->memory : MEMORY_UNKNOWN,
             });
}

static void take_mark(struct recording *r, struct record *record)
{
    const struct mark_record *m = &record->mark;
    struct mark mark = {m->start_ns, m->end_ns, m->correlation,
                        .thread = trace_thread(r->trace, record->thread)};
    mark.kind = m->kind == MARK_RECORD_QUEUE_FULL ? MARK_QUEUE_FULL
                : m->kind == MARK_RECORD_LOADING  ? MARK_LOADING
                                                  : MARK_TOOL;
    if (m->kind <= MARK_RECORD_TOOL)
        VEC_PUSH(&r->trace->marks, mark);
}

static void take_range(struct recording *r, struct record *record)
{
    struct raw_range range = {record->range, r->ranges.count,
                              trace_thread(r->trace, record->thread), record->flags & RANGE_OPENS};
    VEC_PUSH(&r->ranges, range);
}

static void take_clock(struct recording *r, struct record *record)
{
    struct clock_read read = {record->clock.at_ns, record->clock.function, record->clock.stack,
                              .thread = trace_thread(r->trace, record->thread)};
    map_set(&r->last_read_of, record->thread, VEC_PUSH(&r->trace->reads, read));
}

static void take_calendar(struct recording *r, struct record *record)
{
    uint32_t read = map_get(&r->last_read_of, record->thread);
    if (read != NONE)
        r->trace->reads.at[read].for_calendar = true;
}

static void take_dropped(struct recording *r, struct record *record)
{
    r->trace->dropped_records += (uint32_t)record->count.count;
}

static void take_alive(struct recording *r, struct record *record)
{
    r->alive_ns = record->time.at_ns;
}

static void take_exit(struct recording *r, struct record *record)
{
    r->exit_ns = record->time.at_ns;
}

static void take_late_fault(struct recording *r, struct record *record)
{
    if (api_is_fault((uint16_t)record->count.count))
        r->trace->late_fault = (uint16_t)record->count.count;
}

static void take_outcome(struct recording *r, struct record *record)
{
    r->trace->signal = record->outcome.signal;
    r->trace->was_interrupted = record->flags & (OUTCOME_TIMED_OUT | OUTCOME_INTERRUPTED);
    r->trace->timed_out = record->flags & OUTCOME_TIMED_OUT;
}

/* A second symbol for a place is the function that the first is inlined into. */
static void take_symbol(struct recording *r, struct record *record)
{
    struct symbol symbol = {
        .function = next_text(r, record), .line = record->symbol.line, .outer = NONE};
    symbol.file = next_text(r, record);
    symbol.flags = record->flags & SYMBOL_RETURNS_NOTHING ? FRAME_RETURNS_NOTHING : 0;
    uint64_t key = place_key((struct place){record->symbol.module, record->symbol.offset});
    uint32_t index = VEC_PUSH(&r->symbols, symbol);
    if (index && key == r->last_place_key)
        r->symbols.at[index - 1].outer = index;
    else
        map_set(&r->symbol_at, key, index);
    r->last_place_key = key;
}

static void take_source(struct recording *r, struct record *record)
{
    uint32_t file = next_text(r, record), text = next_text(r, record);
    trace_set_source(r->trace, file, record->id.id, trace_text(r->trace, text));
}

static void take_sealed(struct recording *r, struct record *record)
{
    (void)record;
    r->is_sealed = true;
}

static const struct {
    void (*take)(struct recording *r, struct record *record);
    size_t body_bytes;
} kinds[RECORD_KIND_COUNT] = {
    [RECORD_PROCESS] = {take_process, sizeof(struct process_record)},
    [RECORD_SETTING] = {take_setting, 0},
    [RECORD_NOTICE] = {take_notice, 0},
    [RECORD_NAME] = {take_name, sizeof(struct id_record)},
    [RECORD_THREAD] = {take_thread, 0},
    [RECORD_CONTEXT] = {take_context, sizeof(struct context_record)},
    [RECORD_MODULE] = {take_module, sizeof(struct module_record)},
    [RECORD_STACK] = {take_stack, sizeof(struct stack_record)},
    [RECORD_PYTHON] = {take_python, sizeof(struct python_record)},
    [RECORD_SHAPE] = {take_shape, sizeof(struct shape_record)},
    [RECORD_PRINTER] = {take_printer, 0},
    [RECORD_CALL] = {take_call, sizeof(struct call_record)},
    [RECORD_OPEN_CALL] = {take_open_call, sizeof(struct open_call_record)},
    [RECORD_KERNEL] = {take_op, sizeof(struct op_record)},
    [RECORD_COPY] = {take_op, sizeof(struct op_record)},
    [RECORD_MEMSET] = {take_op, sizeof(struct op_record)},
    [RECORD_MARK] = {take_mark, sizeof(struct mark_record)},
    [RECORD_RANGE] = {take_range, sizeof(struct range_record)},
    [RECORD_CLOCK] = {take_clock, sizeof(struct clock_record)},
    [RECORD_CALENDAR] = {take_calendar, 0},
    [RECORD_DROPPED] = {take_dropped, sizeof(struct count_record)},
    [RECORD_ALIVE] = {take_alive, sizeof(struct time_record)},
    [RECORD_EXIT] = {take_exit, sizeof(struct time_record)},
    [RECORD_LATE_FAULT] = {take_late_fault, sizeof(struct count_record)},
    [RECORD_OUTCOME] = {take_outcome, sizeof(struct outcome_record)},
    [RECORD_SYMBOL] = {take_symbol, sizeof(struct symbol_record)},
    [RECORD_SOURCE] = {take_source, sizeof(struct id_record)},
    [RECORD_SEALED] = {take_sealed, 0},
};

void recording_take(struct recording *r, uint32_t thread, struct record_head head, const char *body)
{
    if (head.kind >= RECORD_KIND_COUNT || !kinds[head.kind].take)
        return;
    size_t bytes = (size_t)min64(head.bytes, (int64_t)kinds[head.kind].body_bytes);
    struct record record = {
        .open = {.thread = 0}, head.kind, head.flags, thread, body + bytes, head.bytes - bytes};
    memcpy(&record.open, body, bytes); /* the largest body */
    kinds[head.kind].take(r, &record);
}

uint32_t recording_name(const struct recording *r, uint32_t id)
{
    uint32_t name = map_get(&r->name_of, id);
    return name == NONE ? 0 : name;
}

uint64_t place_key(struct place place)
{
    return hash_word(hash_word(0, place.module), place.offset);
}

/* After a dlclose, another module may have had the same addresses: the latest before counts. */
struct place recording_place(const struct recording *r, const struct raw_stack *stack, uint32_t i)
{
    uint64_t address = r->words.at[stack->first_word + i] - 1;
    uint32_t best = NONE;
    for (uint32_t m = 0; m < r->modules.count; m++) {
        const struct module_record *place = &r->modules.at[m].place;
        if (address >= place->start && address < place->end &&
            (best == NONE || (place->seen_ns <= stack->head.seen_ns &&
                              place->seen_ns > r->modules.at[best].place.seen_ns)))
            best = m;
    }
    return (struct place){best, address - (best == NONE ? 0 : r->modules.at[best].place.bias)};
}
