/* The launches that have come before. A statement is a kernel or a graph, with the stack of the
 * thread's launch before it. Any thread may use the table, and none takes a lock. */
#ifndef WHYWAIT_INJECT_RECORD_STATEMENTS_H
#define WHYWAIT_INJECT_RECORD_STATEMENTS_H

#include <stdbool.h>
#include <stdint.h>

#include "inject/common/parameters.h"
#include "inject/record/ids.h"

/* The first run of a kernel is often slower than the rest, and a median of three outvotes it. */
enum { MIN_TIMED_RUNS = 3 };

/* What a statement's last launch has looked up. An interpreter leaves the caches cold, and each
 * look into a large table then takes 0.1 µs. Both are checked before they are used. */
struct launch_memo {
    id_memo shape;
    layout_memo layout;
};

struct statement {
    uint32_t stack;     /* that it has always had; 0 if it has had several, or is new */
    bool is_well_timed; /* the GPU has timed it MIN_TIMED_RUNS times */

    struct launch_memo *memo; /* NULL if the table is full */
};

/* It also prefetches the statement that came after this one the last time. */
struct statement statement_find(uint64_t key);

/* Notes a launch that the GPU times. If the table is full, the statement stays new. */
void statement_note_timed(uint64_t key, uint32_t stack);

#endif
