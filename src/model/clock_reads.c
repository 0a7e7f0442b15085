/* The trace shows that a clock was read, and not what became of the value. So where the signs point
 * both ways, a read is taken for no timer's: a missed timer is better than a false alarm. */
#include "model/clock_reads.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "wire/trace_format.h"

/* sleep_until(now() + x) reads the clock again inside the library, this soon after the user did. */
#define DEADLINE_TO_SLEEP_NS (100 * US)

/* A timer's line is passed once between two CUDA calls, or twice if one round ends and the next
 * begins there. One that is passed this often is in a loop that waits for a deadline. */
enum { POLLING_READS = 3 };

/* The recorder keeps so many with their stacks, and the last one. A call that it skips, such as a
 * query in a polling loop, can add one more. */
enum { MAX_READS_IN_RUN = READS_WITH_STACKS + 2 };

/* One thread's clock reads between two of its CUDA calls. */
struct read_run {
    uint32_t count;
    uint32_t reads[MAX_READS_IN_RUN];
};

bool has_only_caller(const struct trace *t, uint32_t stack)
{
    return !frame_at(t, stack)->outer && frame_at(t, stack)->kind == FRAME_NATIVE;
}

static bool is_clock_function(const struct trace *t, uint32_t frame)
{
    return contains_any(frame_function(t, frame),
                        LIST("clock::now", "wtime", "Wtime", "WTIME", "cpu_time", "system_clock",
                             "_gfortran_second", "gettimeofday", "clock_gettime"));
}

/* The interpreter also reads the clock for sleeps and for the GIL. Only the source tells. */
static bool python_line_reads_clock(const struct trace *t, const struct frame *f)
{
    const char *line = trace_source(t, f->file, f->line);

    if (!line || strstr(line, "sleep("))
        return false;
    return contains_any(line, LIST("time()", "time_ns()", "perf_counter", "monotonic", "timer()",
                                   "clock()", "now()"));
}

static bool is_named_as_logger(const struct trace *t, uint32_t frame)
{
    const char *function = frame_function(t, frame);
    const char *name = unqualified_name(function);

    if (contains_any(function, LIST("logger", "Logger", "logging", "Logging", "LogMessage",
                                    "progress", "Progress", "heartbeat")))
        return true;

    /* "log" is also mathematics. It must be a whole word, of a function that returns nothing. */
    bool has_word = strcasecmp(name, "log") == 0 ||
                    strncasecmp(name, "log_", strlen("log_")) == 0 || ends_with(name, "_log") ||
                    ends_with(name, "Log");

    return has_word && frame_at(t, frame)->flags & FRAME_RETURNS_NOTHING;
}

static bool has_python_frames(const struct trace *t)
{
    for (uint32_t i = 0; i < t->frames.count; i++)
        if (frame_at(t, i)->kind == FRAME_PYTHON)
            return true;
    return false;
}

/* Whether the user's own code asked for the time, rather than a library that it called. */
static bool is_users_read(const struct sites *sites, const struct clock_read *read, bool has_python)
{
    const struct trace *t = sites->t;
    const struct site *site = site_of(sites, read->stack);
    const struct frame *user = frame_at(t, site->user);

    if (read->for_calendar || !read->stack)
        return false;
    if (!site->user)
        return has_only_caller(t, read->stack) && is_clock_function(t, read->stack);
    if (user->kind == FRAME_PYTHON)
        return !site->callee && frame_is_users(sites, site->user) &&
               python_line_reads_clock(t, user);

    /* The interpreter's own read, on no line of the script. */
    if (has_python && contains_any(frame_function(t, read->stack), LIST("PyTime_", "py_get_")))
        return false;

    bool is_direct = !site->callee || is_clock_function(t, site->callee);

    return is_direct && !is_named_as_logger(t, site->user) && !is_named_as_logger(t, user->outer);
}

/* Whether two reads are made by one function, through the same helpers. */
static bool are_in_one_function(const struct trace *t, uint32_t a, uint32_t b)
{
    if (a == b)
        return true;
    return stacks_fork(t, a, b).in_one_function && stack_depth(t, a) == stack_depth(t, b);
}

static bool is_polling(const struct trace *t, const struct read_run *run, uint32_t stack)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < run->count; i++)
        if (t->reads.at[run->reads[i]].stack == stack)
            count++;
    return count >= POLLING_READS;
}

/* The read that sets a polling loop's deadline is in the loop's own function, so that goes too. */
static void rule_out_polling(const struct trace *t, const struct read_run *run, uint32_t loop,
                             bool *is_timer)
{
    for (uint32_t i = 0; i < run->count; i++) {
        uint32_t stack = t->reads.at[run->reads[i]].stack;

        if (!frame_at(t, stack)->outer || are_in_one_function(t, stack, loop))
            is_timer[run->reads[i]] = false;
    }
}

static bool sets_sleep_deadline(const struct sites *sites, const struct clock_read *read,
                                const struct clock_read *next)
{
    struct stack_part route = site_route(sites, next->stack);

    return next->at_ns - read->at_ns < DEADLINE_TO_SLEEP_NS &&
           frame_at(sites->t, route.outer)->kind == FRAME_NATIVE &&
           passes_through(route, LIST("sleep_until", "wait_until"));
}

static void end_run(const struct sites *sites, struct read_run *run, bool *is_timer)
{
    const struct trace *t = sites->t;

    for (uint32_t i = 0; i < run->count; i++) {
        const struct clock_read *read = &t->reads.at[run->reads[i]];

        if (is_polling(t, run, read->stack))
            rule_out_polling(t, run, read->stack, is_timer);
        if (i && sets_sleep_deadline(sites, &t->reads.at[run->reads[i - 1]], read))
            is_timer[run->reads[i - 1]] = false;
    }
    run->count = 0;
}

bool *find_timer_reads(const struct sites *sites)
{
    const struct trace *t = sites->t;
    bool *is_timer = xcalloc(t->reads.count, sizeof *is_timer);
    struct read_run *runs = xcalloc(t->threads.count, sizeof *runs);
    bool has_python = has_python_frames(t);
    uint32_t call = 0;

    for (uint32_t i = 0; i < t->reads.count; i++) {
        const struct clock_read *read = &t->reads.at[i];
        struct read_run *run = &runs[read->thread];

        for (; call < t->calls.count && t->calls.at[call].start_ns < read->at_ns; call++)
            end_run(sites, &runs[t->calls.at[call].thread], is_timer);

        is_timer[i] = is_users_read(sites, read, has_python);
        if (run->count < COUNT_OF(run->reads))
            run->reads[run->count++] = i;
    }

    for (uint32_t i = 0; i < t->threads.count; i++)
        end_run(sites, &runs[i], is_timer);
    free(runs);
    return is_timer;
}
