/* One function for each kind of record, which stores it in the recording. To read a new kind, write
 * its function and add a row to the table at the end.
 *
 * Nothing in a record is trusted. Its bytes are read only through next_fields() and next_text(),
 * which cannot pass its end. */
#include "load/wwt/records.h"

#include "base/text.h"
#include "load/wwt/collectives.h"
#include "wire/environment.h"

struct record {
    unsigned flags;
    uint32_t thread_id;

    /* The part of the body that has not been read yet. */
    const char *rest;
    size_t rest_bytes;
};

static void skip(struct record *record, size_t bytes)
{
    record->rest += bytes;
    record->rest_bytes -= bytes;
}

/* Reads a struct. A body may be shorter than its struct, and the missing fields are then zero. */
static inline void next_fields(struct record *record, void *fields, size_t bytes)
{
    if (record->rest_bytes < bytes) {
        memset(fields, 0, bytes);
        bytes = record->rest_bytes;
    }

    memcpy(fields, record->rest, bytes);
    skip(record, bytes);
}

/* The same for a body that most often has `usual_bytes`. Copies of a fixed size take no call. */
static inline void next_usual_fields(struct record *record, void *fields, size_t bytes,
                                     size_t usual_bytes)
{
    if (record->rest_bytes == usual_bytes) {
        memset((char *)fields + usual_bytes, 0, bytes - usual_bytes);
        next_fields(record, fields, usual_bytes);
    } else {
        next_fields(record, fields, bytes);
    }
}

/* Reads a text, which ends at a NUL or with the record, and returns its id in the trace's names. */
static uint32_t next_text(struct recording *r, struct record *record)
{
    size_t length = strnlen(record->rest, record->rest_bytes);
    uint32_t name = names_add_n(&r->trace->names, record->rest, length);

    skip(record, length);
    if (record->rest_bytes)
        skip(record, 1);
    return name;
}

static uint16_t thread_of(struct recording *r, const struct record *record)
{
    const struct trace *t = r->trace;

    /* All records of a block are of one thread. */
    if (!t->threads.count || t->threads.at[r->last_thread].id != record->thread_id)
        r->last_thread = trace_thread(r->trace, record->thread_id);
    return r->last_thread;
}

/* The process and its surroundings. */

static void take_process(struct recording *r, struct record *record)
{
    struct trace *t = r->trace;
    struct process_record process;
    next_fields(record, &process, sizeof process);

    t->start_ns = process.start_ns;
    t->pid = process.pid;
    t->rank = (int32_t)max64(process.rank, -1);

    next_text(r, record); /* the host's name */
    t->command = next_text(r, record);

    t->has_more_words = record->flags & PROCESS_HAS_ARGUMENTS;
    t->pinpointed = record->flags & PROCESS_PINPOINTS;
    if (record->flags & PROCESS_SEES_CLOCKS)
        t->evidence |= SHOWS_CLOCKS;
}

static void take_anchor(struct recording *r, struct record *record)
{
    next_fields(record, &r->anchor, sizeof r->anchor);
}

static void take_setting(struct recording *r, struct record *record)
{
    uint32_t setting = next_text(r, record);
    VEC_PUSH(&r->trace->settings, setting);
}

static void take_notice(struct recording *r, struct record *record)
{
    uint32_t text = next_text(r, record);

    if (record->flags & NOTICE_IS_LAST) {
        trace_incomplete(r->trace, NOTICE_PLAIN, "%s", trace_text(r->trace, text));
        r->is_cut = true;
    }

    if (record->flags & NOTICE_IS_FATAL)
        r->fatal_notice = text;
    else
        trace_notice(r->trace, NOTICE_PLAIN, "%s", trace_text(r->trace, text));
}

static void take_thread(struct recording *r, struct record *record)
{
    uint16_t thread = thread_of(r, record);
    r->trace->threads.at[thread].name = next_text(r, record);
}

