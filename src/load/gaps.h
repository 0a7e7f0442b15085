/* Tells the user what another profiler's trace lacks, and which of its options would add that. */
#ifndef WHYWAIT_LOAD_GAPS_H
#define WHYWAIT_LOAD_GAPS_H

#include "trace/trace.h"

/* The profiler's options, as the user would type them. */
struct capture_options {
    const char *for_stacks;
    const char *for_arguments; /* NULL if the capture already used it */
    bool warned_of_loss;       /* the profiler said that it may have lost records */
};

/* Whether a call of this kind cannot be explained without knowing its stream. */
static inline bool needs_stream(enum api_kind kind)
{
    return kind == API_SYNC_STREAM || kind == API_STREAM_WAIT || kind == API_EVENT_RECORD;
}

struct gaps {
    uint64_t launches, launches_without_kernel;
    uint64_t lost_kernels; /* those of them that cannot have outlasted the capture */
    uint64_t ops_without_launch;
    uint64_t calls_without_arguments;
    bool has_ops, has_stacks;
};

/* Adds those of a finished trace, or of a slice's own time. Slices must come in their order. */
void count_gaps(struct gaps *gaps, const struct trace *t);
bool has_lost_many(const struct gaps *gaps);

/* Adds a notice for each kind of gap. Sets SHOWS_ARGUMENTS if it may. */
void note_gaps(struct trace *t, const struct gaps *gaps, const struct capture_options *options);
void note_cut_off(struct trace *t);

#endif
