/* A .wwt file, read but not yet interpreted: addresses, ids and handles. whywait adds symbols to
 * it, appends them to the file, and turns it into a trace. */
#ifndef WHYWAIT_LOAD_WWT_RECORDING_H
#define WHYWAIT_LOAD_WWT_RECORDING_H

#include "trace/trace.h"
#include "wire/trace_format.h"

struct module {
    struct module_record place;
    uint32_t path, build_id;
    bool is_tool; /* the recorder, CUPTI or the driver, whose frames tell nothing */
};

struct raw_stack {
    struct stack_record head;
    uint32_t first_word;
};

struct symbol {
    uint32_t function, file, line;
    uint32_t outer; /* the symbol that this one is inlined into, or NONE */
    uint16_t flags;
};

struct raw_call {
    struct call_record record;
    uint16_t thread, flags; /* enum call_flag */
};

struct raw_range {
    struct range_record record;
    uint32_t order;
    uint16_t thread;
    bool opens;
};

/* Names are ids in the trace's pool. In its ops, reads and marks, all else is still the file's. */
struct recording {
    struct trace *trace;
    char *path;
    uint64_t whole_bytes; /* up to the end of the last whole block */
    bool is_sealed, is_damaged;
    bool is_cut;      /* the program went on after the last record */
    uint32_t refusal; /* why the recorder could not work, or 0 */
    int64_t exit_ns, alive_ns;
    uint64_t last_place_key;

    VEC(struct raw_call) calls, open_calls;
    VEC(struct raw_range) ranges;
    VEC(struct module) modules;
    VEC(struct raw_stack) stacks;
    VEC(uint64_t) words;
    VEC(struct symbol) symbols; /* Python's frames too */
    VEC(struct shape_record) shapes;
    VEC(char) appendix; /* records that are not in the file yet */

    /* By the file's ids: */
    struct map name_of, stack_of, python_of, shape_of, context_of, open_call_of, last_read_of;
    struct map symbol_at; /* by place_key() */
    struct map printers;  /* by name */
};

/* Reads and closes `descriptor`, which has the content of `path`, unpacked. */
struct recording *recording_open(const char *path, int descriptor, struct error *err);
void recording_close(struct recording *r);

/* Takes a record as if it had been in the file, and keeps it for recording_seal(). */
void recording_add(struct recording *r, enum record_kind kind, unsigned flags, const void *body,
                   size_t bytes, const char *first_text, const char *second_text);
/* Appends the added records to the file. If that fails, the file is as it was. */
bool recording_seal(struct recording *r, struct error *err);
/* Hands over the finished trace. The recording is then only good for closing. */
struct trace *recording_to_trace(struct recording *r);

/* An address of a stack, as a place in a module. It is that of the call, not of the return. */
struct place {
    uint32_t module; /* or NONE */
    uint64_t offset;
};

struct place recording_place(const struct recording *r, const struct raw_stack *stack, uint32_t i);
uint64_t place_key(struct place place);

/* Shared by this folder's files. */
void recording_take(struct recording *r, uint32_t thread, struct record_head head,
                    const char *body);
void recording_resolve_calls(struct recording *r, const uint32_t *stacks, const uint32_t *kernels);
uint32_t recording_name(const struct recording *r, uint32_t id);

/* What `map` says the file's `id` became: an element of `values`, or `absent`. */
static inline uint32_t through(const struct map *map, const uint32_t *values, uint32_t id,
                               uint32_t absent)
{
    uint32_t index = map_get(map, id);
    return index == NONE ? absent : values[index];
}

#endif
