/* What is known of a PyTorch trace while it is being read. */
#ifndef WHYWAIT_LOAD_KINETO_READER_H
#define WHYWAIT_LOAD_KINETO_READER_H

#include "load/kineto/processes.h"
#include "load/spill.h"

/* A time for which the profiler ran, by its own account. */
struct capture {
    int64_t start_ns, end_ns;
};

struct kineto_reader {
    struct builder builder;
    struct spill spill;
    uint32_t calls;        /* that have been added */
    bool has_sync_events;  /* which give the arguments of waits */
    struct map call_names; /* from the id of a name as written, to its index in the trace */

    /* The file describes more devices and threads than use CUDA, so these wait until the end. */
    VEC(struct device) devices;
    VEC(struct thread) thread_names;

    /* A merged file is read once to find its processes, and then once for each. */
    struct kineto_processes found;
    const struct kineto_processes *merged; /* NULL in the first reading */
    uint32_t process;                      /* the one of those that is being read */

    VEC(struct capture) captures;
    uint64_t untimed_events;

    bool has_events;
    bool is_from_pytorch; /* and not another tool that writes Chrome's format */
    bool uses_hip;
    bool has_counters;
    bool is_cut;
};

#endif