static void take_context(struct recording *r, struct record *record)
{
    struct trace *t = r->trace;
    struct context_record c;
    next_fields(record, &c, sizeof c);

    uint16_t context = trace_context(t, c.id, c.device);
    map_set(&r->context_of, c.id, context);

    t->devices.at[t->contexts.at[context].device] = (struct device){
        .id = c.device,
        .name = next_text(r, record),
        .major = c.major,
        .minor = c.minor,
        .sms = c.sms,
        .threads_per_sm = c.threads_per_sm,
        .blocks_per_sm = c.blocks_per_sm,
        .registers_per_sm = c.registers_per_sm,
        .shared_bytes_per_sm = c.shared_bytes_per_sm,
        .threads_per_block = c.threads_per_block,
        .shared_bytes_per_block = c.shared_bytes_per_block,
    };
}

static void take_device(struct recording *r, struct record *record)
{
    struct device_record facts;
    next_fields(record, &facts, sizeof facts);

    uint32_t index = trace_device(r->trace, (uint32_t)facts.device);
    struct device *device = &r->trace->devices.at[index];
    device->memory_bytes = facts.memory_bytes;
    device->identity = facts.identity;
    device->reaches_pageable = record->flags & DEVICE_REACHES_PAGEABLE;

    if (record->flags & DEVICE_LACKS_FIX)
        r->trace->hazards |= HAZARD(KEEP_DRIVER);
}

static void take_managed_variable(struct recording *r, struct record *record)
{
    (void)record;
    r->trace->hazards |= HAZARD(KEEP_MANAGED);
}

static void take_module(struct recording *r, struct record *record)
{
    struct module module;
    next_fields(record, &module.mapping, sizeof module.mapping);
    module.path = next_text(r, record);
    module.build_id = next_text(r, record);

    const char *name = base_name(trace_text(r->trace, module.path));
    module.is_tool = contains_any(name, LIST(RECORD_LIBRARY, "libcupti", "libcuda.so"));
    VEC_PUSH(&r->modules, module);

    if (starts_with(name, FIX_LIBRARY))
        r->trace->was_fixed = true;
    if (starts_with(name, "libmpi"))
        r->trace->waits_for_ranks = true;

    r->trace->library_kinds |= library_kind_of(name);
    if (r->trace->library_kinds)
        r->trace->hazards |= HAZARD(KEEP_LIBRARY);
}

/* Definitions, which other records refer to by id. */

static void take_name(struct recording *r, struct record *record)
{
    struct id_record name;
    next_fields(record, &name, sizeof name);
    map_set(&r->name_of, name.id, next_text(r, record));
}

static void take_stack(struct recording *r, struct record *record)
{
    struct raw_stack stack = {.first_word = r->stack_words.count};
    next_fields(record, &stack.head, sizeof stack.head);

    size_t count = (size_t)stack.head.addresses + stack.head.python_frames;
    if (count > record->rest_bytes / sizeof(uint64_t))
        return;

    for (size_t i = 0; i < count; i++) {
        uint64_t word;
        next_fields(record, &word, sizeof word);
        VEC_PUSH(&r->stack_words, word);
    }
    VEC_PUSH(&r->stacks, stack);
}

static void take_python_frame(struct recording *r, struct record *record)
{
    struct python_record frame;
    next_fields(record, &frame, sizeof frame);

    struct symbol symbol = {.line = frame.line};
    symbol.file = next_text(r, record);
    symbol.function = next_text(r, record);
    if (record->flags & PYTHON_DROPS_RESULT)
        symbol.flags = FRAME_DROPS_RESULT;
    map_set(&r->python_symbol_of, frame.id, VEC_PUSH(&r->symbols, symbol));
}

static void take_shape(struct recording *r, struct record *record)
{
    struct shape_record shape;
    next_fields(record, &shape, sizeof shape);
    VEC_PUSH(&r->shapes, shape);
}

static void take_graph(struct recording *r, struct record *record)
{
    struct raw_graph graph = {.first_kernel = r->graph_kernels.count};
    next_fields(record, &graph.head, sizeof graph.head);

    struct graph_kernel kernel;
    while (record->rest_bytes >= sizeof kernel) {
        next_fields(record, &kernel, sizeof kernel);
        VEC_PUSH(&r->graph_kernels, kernel);
        graph.distinct_kernels++;
    }
    map_set(&r->graph_of, graph.head.id, VEC_PUSH(&r->graphs, graph));
}

static void take_printing_kernel(struct recording *r, struct record *record)
{
    map_set(&r->printing_kernels, next_text(r, record), true);
}

/* Events on the host. */

