/* Follows allocations through a recording's calls, to tell what memory lay at an address when a
 * call named it. */
#ifndef WHYWAIT_LOAD_WWT_MEMORY_H
#define WHYWAIT_LOAD_WWT_MEMORY_H

#include "trace/trace.h"
#include "wire/trace_format.h"

struct pinned_block {
    uint64_t start, bytes;
    uint32_t call; /* that allocated it */
    bool was_copied;
};

/* Set `trace`; the rest starts as zero. */
struct memory_tracker {
    struct trace *trace;
    struct map allocated_by;         /* by address: the call */
    VEC(struct pinned_block) pinned; /* sorted by address */
    bool has_copy_without_address;   /* which may have touched any block */
};

/* Takes each call that succeeded, in the order of time, just before it is added to the trace.
 * Completes its memory kind, operands and flags. */
void memory_track(struct memory_tracker *m, struct call *call, const struct call_record *record);

/* Judges the blocks that were never freed, and frees the tracker's own memory. */
void memory_finish(struct memory_tracker *m);

#endif
