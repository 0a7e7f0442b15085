/* A .wwt file that has been read but not yet interpreted. It holds what the recorder wrote:
 * addresses, the driver's handles, and the file's own ids. An id may be used before it is defined,
 * so none is looked up until the whole file has been read. */
#ifndef WHYWAIT_LOAD_WWT_RECORDING_H
#define WHYWAIT_LOAD_WWT_RECORDING_H

#include "trace/trace.h"
#include "wire/trace_format.h"

/* An executable or library that was mapped into the process. */
struct module {
    struct module_record mapping;
    uint32_t path, build_id;
    bool is_tool; /* the recorder, CUPTI or the driver, whose frames are not shown */
};

struct raw_stack {
    struct stack_record head;
    uint32_t first_word; /* in `stack_words` */
};

/* A function and line: of a Python frame, or of an address. */
struct symbol {
    uint32_t function, file, line;
    uint16_t flags;  /* enum frame_flag */
    bool is_inlined; /* into the symbol that follows it */
};

struct raw_call {
    struct call_record record;
    uint16_t thread;
    uint16_t flags;   /* enum call_flag */
    uint32_t content; /* of a copy: an index in `contents`, or NONE */
};

struct raw_graph {
    struct graph_record head;
    uint32_t first_kernel, distinct_kernels; /* in `graph_kernels` */
};

/* In place of the id of a shape, for an op that is a whole launch of a graph. */
#define SHAPE_OF_GRAPH_RUN UINT32_MAX

/* The start or the end of a range. */
struct range_edge {
    struct range_record record;
    uint16_t thread;
    bool opens;
};

struct raw_use {
    struct use_record record;
    bool is_made;
};

typedef VEC(struct cost_record) cost_records;

/* As in struct trace. */
struct own_cost {
    int64_t recording_ns, counting_ns;
};

struct error_read {
    int64_t at_ns;
    uint16_t thread;
};

/* Texts are ids in the trace's names, and threads are indices in the trace's threads. */
struct recording {
    /* Ops, marks and clock reads go straight into it, still with the file's ids. */
    struct trace *trace;

    char *path;
    uint64_t intact_bytes; /* of the file, up to the end of its last intact block */
    bool is_damaged;
    bool is_sealed;        /* the file has its symbols */
    bool is_snapshot;      /* it ends with its window, and the program went on */
    bool is_cut;           /* the program went on after the last record */
    bool sees_error_reads; /* those that follow a failure */
    uint32_t fatal_notice; /* why the recorder could not work, or 0 */
    struct anchor_record anchor;
    const struct own_cost *cost_of_run; /* NULL unless this is a slice */
    struct map stack_of_stretch;        /* see spread_sampled_stacks() */
    int64_t window_start_ns;            /* 0 unless it begins in mid-run */
    int64_t exit_ns;
    int64_t alive_ns; /* the recorder's last sign of life */

    VEC(struct raw_call) calls;
    VEC(struct raw_call) open_calls; /* the last of each thread */
    VEC(struct range_edge) range_edges;
    VEC(struct module) modules;
    VEC(struct raw_stack) stacks;
    VEC(uint64_t) stack_words; /* of each stack: return addresses, then ids of Python frames */
    VEC(struct symbol) symbols;
    VEC(struct shape_record) shapes;
    VEC(struct raw_graph) graphs;
    VEC(struct graph_kernel) graph_kernels;
    cost_records costs, counted_costs;
    VEC(struct raw_use) uses;
    VEC(struct error_read) error_reads;
    VEC(struct address_list) address_lists;
    VEC(struct content_record) contents;
    byte_list appendix; /* records that are not in the file yet */

    /* From the file's ids to names and indices. */
    struct map name_of, python_symbol_of, context_of, graph_of;

    struct map frame_of_stack; /* by the file's id, once convert_stacks() has run */

    struct map address_list_of;    /* by key */
    struct map content_of;         /* by correlation: the latest */
    struct map open_call_of;       /* by thread */
    struct map open_collective_of; /* by thread: the first collective of the call that it is in */
    struct map last_read_of;       /* by the file's id of a thread */
    struct map printing_kernels;   /* a set of names */
    struct map symbol_at;          /* by place_key(): the innermost symbol */
    uint64_t last_symbol_place;    /* the place_key() of the latest symbol */
    uint16_t last_thread;          /* of the latest record that has one */
};

/* The most that a compressed block can take. Its users include zstd.h. */
#define MAX_STORED_BYTES ZSTD_COMPRESSBOUND(BLOCK_MAX_BYTES)

struct recording *recording_new(const char *path);
void recording_close(struct recording *r);

/* Puts its calls and the edges of its ranges in the order of time. */
void recording_sort(struct recording *r);

/* The trace's name for the file's id of a name, or 0. */
uint32_t recording_name(const struct recording *r, uint32_t id);

/* An address as the ELF file of its module has it. */
struct place {
    uint32_t module; /* or NONE */
    uint64_t offset;
};

/* The place of the call in frame `i` of a stack, which is one byte before its return address. */
struct place recording_place(const struct recording *r, const struct raw_stack *stack, uint32_t i);

/* Whether a frame at this place is shown: it lies in a module, and not in a tool's. */
bool is_program_place(const struct recording *r, struct place place);

uint64_t place_key(struct place place);

#endif
