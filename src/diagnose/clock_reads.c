/* Tells a timer's clock reads from the others: those of libraries, loggers, sleeps and polling
 * loops. The trace shows that the clock was read, not what became of the value, so where the signs
 * point both ways a read is taken for no timer. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "diagnose/diagnosis.h"
#include "frames/stacks.h"
#include "wire/trace_format.h"

#define WITH_SLEEP_NS (100 * US)
enum { POLLING_READS = 3 };

static const char *function_of(const struct trace *t, uint32_t frame)
{
    return trace_text(t, t->frames.at[frame].function);
}

static bool is_clock_function(const struct trace *t, uint32_t frame)
{
    return contains_any(function_of(t, frame),
                        LIST("clock::now", "wtime", "Wtime", "WTIME", "cpu_time", "system_clock",
                             "_gfortran_second", "gettimeofday", "clock_gettime"));
}

/* The interpreter reads the clock for sleeps and for the GIL too; only the line tells them apart.
 */
static bool python_line_reads_clock(const struct trace *t, const struct frame *f)
{
    const char *line = trace_source(t, f->file, f->line);
    return line && !strstr(line, "sleep(") &&
           contains_any(line, LIST("time()", "time_ns()", "perf_counter", "monotonic", "timer()",
                                   "clock()", "now()"));
}

/* "log" alone is also mathematics, so it must be a whole word, of a function that returns nothing.
 */
static bool names_a_logger(const struct trace *t, uint32_t frame)
{
    const char *name = function_of(t, frame), *colon = strrchr(name, ':');
    const char *own = colon ? colon + 1 : name;
    bool has_word = strcasecmp(own, "log") == 0 || strncasecmp(own, "log_", 4) == 0 ||
                    ends_with(own, "_log") || ends_with(own, "Log");
    return (has_word && t->frames.at[frame].flags & FRAME_RETURNS_NOTHING) ||
           contains_any(name, LIST("logger", "Logger", "logging", "Logging", "LogMessage",
                                   "progress", "Progress", "heartbeat"));
}

static bool has_python_frames(const struct trace *t)
{
    for (uint32_t i = 0; i < t->frames.count; i++)
        if (t->frames.at[i].kind == FRAME_PYTHON)
            return true;
    return false;
}

static bool is_users_read(const struct diagnosis *d, const struct clock_read *read,
                          bool sees_python)
{
    const struct trace *t = d->t;
    const struct site *site = site_of(&d->sites, read->stack);
    const struct frame *user = &t->frames.at[site->user];
    if (read->for_calendar || !read->stack)
        return false;
    if (!site->user) /* of the last read before a call, only the caller is known */
        return !t->frames.at[read->stack].outer && is_clock_function(t, read->stack);
    if (user->kind == FRAME_PYTHON)
        return !site->callee && frame_is_users(&d->sites, site->user) &&
               python_line_reads_clock(t, user);
    if (sees_python && contains_any(function_of(t, read->stack), LIST("PyTime_", "py_get_")))
        return false; /* the interpreter's own, on no line of the script */
    return (!site->callee || is_clock_function(t, site->callee)) &&
           !names_a_logger(t, site->user) && !names_a_logger(t, user->outer);
}

/* A loop's deadline is read in the loop's own function, through the same helpers. */
static bool is_beside(const struct trace *t, uint32_t a, uint32_t b)
{
    struct fork fork = stacks_fork(t, a, b);
    return a == b || (fork.in_one_function && stack_depth(t, a) == stack_depth(t, b));
}

/* `reads` are one thread's between two calls. */
static void rule_out_loops(struct diagnosis *d, const uint32_t *reads, uint32_t count)
{
    const struct clock_read *all = d->t->reads.at;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t stack = all[reads[i]].stack, same = 0;
        for (uint32_t j = i; j < count; j++)
            same += all[reads[j]].stack == stack;
        for (uint32_t j = 0; same >= POLLING_READS && j < count; j++)
            if (is_beside(d->t, all[reads[j]].stack, stack) ||
                !d->t->frames.at[all[reads[j]].stack].outer)
                d->is_timer[reads[j]] = false;
        if (i && all[reads[i]].at_ns - all[reads[i - 1]].at_ns < WITH_SLEEP_NS &&
            stack_passes_through(&d->sites, stack, LIST("sleep_until", "wait_until")) &&
            d->t->frames.at[site_of(&d->sites, stack)->user].kind == FRAME_NATIVE)
            d->is_timer[reads[i - 1]] = false;
    }
}

void classify_clock_reads(struct diagnosis *d)
{
    enum { MAX_IN_GAP = READS_WITH_STACKS + 2 };
    const struct trace *t = d->t;
    struct gap {
        uint32_t count, reads[MAX_IN_GAP];
    } *gaps = xcalloc(t->threads.count, sizeof *gaps);
    bool sees_python = has_python_frames(t);
    d->is_timer = xcalloc(t->reads.count, sizeof *d->is_timer);
    for (uint32_t i = 0, call = 0; i < t->reads.count; i++) {
        const struct clock_read *read = &t->reads.at[i];
        for (; call < t->calls.count && t->calls.at[call].start_ns < read->at_ns; call++) {
            struct gap *ended = &gaps[t->calls.at[call].thread];
            rule_out_loops(d, ended->reads, ended->count);
            ended->count = 0;
        }
        struct gap *gap = &gaps[read->thread];
        d->is_timer[i] = is_users_read(d, read, sees_python);
        if (gap->count < MAX_IN_GAP)
            gap->reads[gap->count++] = i;
    }
    for (uint32_t i = 0; i < t->threads.count; i++)
        rule_out_loops(d, gaps[i].reads, gaps[i].count);
    free(gaps);
}
