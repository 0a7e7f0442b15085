/* Reads the JSON of PyTorch's profiler, whose CUDA side is called Kineto.
 *
 * kineto_json.c takes the file apart, kineto_events.c adds each event to the trace,
 * kineto_python.c reads the names of Python frames, and kineto.c completes the trace. */
#ifndef WHYWAIT_LOAD_KINETO_KINETO_H
#define WHYWAIT_LOAD_KINETO_KINETO_H

#include "base/json_scan.h"
#include "load/builder.h"
#include "load/spans.h"

bool kineto_read(struct input *in, struct delivery to, struct error *err);

/* The rest is shared by those files alone. */

/* A copy of a token, with a NUL at its end. Its memory is reused from event to event. */
struct text {
    char *at;
    size_t length, room;
};

/* A time that is absent, is no number, or is out of range. */
#define NO_TIME INT64_MIN

/* What whywait uses of one event, with its `args`. What is absent is 0 unless said otherwise. */
struct event {
    char phase;
    const struct category *category; /* NULL if it is of no use */
    int64_t start_ns, duration_ns;   /* or NO_TIME */
    int64_t pid, tid;                /* a hash, where the file has a word */
    int64_t correlation, cbid, external_id, python_id, bytes;
    int64_t device, context, stream; /* the first and last are -1 if absent */
    int64_t grid[3], block[3], registers, shared_bytes;
    int64_t event_stream, event_correlation; /* of the record that a wait waits for, or -1 */
};

struct kineto {
    struct builder b;
    struct spans spans;
    struct text name, args_name, call_stack; /* of the event at hand */

    VEC(struct device) devices;
    VEC(struct thread) thread_names;
    struct map call_names; /* by the id of the name as written */
    int64_t capture_start_ns, capture_end_ns;
    uint64_t events, untimed_events;
    bool from_pytorch, uses_hip, several_processes;
};

/* kineto_json.c */
void kineto_scan(struct kineto *k, struct json_scanner *s);

/* kineto_events.c */
const struct category *kineto_category(struct json_token name);
void kineto_add(struct kineto *k, const struct event *e);

/* kineto_python.c */
struct frame python_frame(struct trace *t, const char *text, size_t length);
/* The innermost frame of a `Call stack`, or 0. */
uint32_t python_stack(struct trace *t, const char *text, size_t length);

#endif
