/* Walks over the paths of the function that makes both reads, and keeps track of which registers
 * and memory hold a part of either time, and with which sign:
 *
 *     t0 = now();       t0 is +start
 *     t1 = now();       t1 is +stop
 *     ms = t1 - t0;     ms is +stop and -start: a timer
 *
 * Where one timer's stop is followed by another's start, the signs come out the other way round.
 * Helpers are entered if they lead to a read or are handed a time. No instruction is walked twice
 * in one stage, so the first path to reach it stands for all. */
#include "symbols/time_flow.h"

#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "base/map.h"
#include "symbols/code.h"
#include "symbols/x86.h"

/* A large main() has some thousands. The limit keeps one search to a few milliseconds. */
enum { MAX_INSTRUCTIONS = 20000 };
/* The words of memory that are remembered. When there is no room, one without a time goes. */
enum { MAX_CELLS = 96 };
enum { WORD_BYTES = 8 };

enum part { PLUS_START = 1, PLUS_STOP = 2, MINUS_START = 4, MINUS_STOP = 8 };
enum { BOTH_TIMES = PLUS_START | PLUS_STOP, DIFFERENCE = PLUS_STOP | MINUS_START };

/* Any value may be a pointer: so many bytes into a region. A constant points into REGION_FIXED.
 * Each value of which nothing is known gets a new region. */
enum { REGION_FIXED = 1, REGION_STACK, FIRST_NEW_REGION };

struct value {
    uint64_t offset;
    uint32_t region;
    uint8_t parts;     /* enum part */
    bool is_left_over; /* by an unknown callee, and not moved since */
};

struct cell {
    struct value address, value;
};

enum stage { BEFORE_START, BEFORE_STOP, AFTER_STOP };

/* The state on one path. */
struct machine {
    uint64_t at;
    enum stage stage;
    uint64_t returns[MAX_ROUTE];
    uint32_t depth;

    struct value registers[REGISTER_COUNT];
    struct cell cells[MAX_CELLS];
    uint32_t cell_count;

    uint8_t kept;        /* the parts that were stored where they outlive the function */
    bool handed_on_both; /* to code that was not followed */
};

struct search {
    const struct binary *binary;
    const struct route *routes[AFTER_STOP]; /* by stage: to the read that ends it */
    VEC(struct machine) todo;
    struct map seen;
    uint32_t next_region;
    bool reached_stop, has_difference, lost_track;
};

static const int arguments[] = {RDI, RSI, RDX, RCX, R8, R9, XMM0, XMM0 + 1, XMM0 + 2, XMM0 + 3};

static struct value new_value(struct search *s, unsigned parts)
{
    return (struct value){.region = s->next_region++, .parts = (uint8_t)parts};
}

static unsigned negated(unsigned parts)
{
    return (parts & BOTH_TIMES) << 2 | parts >> 2;
}

/* Memory. */

static struct cell *find_cell(struct machine *m, struct value address)
{
    for (uint32_t i = 0; i < m->cell_count; i++)
        if (m->cells[i].address.region == address.region &&
            m->cells[i].address.offset == address.offset)
            return &m->cells[i];
    return NULL;
}

static void forget_oldest_cell(struct machine *m)
{
    uint32_t oldest = 0;

    while (oldest < MAX_CELLS - 1 && m->cells[oldest].value.parts)
        oldest++;

    m->cell_count--;
    memmove(&m->cells[oldest], &m->cells[oldest + 1], (m->cell_count - oldest) * sizeof *m->cells);
}

static void store(struct machine *m, struct value address, struct value value)
{
    struct cell *cell = find_cell(m, address);

    if (!cell) {
        if (m->cell_count == MAX_CELLS)
            forget_oldest_cell(m);
        cell = &m->cells[m->cell_count++];
    }
    *cell = (struct cell){address, value};

    if (address.region != REGION_STACK)
        m->kept |= value.parts;
}