/* What was under way when the window opened counts from there. */
static void clip_to_window(const struct recording *r, int64_t *start_ns)
{
    if (r->window_start_ns && *start_ns < r->window_start_ns)
        *start_ns = r->window_start_ns;
}

static void take_earlier_call(struct recording *r, struct record *record)
{
    struct open_call_record earlier;
    next_fields(record, &earlier, sizeof earlier);

    struct raw_call call = {
        .record = earlier.call,
        .thread = trace_thread(r->trace, (uint32_t)earlier.thread),
        .flags = CALL_EARLIER | CALL_CAPTURED,
        .content = NONE,
    };
    VEC_PUSH(&r->calls, call);
}

static void take_call(struct recording *r, struct record *record)
{
    struct raw_call *call = VEC_NEXT(&r->calls);
    next_usual_fields(record, &call->record, sizeof call->record,
                      offsetof(struct call_record, object));
    clip_to_window(r, &call->record.start_ns);

    /* A call that --fix has queued is logged by the thread that submits it, and names its own. */
    if (record->flags & CALL_RECORD_QUEUED) {
        uint64_t origin;
        next_fields(record, &origin, sizeof origin);
        call->thread = trace_thread(r->trace, (uint32_t)origin);
    } else {
        call->thread = thread_of(r, record);
    }

    call->flags = 0;
    if (record->flags & CALL_RECORD_PINPOINTED)
        call->flags = CALL_PINPOINTED;
    if (record->flags & CALL_RECORD_COUNTED)
        call->flags |= CALL_COUNTED;

    /* A copy's content is recorded just before the copy. */
    call->content = NONE;
    if (call->record.source)
        call->content = map_get(&r->content_of, call->record.correlation);

    r->calls.count++;
    r->trace->api_records++;
}

/* A thread is in one call at a time, so each such record replaces the thread's previous one. */
static void take_open_call(struct recording *r, struct record *record)
{
    struct open_call_record open;
    next_fields(record, &open, sizeof open);
    clip_to_window(r, &open.call.start_ns);

    struct raw_call call = {
        .record = open.call,
        .thread = trace_thread(r->trace, (uint32_t)open.thread),
        .flags = CALL_UNFINISHED,
        .content = NONE,
    };

    uint32_t previous = map_get(&r->open_call_of, call.thread);
    if (previous == NONE)
        map_set(&r->open_call_of, call.thread, VEC_PUSH(&r->open_calls, call));
    else
        r->open_calls.at[previous] = call;
}

static void take_mark(struct recording *r, struct record *record)
{
    struct mark_record fields;
    next_fields(record, &fields, sizeof fields);

    struct mark mark = {
        .start_ns = fields.start_ns,
        .end_ns = fields.end_ns,
        .correlation = fields.correlation,
        .thread = thread_of(r, record),
        .kind = MARK_TOOL,
    };

    if (fields.kind == MARK_RECORD_QUEUE_FULL)
        mark.kind = MARK_QUEUE_FULL;
    else if (fields.kind == MARK_RECORD_LOADING)
        mark.kind = MARK_LOADING;
    else if (fields.kind > MARK_RECORD_TOOL)
        return; /* from a newer recorder */

    VEC_PUSH(&r->trace->marks, mark);
}

static void take_range_edge(struct recording *r, struct record *record)
{
    struct range_edge edge = {.thread = thread_of(r, record), .opens = record->flags & RANGE_OPENS};
    next_fields(record, &edge.record, sizeof edge.record);
    VEC_PUSH(&r->range_edges, edge);
}

static void take_clock_read(struct recording *r, struct record *record)
{
    struct clock_record fields;
    next_fields(record, &fields, sizeof fields);
    if (r->window_start_ns && fields.at_ns < r->window_start_ns)
        return;

    struct clock_read read = {
        .at_ns = fields.at_ns,
        .function = fields.function,
        .stack = fields.stack,
        .thread = thread_of(r, record),
        .is_scripts = record->flags & CLOCK_IS_SCRIPTS,
    };
    map_set(&r->last_read_of, record->thread_id, VEC_PUSH(&r->trace->reads, read));
}

static void take_calendar(struct recording *r, struct record *record)
{
    uint32_t read = map_get(&r->last_read_of, record->thread_id);
    if (read != NONE)
        r->trace->reads.at[read].for_calendar = true;
}

