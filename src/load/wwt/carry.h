/* What one slice of a recording hands to the next: the earlier calls whose effect lasts, the
 * ranges that are open, and the kernels that were timed last. */
#ifndef WHYWAIT_LOAD_WWT_CARRY_H
#define WHYWAIT_LOAD_WWT_CARRY_H

#include "load/wwt/record_roles.h"
#include "load/wwt/recording.h"

struct earlier_call {
    struct call_record record;
    struct content_record content; /* all zero if it has none */
    int64_t thread_id;
    uint64_t key;
    uint8_t direction; /* of a copy, as its op had it */
    bool is_link;      /* it only tells which memory is used together */
    bool is_over;
};

struct open_range {
    struct range_record record;
    int64_t thread_id;
};

/* Starts out as zeros. Its ids are the file's. */
struct carry {
    VEC(struct earlier_call) calls; /* by start */
    VEC(struct open_range) ranges;  /* likewise */
    timed_runs runs;                /* only in a run that has counted launches */
    bool has_lost_links;
};

/* The carry after those events of `r` that start within `time`, but for its `runs`. The calls and
 * edges of `r` are sorted. */
struct carry carry_after(const struct carry *before, const struct recording *r, struct extent time);

/* Adds the carry to a recording. Its calls come first, at `at_ns`, which no other call precedes. */
void carry_into(const struct carry *carry, struct recording *r, int64_t at_ns);
/* Completes them in the finished trace. */
void carry_finish(const struct carry *carry, struct trace *t);

void carry_free(struct carry *carry);

#endif