/* What is read twice is the same twice, as an unoptimised method's `this` must be. */
static struct value load(struct search *s, struct machine *m, struct value address)
{
    if (!find_cell(m, address))
        store(m, address, new_value(s, 0));
    return find_cell(m, address)->value;
}

/* Operands. */

/* Compilers also use addresses as sums, so this has the parts of its registers. */
static struct value address_of(struct search *s, const struct machine *m, const struct operand *o)
{
    struct value address = {.region = REGION_FIXED};

    if (o->reg != NO_REGISTER)
        address = m->registers[o->reg];
    if (o->index != NO_REGISTER)
        address = new_value(s, address.parts | m->registers[o->index].parts);

    address.offset += (uint64_t)o->number;
    return address;
}

static struct value get(struct search *s, struct machine *m, const struct operand *o)
{
    if (o->kind == OPERAND_REGISTER)
        return m->registers[o->reg];
    if (o->kind == OPERAND_MEMORY)
        return load(s, m, address_of(s, m, o));
    return (struct value){.region = REGION_FIXED, .offset = (uint64_t)o->number};
}

static void put(struct search *s, struct machine *m, const struct operand *o, struct value value)
{
    if (o->kind == OPERAND_NONE)
        return;

    if ((value.parts & DIFFERENCE) == DIFFERENCE)
        s->has_difference = true;
    value.is_left_over = false;
    if (o->kind == OPERAND_REGISTER)
        m->registers[o->reg] = value;
    else
        store(m, address_of(s, m, o), value);
}

static struct value compute(struct search *s, struct machine *m, const struct instruction *i)
{
    const struct operand *first = &i->sources[0], *second = &i->sources[1];

    if (i->source_count == 1 && !first->is_subtracted)
        return get(s, m, first);

    if (i->source_count == 2 && second->kind == OPERAND_CONSTANT) {
        struct value moved = get(s, m, first);

        moved.offset += (uint64_t)(second->is_subtracted ? -second->number : second->number);
        return moved;
    }

    /* Taking a time from itself is a step in dividing it by a constant, and changes no sign. */
    unsigned parts = 0;
    for (int n = 0; n < i->source_count; n++) {
        unsigned more = get(s, m, &i->sources[n]).parts;

        parts |= i->sources[n].is_subtracted && more != parts ? negated(more) : more;
    }
    return new_value(s, parts);
}

static void push(struct machine *m, struct value value)
{
    m->registers[RSP].offset -= WORD_BYTES;
    store(m, m->registers[RSP], value);
}

static struct value pop(struct search *s, struct machine *m)
{
    struct value value = load(s, m, m->registers[RSP]);

    m->registers[RSP].offset += WORD_BYTES;
    return value;
}

/* Calls. */

/* The parts that a callee gets, by value or in the first few members of an object. */
static unsigned parts_in_arguments(const struct machine *m)
{
    enum { OBJECT_BYTES = 64 };
    unsigned parts = 0;

    for (size_t a = 0; a < COUNT_OF(arguments); a++) {
        struct value argument = m->registers[arguments[a]];

        parts |= argument.parts;
        for (uint32_t i = 0; i < m->cell_count; i++)
            if (m->cells[i].address.region == argument.region &&
                m->cells[i].address.offset - argument.offset < OBJECT_BYTES)
                parts |= m->cells[i].value.parts;
    }
    return parts;
}

/* XMM0 is both a result and an argument. What an unknown callee may have left there goes no further
 * than the next one, or a time given to printf would come out of every call after it. */
static unsigned parts_in_result(struct machine *m)
{
    if (m->registers[XMM0].is_left_over)
        m->registers[XMM0].parts = 0;
    return parts_in_arguments(m);
}

/* What any callee may do to the registers. Its result has these parts, but is not taken for a
 * difference just because it was handed both, as printf may be. */
static void return_from_unknown(struct search *s, struct machine *m, unsigned parts)
{
    if ((parts & DIFFERENCE) == DIFFERENCE)
        parts = 0;

    for (int reg = 0; reg < REGISTER_COUNT; reg++) {
        bool is_saved = reg == RBX || reg == RSP || reg == RBP || (reg > R11 && reg < XMM0);

        if (!is_saved)
            m->registers[reg] = new_value(s, reg == RAX || reg == XMM0 ? parts : 0);
    }
}