static void take_sample(struct recording *r, struct record *record)
{
    static const enum host_state states[SAMPLED_STATE_COUNT] = {
        [SAMPLED_RUNNING] = HOST_RUNNING,   [SAMPLED_PREEMPTED] = HOST_PREEMPTED,
        [SAMPLED_SLEEPING] = HOST_SLEEPING, [SAMPLED_LOCK] = HOST_LOCK,
        [SAMPLED_GIL] = HOST_GIL,           [SAMPLED_IO] = HOST_IO,
        [SAMPLED_POLL] = HOST_POLL,
    };
    struct sample_record fields;
    next_fields(record, &fields, sizeof fields);

    struct sample sample = {
        .start_ns = fields.at_ns,
        .end_ns = fields.at_ns,
        .stack = fields.stack,
        .thread = trace_thread(r->trace, fields.thread),
    };
    if (fields.state < SAMPLED_STATE_COUNT)
        sample.state = (uint8_t)states[fields.state];
    if (fields.flags & SAMPLED_IN_GC)
        sample.flags = SAMPLE_IN_GC;

    VEC_PUSH(&r->trace->samples, sample);
}

static void take_error_read(struct recording *r, struct record *record)
{
    struct time_record read;
    next_fields(record, &read, sizeof read);

    if (record->flags & ERROR_READ_IS_AWAITED)
        r->sees_error_reads = true;
    else
        VEC_PUSH(&r->error_reads, (struct error_read){read.at_ns, thread_of(r, record)});
}

/* The account of memory. */

static void take_addresses(struct recording *r, struct record *record)
{
    struct touches *touches = &r->trace->touches;
    struct addresses_record head;
    next_fields(record, &head, sizeof head);

    if (!head.key || head.count > record->rest_bytes / sizeof(uint64_t) ||
        map_get(&r->address_list_of, head.key) != NONE)
        return;

    struct address_list list = {
        .first = touches->addresses.count,
        .count = head.count,
        .is_complete = !(head.flags & ADDRESSES_INCOMPLETE),
        .points_to_host = head.flags & ADDRESSES_OF_HOST,
    };
    for (uint32_t i = 0; i < head.count; i++) {
        uint64_t address;
        next_fields(record, &address, sizeof address);
        VEC_PUSH(&touches->addresses, address);
    }

    map_set(&r->address_list_of, head.key, VEC_PUSH(&r->address_lists, list));
    touches->shows_handed = true;
}

static void take_content(struct recording *r, struct record *record)
{
    struct content_record content;
    next_fields(record, &content, sizeof content);
    map_set(&r->content_of, content.correlation, VEC_PUSH(&r->contents, content));
}

static void take_migration(struct recording *r, struct record *record)
{
    struct migration_record fields;
    next_fields(record, &fields, sizeof fields);

    struct migration migration = {
        .start_ns = fields.start_ns,
        .end_ns = fields.end_ns,
        .address = fields.address,
        .bytes = fields.bytes,
        .is_on_demand = record->flags & MIGRATION_ON_DEMAND,
        .is_to_host = record->flags & MIGRATION_TO_HOST,
        .evicts = record->flags & MIGRATION_EVICTS,
    };
    VEC_PUSH(&r->trace->touches.migrations, migration);
}

static void take_variables(struct recording *r, struct record *record)
{
    (void)record;
    r->trace->touches.has_variables = true;
}

static void take_communicator(struct recording *r, struct record *record)
{
    struct communicator_record fields;
    next_fields(record, &fields, sizeof fields);
    trace_describe_communicator(r->trace, fields.id, fields.size, fields.member);
}

static void take_collective(struct recording *r, struct record *record)
{
    struct collective_record fields;
    next_fields(record, &fields, sizeof fields);
    recording_enter_collective(r, thread_of(r, record), record->flags, &fields);
}

static void take_collective_end(struct recording *r, struct record *record)
{
    struct collective_end_record fields;
    next_fields(record, &fields, sizeof fields);
    recording_leave_collective(r, thread_of(r, record), &fields);
}

/* Work on the GPU. */

