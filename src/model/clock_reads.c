/* A wait before a timer's read must stay. So a read counts as a timer's unless it is seen to serve
 * something else: a date, a deadline, a polling loop, or a library's work on the GPU. What the
 * user's functions are called plays no part. */
#include "model/clock_reads.h"

#include <stdlib.h>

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

static bool has_python_frames(const struct trace *t)
{
    for (uint32_t i = 0; i < t->frames.count; i++)
        if (frame_at(t, i)->kind == FRAME_PYTHON)
            return true;
    return false;
}

/* By frame of the user's: what CUDA calls are made under it. */
enum { MAKES_CALL = 1 << 0, MAKES_WAIT = 1 << 1 };

static uint8_t *find_calls_under_frames(const struct sites *sites)
{
    const struct trace *t = sites->t;
    uint8_t *calls_under = xcalloc(t->frames.count, sizeof *calls_under);

    for (uint32_t i = 0; t->reads.count && i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        uint32_t user = site_of(sites, call->stack)->user;

        calls_under[user] |= api_is_explicit_wait(call_kind(t, call)) ? MAKES_WAIT : MAKES_CALL;
    }
    return calls_under;
}

/* The standard library's timed waits, which read the clock for their deadline. */
static bool is_in_timed_wait(const struct sites *sites, const struct clock_read *read)
{
    return passes_through(site_route(sites, read->stack),
                          LIST("sleep_until", "wait_until", "wait_for", "try_lock_"));
}

static bool may_be_timer(const struct sites *sites, const struct clock_read *read, bool has_python,
                         const uint8_t *calls_under)
{
    const struct trace *t = sites->t;
    const struct site *site = site_of(sites, read->stack);
    const struct frame *user = frame_at(t, site->user);

    if (read->for_calendar || !read->stack)
        return false;
    if (read->is_scripts)
        return true;

    /* The interpreter's own read, on no line of the script. */
    if (has_python && !user->line)
        return false;
    if (!site->user)
        return has_only_caller(t, read->stack);
    if (!site->callee)
        return frame_is_users(sites, site->user);

    /* A library may keep a timer for the user, unless it was called to give the GPU work. In a
     * recording that does not mark a script's reads, those on a library's line are for locks. */
    return frame_at(t, read->stack)->kind == FRAME_NATIVE &&
           calls_under[site->user] != MAKES_CALL && !is_in_timed_wait(sites, read);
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
    uint8_t *calls_under = find_calls_under_frames(sites);
    uint32_t call = 0;

    for (uint32_t i = 0; i < t->reads.count; i++) {
        const struct clock_read *read = &t->reads.at[i];
        struct read_run *run = &runs[read->thread];

        for (; call < t->calls.count && t->calls.at[call].start_ns < read->at_ns; call++)
            end_run(sites, &runs[t->calls.at[call].thread], is_timer);

        is_timer[i] = may_be_timer(sites, read, has_python, calls_under);
        if (run->count < COUNT_OF(run->reads))
            run->reads[run->count++] = i;
    }

    for (uint32_t i = 0; i < t->threads.count; i++)
        end_run(sites, &runs[i], is_timer);
    free(calls_under);
    free(runs);
    return is_timer;
}