/* A clock returns the time, or writes it through its first or second argument. Those registers may
 * as well be left over from before, so only libc's clocks are taken to overwrite a time. */
static void read_clock(struct search *s, struct machine *m, const struct route *route,
                       unsigned part)
{
    uint8_t kept = m->kept;

    for (int reg = RSI; reg <= RDI; reg++) {
        struct value to = m->registers[reg];

        if (route->ends_in_libc || !load(s, m, to).parts)
            store(m, to, new_value(s, part));

        to.offset += WORD_BYTES;
        if (route->ends_in_libc)
            store(m, to, new_value(s, part));
    }

    if (m->registers[RSI].region == REGION_STACK || m->registers[RDI].region == REGION_STACK)
        m->kept = kept;
    return_from_unknown(s, m, part);
}

static void reach_read(struct search *s, struct machine *m)
{
    read_clock(s, m, s->routes[m->stage], m->stage == BEFORE_START ? PLUS_START : PLUS_STOP);
    m->stage++;
    s->reached_stop |= m->stage == AFTER_STOP;
}

static bool is_on_route(const struct search *s, const struct machine *m, uint64_t return_address)
{
    if (m->stage == AFTER_STOP)
        return false;

    const struct route *route = s->routes[m->stage];

    return m->depth < route->count && route->returns[m->depth] == return_address &&
           memcmp(route->returns, m->returns, m->depth * sizeof *m->returns) == 0;
}

static void enter(struct search *s, struct machine *m, uint64_t function)
{
    push(m, new_value(s, 0));
    m->returns[m->depth++] = m->at;
    m->at = function;
}

static void call(struct search *s, struct machine *m, const struct operand *target)
{
    uint64_t function = (uint64_t)target->number;
    bool is_known =
        target->kind == OPERAND_CONSTANT && binary_function_start(s->binary, function) == function;

    if (is_on_route(s, m, m->at)) {
        const struct route *route = s->routes[m->stage];

        if (m->depth + 1 == route->count)
            reach_read(s, m);
        else if (is_known)
            enter(s, m, function);
        else
            enter(s, m, binary_function_start(s->binary, route->returns[m->depth + 1] - 1));
        return;
    }

    /* The same helper may read the clock for others, too. */
    for (int stage = BEFORE_START; stage < AFTER_STOP; stage++) {
        const struct route *route = s->routes[stage];

        if (route->returns[route->count - 1] == m->at) {
            read_clock(s, m, route, 0);
            return;
        }
    }

    /* A callee that is handed a time is entered first. Should no path lead out of it again, the
     * walk goes on as if it were unknown. */
    unsigned parts = parts_in_arguments(m);
    struct machine skipped = *m;

    skipped.handed_on_both |= (parts & BOTH_TIMES) == BOTH_TIMES;
    return_from_unknown(s, &skipped, parts_in_result(&skipped));
    skipped.registers[XMM0].is_left_over = true;

    if (parts && is_known && m->depth < MAX_ROUTE) {
        VEC_PUSH(&s->todo, skipped);
        enter(s, m, function);
    } else {
        *m = skipped;
    }
}

/* False if this leaves the outermost function. */
static bool leave(struct search *s, struct machine *m)
{
    if (!m->depth) {
        unsigned returned = m->registers[RAX].parts | m->registers[RDX].parts;

        s->lost_track |= (returned & BOTH_TIMES) == BOTH_TIMES;
        return false;
    }

    pop(s, m);
    m->at = m->returns[--m->depth];
    return true;
}