static void take_op(struct recording *r, struct record *record, enum op_kind kind)
{
    struct op_record fields;
    next_usual_fields(record, &fields, sizeof fields, offsetof(struct op_record, bytes));

    clip_to_window(r, &fields.start_ns);

    if (fields.direction > COPY_H2H)
        fields.direction = COPY_UNKNOWN;
    if (fields.memory > MEMORY_MANAGED)
        fields.memory = MEMORY_UNKNOWN;

    *VEC_NEXT(&r->trace->ops) = (struct op){
        .start_ns = fields.start_ns,
        .end_ns = fields.end_ns,
        .bytes = fields.bytes,
        .call = fields.correlation,
        .stream = fields.stream,
        .kernel = fields.shape,
        .kind = kind,
        .direction = (uint8_t)fields.direction,
        .memory = (uint8_t)fields.memory,
    };
    r->trace->ops.count++;
}

static void take_kernel(struct recording *r, struct record *record)
{
    take_op(r, record, OP_KERNEL);
    r->trace->kernel_records++;
}

static void take_graph_run(struct recording *r, struct record *record)
{
    take_op(r, record, OP_KERNEL);
    r->trace->ops.at[r->trace->ops.count - 1].kernel = SHAPE_OF_GRAPH_RUN;
}

static void take_copy(struct recording *r, struct record *record)
{
    take_op(r, record, OP_COPY);
    r->trace->ops.at[r->trace->ops.count - 1].peer = record->flags & COPY_PEER_MASK;
}

static void take_memset(struct recording *r, struct record *record)
{
    take_op(r, record, OP_MEMSET);
}

/* How the recording went, and how the program ended. */

static void take_dropped(struct recording *r, struct record *record)
{
    struct count_record dropped;
    next_fields(record, &dropped, sizeof dropped);
    r->trace->dropped_records += (uint32_t)dropped.count;
}

static void take_cost(struct recording *r, struct record *record)
{
    struct cost_record cost;
    next_fields(record, &cost, sizeof cost);

    if (record->flags & COST_OF_COUNTED)
        VEC_PUSH(&r->counted_costs, cost);
    else
        VEC_PUSH(&r->costs, cost);
}

static void take_alive(struct recording *r, struct record *record)
{
    struct time_record alive;
    next_fields(record, &alive, sizeof alive);
    r->alive_ns = alive.at_ns;
}

/* Memory from before may hold the address of anything, since no copy or launch was seen. */
static void take_window_start(struct recording *r, struct record *record)
{
    struct trace *t = r->trace;
    struct time_record start;
    next_fields(record, &start, sizeof start);
    if (t->start_ns < 0 || start.at_ns <= t->start_ns)
        return;

    /* One rank speaks for all, whose times differ a little. */
    if (t->rank <= 0)
        trace_notice(t, NOTICE_LATE_START, "the recording begins %s into the run",
                     duration(start.at_ns - t->start_ns).text);

    t->start_ns = r->window_start_ns = start.at_ns;
    t->touches.has_unread_past = true;
}

static void take_window_end(struct recording *r, struct record *record)
{
    take_alive(r, record);
    r->is_snapshot = true;
}

static void take_exit(struct recording *r, struct record *record)
{
    struct time_record exited;
    next_fields(record, &exited, sizeof exited);
    r->exit_ns = exited.at_ns;
}

static void take_late_fault(struct recording *r, struct record *record)
{
    struct count_record fault;
    next_fields(record, &fault, sizeof fault);

    uint16_t result = (uint16_t)fault.count;
    if (api_is_fault(result))
        r->trace->late_fault = result;
}

static void take_outcome(struct recording *r, struct record *record)
{
    struct outcome_record outcome;
    next_fields(record, &outcome, sizeof outcome);

    r->trace->signal = outcome.signal;
    r->trace->exit_status = outcome.status;
    r->trace->was_interrupted = record->flags & (OUTCOME_TIMED_OUT | OUTCOME_INTERRUPTED);
    r->trace->timed_out = record->flags & OUTCOME_TIMED_OUT;
}

/* Symbols and source lines, which are added after the run. */

