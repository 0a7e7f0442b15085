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

/* Adds a notice for each kind of gap in a finished trace. Sets SHOWS_ARGUMENTS if it may. */
void note_gaps(struct trace *t, const struct capture_options *options);
void note_cut_off(struct trace *t);

#endif