/* A jump out of the binary is a call and a return in one. */
static bool jump(struct search *s, struct machine *m, const struct instruction *i)
{
    if (i->sources[0].kind == OPERAND_CONSTANT) {
        m->at = (uint64_t)i->sources[0].number;
        return true;
    }

    if (!leaves_binary(i)) {
        s->lost_track |= !m->depth;
        return false;
    }

    unsigned parts = parts_in_arguments(m);

    s->lost_track |= (parts & BOTH_TIMES) == BOTH_TIMES;
    return_from_unknown(s, m, parts_in_result(m));
    m->registers[XMM0].is_left_over = true;
    return leave(s, m);
}

/* The walk. */

/* False if the path ends. */
static bool execute(struct search *s, struct machine *m, const struct instruction *i)
{
    m->at = i->next;

    switch (i->action) {
    case ACTION_COMPUTE:
        put(s, m, &i->to, compute(s, m, i));
        return true;
    case ACTION_ADDRESS:
        put(s, m, &i->to, address_of(s, m, &i->sources[0]));
        return true;
    case ACTION_DIVIDE:
        put(s, m, &i->to, compute(s, m, i));
        m->registers[RDX] = new_value(s, m->registers[RAX].parts);
        return true;
    case ACTION_PUSH:
        push(m, get(s, m, &i->sources[0]));
        return true;
    case ACTION_POP:
        put(s, m, &i->to, pop(s, m));
        return true;
    case ACTION_LEAVE:
        m->registers[RSP] = m->registers[RBP];
        m->registers[RBP] = pop(s, m);
        return true;
    case ACTION_CALL:
        call(s, m, &i->sources[0]);
        return true;
    case ACTION_BRANCH:
        VEC_PUSH(&s->todo, *m);
        s->todo.at[s->todo.count - 1].at = (uint64_t)i->sources[0].number;
        return true;
    case ACTION_JUMP:
        return jump(s, m, i);
    case ACTION_RETURN:
        return leave(s, m);
    default:
        return false;
    }
}

static bool is_first_visit(struct search *s, const struct machine *m)
{
    uint64_t key = hash_word(hash_word(0, m->at), m->stage);

    key = hash_bytes(key, m->returns, m->depth * sizeof *m->returns);
    if (map_get(&s->seen, key) != NONE)
        return false;

    map_set(&s->seen, key, true);
    return true;
}

static void walk(struct search *s, struct machine *m)
{
    struct instruction instruction;

    /* A call that never returns may be the last of its function, and be followed by anything. */
    while (!s->has_difference && s->seen.used < MAX_INSTRUCTIONS && is_first_visit(s, m)) {
        s->lost_track |= m->handed_on_both || (m->kept & BOTH_TIMES) == BOTH_TIMES;

        if (!x86_decode(s->binary, m->at, &instruction)) {
            s->lost_track |= !m->depth && m->stage != BEFORE_START;
            return;
        }

        bool is_last = instruction.action == ACTION_CALL &&
                       binary_function_start(s->binary, instruction.next) !=
                           binary_function_start(s->binary, m->at);
        if (is_last || !execute(s, m, &instruction))
            return;
    }
}

enum time_flow time_flow_between(const struct binary *b, const struct route *start,
                                 const struct route *stop)
{
    struct search s = {.binary = b, .routes = {start, stop}, .next_region = FIRST_NEW_REGION};
    struct machine m = {.at = binary_function_start(b, start->returns[0] - 1)};

    if (!m.at || m.at != binary_function_start(b, stop->returns[0] - 1))
        return TIME_FLOW_UNKNOWN;

    for (int reg = 0; reg < REGISTER_COUNT; reg++)
        m.registers[reg] = new_value(&s, 0);
    m.registers[RSP].region = REGION_STACK;

    VEC_PUSH(&s.todo, m);
    while (s.todo.count) {
        m = s.todo.at[--s.todo.count];
        walk(&s, &m);
    }

    bool is_whole = s.reached_stop && !s.lost_track && s.seen.used < MAX_INSTRUCTIONS;

    free(s.todo.at);
    map_free(&s.seen);

    if (s.has_difference)
        return TIME_FLOW_SUBTRACTED;
    return is_whole ? TIME_FLOW_APART : TIME_FLOW_UNKNOWN;
}