static void take_symbol(struct recording *r, struct record *record)
{
    struct symbol_record fields;
    next_fields(record, &fields, sizeof fields);

    struct symbol symbol = {.line = fields.line};
    symbol.function = next_text(r, record);
    symbol.file = next_text(r, record);
    if (record->flags & SYMBOL_RETURNS_NOTHING)
        symbol.flags = FRAME_RETURNS_NOTHING;
    uint32_t index = VEC_PUSH(&r->symbols, symbol);

    /* A further symbol for the same place is the function that the previous one is inlined into. */
    uint64_t place = place_key((struct place){.module = fields.module, .offset = fields.offset});
    if (index > 0 && place == r->last_symbol_place)
        r->symbols.at[index - 1].is_inlined = true;
    else
        map_set(&r->symbol_at, place, index);
    r->last_symbol_place = place;
}

static void take_source_line(struct recording *r, struct record *record)
{
    struct id_record line;
    next_fields(record, &line, sizeof line);

    uint32_t file = next_text(r, record);
    uint32_t text = next_text(r, record);
    trace_set_source(r->trace, file, line.id, trace_text(r->trace, text));
}

static void take_use(struct recording *r, struct record *record)
{
    struct raw_use use = {.is_made = record->flags & USE_IS_MADE};
    next_fields(record, &use.record, sizeof use.record);
    VEC_PUSH(&r->uses, use);
}

static void take_sealed(struct recording *r, struct record *record)
{
    (void)record;
    r->is_sealed = true;
}

typedef void record_reader(struct recording *r, struct record *record);

static record_reader *const readers[RECORD_KIND_COUNT] = {
    [RECORD_PROCESS] = take_process,
    [RECORD_SETTING] = take_setting,
    [RECORD_NOTICE] = take_notice,
    [RECORD_NAME] = take_name,
    [RECORD_THREAD] = take_thread,
    [RECORD_CONTEXT] = take_context,
    [RECORD_MODULE] = take_module,
    [RECORD_STACK] = take_stack,
    [RECORD_PYTHON] = take_python_frame,
    [RECORD_SHAPE] = take_shape,
    [RECORD_PRINTER] = take_printing_kernel,
    [RECORD_CALL] = take_call,
    [RECORD_OPEN_CALL] = take_open_call,
    [RECORD_KERNEL] = take_kernel,
    [RECORD_COPY] = take_copy,
    [RECORD_MEMSET] = take_memset,
    [RECORD_MARK] = take_mark,
    [RECORD_RANGE] = take_range_edge,
    [RECORD_CLOCK] = take_clock_read,
    [RECORD_CALENDAR] = take_calendar,
    [RECORD_SAMPLE] = take_sample,
    [RECORD_DROPPED] = take_dropped,
    [RECORD_ALIVE] = take_alive,
    [RECORD_WINDOW_START] = take_window_start,
    [RECORD_WINDOW_END] = take_window_end,
    [RECORD_EARLIER_CALL] = take_earlier_call,
    [RECORD_EXIT] = take_exit,
    [RECORD_LATE_FAULT] = take_late_fault,
    [RECORD_OUTCOME] = take_outcome,
    [RECORD_SYMBOL] = take_symbol,
    [RECORD_SOURCE] = take_source_line,
    [RECORD_SEALED] = take_sealed,
    [RECORD_ERROR_READ] = take_error_read,
    [RECORD_USE] = take_use,
    [RECORD_DEVICE] = take_device,
    [RECORD_COMMUNICATOR] = take_communicator,
    [RECORD_COLLECTIVE] = take_collective,
    [RECORD_COLLECTIVE_END] = take_collective_end,
    [RECORD_MANAGED_VARIABLE] = take_managed_variable,
    [RECORD_ADDRESSES] = take_addresses,
    [RECORD_CONTENT] = take_content,
    [RECORD_MIGRATION] = take_migration,
    [RECORD_VARIABLES] = take_variables,
    [RECORD_ANCHOR] = take_anchor,
    [RECORD_COST] = take_cost,
    [RECORD_GRAPH] = take_graph,
    [RECORD_GRAPH_RUN] = take_graph_run,
};

void recording_take(struct recording *r, uint32_t thread, struct record_head head, const char *body)
{
    if (head.kind >= RECORD_KIND_COUNT || !readers[head.kind])
        return;

    struct record record = {
        .flags = head.flags,
        .thread_id = thread,
        .rest = body,
        .rest_bytes = head.bytes,
    };
    readers[head.kind](r, &record);
}
