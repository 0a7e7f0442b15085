/* What is known of a PyTorch trace while it is being read. */
#ifndef WHYWAIT_LOAD_KINETO_READER_H
#define WHYWAIT_LOAD_KINETO_READER_H

#include "load/builder.h"

struct kineto_reader {
    struct builder builder;
    struct map call_names; /* from the id of a name as written, to its index in the trace */

    /* The file describes more devices and threads than use CUDA, so these wait until the end. */
    VEC(struct device) devices;
    VEC(struct thread) thread_names;

    int64_t capture_start_ns, capture_end_ns; /* while the profiler ran, by its own account */
    uint64_t untimed_events;

    bool has_events;
    bool is_from_pytorch; /* and not another tool that writes Chrome's format */
    bool uses_hip;
    bool has_several_processes;
    bool is_cut;
};

#endif
