/* What another thread does in Python. For the sampler's thread only. */
#ifndef WHYWAIT_INJECT_RECORD_PYTHON_THREADS_H
#define WHYWAIT_INJECT_RECORD_PYTHON_THREADS_H

#include <pthread.h>

#include "inject/record/python_frames.h"

struct python_thread {
    uint64_t state; /* its PyThreadState when it was last looked at, or 0 */
};

/* As python_stack(). It gives no frames if the thread changes them faster than it can read them. */
size_t python_thread_stack(struct python_thread *thread, pthread_t handle,
                           uint64_t ids[MAX_PYTHON_FRAMES]);

/* Whether the garbage collector runs on the thread, whose stack has just been taken. */
bool python_thread_collects(const struct python_thread *thread, bool is_running);

/* Whether a thread that waits on this futex waits for the GIL. */
bool python_is_gil(uint64_t futex);

#endif
