/* Makes a sample of each OS runtime call, which covers its time, and of each CPU or Python sample,
 * which is an instant. load/samples.h then fits them together with the NVTX ranges.
 *
 * Where a thread has Python samples, their stacks replace the native ones, which have no lines. */
#include "load/nsys/host_samples.h"

#include <stdlib.h>

#include "base/text.h"
#include "load/nsys/chains.h"
#include "load/nsys/python_samples.h"
#include "trace/finish.h"

/* In ENUM_SAMPLING_THREAD_STATE. */
enum { THREAD_RUNNING = 1 };

/* How the names of the calls that block begin. Any other call, such as mmap, counts as running. */
static const struct {
    enum host_state state;
    const char *const *names;
} blocking_calls[] = {
    {HOST_SLEEPING, LIST("sleep", "usleep", "nanosleep", "clock_nanosleep", "pause")},
    {HOST_LOCK,
     LIST("pthread_mutex_lock", "pthread_mutex_timedlock", "pthread_rwlock_", "pthread_cond_wait",
          "pthread_cond_timedwait", "pthread_cond_clockwait", "pthread_join",
          "pthread_barrier_wait", "sem_wait", "sem_timedwait", "sem_clockwait", "futex")},
    {HOST_POLL, LIST("poll", "ppoll", "select", "pselect", "epoll_wait", "epoll_pwait", "wait",
                     "recv", "send", "accept", "connect", "system", "pclose", "mq_", "msgrcv")},
    {HOST_IO, LIST("read", "pread", "write", "pwrite", "open", "close", "stat", "lstat", "fstat",
                   "fopen", "fclose", "fread", "fwrite", "fgets", "fputs", "fflush", "fsync",
                   "fdatasync", "msync", "getline", "getdelim", "getc", "fgetc", "flock")},
};

static enum host_state state_in(const char *function)
{
    for (size_t i = 0; i < COUNT_OF(blocking_calls); i++)
        if (starts_with_any(function, blocking_calls[i].names))
            return blocking_calls[i].state;
    return HOST_RUNNING;
}

/* Python waits for its GIL on a condition variable. Only the caller tells that from other locks. */
static bool waits_for_gil(const struct trace *t, uint32_t stack)
{
    uint32_t caller = t->frames.at[t->frames.at[stack].outer].function;

    return starts_with_any(trace_text(t, caller), LIST("take_gil", "PyEval_RestoreThread"));
}

/* Reading a chain is slow, and most lie inside CUDA calls, where they are left out anyway. This
 * finds those cheaply, unless another thread has made a call since. */
static bool is_in_latest_call(const struct trace *t, uint32_t thread, int64_t start_ns,
                              int64_t end_ns)
{
    uint32_t started = VEC_BELOW(&t->calls, start_ns, start_ns);
    if (!started)
        return false;

    const struct call *call = &t->calls.at[started - 1];
    return call->thread == thread && end_ns < call->end_ns;
}

/* The stack of the first Python sample in that time, or 0. */
static uint32_t python_stack_during(const python_samples *samples, const struct sample *call)
{
    uint32_t first = VEC_BELOW(samples, start_ns, call->start_ns);

    if (first == samples->count || samples->at[first].start_ns >= call->end_ns)
        return 0;
    return samples->at[first].stack;
}

static void read_system_calls(struct nsys_reader *reader, const python_samples *python)
{
    enum { START, END, THREAD, NAME, NESTING, CHAIN };
    static const column_names columns[] = {
        [START] = {"start"},          [END] = {"end"},
        [THREAD] = {"globalTid"},     [NAME] = {"nameId"},
        [NESTING] = {"nestingLevel"}, [CHAIN] = {"callchainId"},
    };
    struct trace *t = reader->builder.trace;
    struct chains chains = chains_open(reader, "OSRT_CALLCHAINS");

    sqlite3_stmt *row =
        nsys_select_by_tid(reader, (struct select){.table = "OSRT_API", COLUMNS(columns)});
    while (nsys_next_event(reader, row)) {
        uint32_t thread = nsys_find_thread(reader, row, THREAD);
        struct sample sample = {.start_ns = column_i64(row, START), .end_ns = column_i64(row, END)};
        if (thread == NONE || column_i64(row, NESTING) > 0 || sample.end_ns <= sample.start_ns)
            continue;
        if (is_in_latest_call(t, thread, sample.start_ns, sample.end_ns))
            continue;

        /* Only long calls have a chain. Of the others, the name is all that is known. */
        struct frame named = {.function = nsys_name(reader, row, NAME), .kind = FRAME_OPERATOR};
        sample.stack = chains_stack(&chains, row, CHAIN);
        if (!sample.stack)
            sample.stack = trace_frame(t, named);

        sample.thread = (uint16_t)thread;
        sample.state = state_in(trace_text(t, named.function));
        if (sample.state == HOST_LOCK && waits_for_gil(t, sample.stack))
            sample.state = HOST_GIL;

        named.outer = python_stack_during(&python[thread], &sample);
        if (named.outer)
            sample.stack = trace_frame(t, named);
        VEC_PUSH(&t->samples, sample);
    }

    chains_close(&chains);
}

static void read_cpu_samples(struct nsys_reader *reader, const python_samples *python)
{
    enum { ID, TIME, THREAD, STATE, CYCLES };
    static const column_names columns[] = {
        [ID] = {"id"},
        [TIME] = {"start"},
        [THREAD] = {"globalTid"},
        [STATE] = {"threadState"},
        [CYCLES] = {"cpuCycles"},
    };
    struct trace *t = reader->builder.trace;
    struct chains chains = chains_open(reader, "SAMPLING_CALLCHAINS");

    sqlite3_stmt *row =
        nsys_select_by_tid(reader, (struct select){.table = "COMPOSITE_EVENTS", COLUMNS(columns)});
    while (nsys_next_event(reader, row)) {
        /* A row without cycles was taken at a context switch, and stands for no time. */
        bool is_periodic = column_is_null(row, CYCLES) || column_i64(row, CYCLES);
        uint32_t thread = nsys_find_thread(reader, row, THREAD);
        int64_t at_ns = column_i64(row, TIME);
        if (thread == NONE || !is_periodic || python[thread].count ||
            is_in_latest_call(t, thread, at_ns, at_ns))
            continue;

        struct sample sample = {
            .start_ns = at_ns,
            .end_ns = at_ns,
            .stack = chains_stack(&chains, row, ID),
            .thread = (uint16_t)thread,
        };
        if (column_is_null(row, STATE) || column_i64(row, STATE) == THREAD_RUNNING)
            sample.state = HOST_RUNNING;
        VEC_PUSH(&t->samples, sample);
    }

    chains_close(&chains);
}

void nsys_read_host_samples(struct nsys_reader *reader)
{
    struct trace *t = reader->builder.trace;
    python_samples *python = nsys_read_python_samples(reader);

    trace_sort_calls(t);
    read_system_calls(reader, python);
    read_cpu_samples(reader, python);

    for (uint32_t thread = 0; thread < t->threads.count; thread++) {
        for (uint32_t i = 0; i < python[thread].count; i++)
            VEC_PUSH(&t->samples, python[thread].at[i]);
        free(python[thread].at);
    }
    free(python);
}
