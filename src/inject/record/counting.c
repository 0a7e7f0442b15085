/* The program's own launches drive this, so no launch that must be timed slips past a switch. They
 * may come from any thread. All state is a hint, kept without locks: a lost update makes a stretch
 * a little longer or shorter, and each launch says for itself whether it was counted. */
#include "inject/record/counting.h"

#include <stdatomic.h>
#include <string.h>

#include "base/hash.h"
#include "inject/record/activity.h"
#include "inject/record/collector.h"
#include "inject/record/hot_path.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"
#include "inject/record/now.h"
#include "inject/record/python.h"
#include "inject/record/slack.h"
#include "inject/record/stack.h"
#include "inject/record/statements.h"
#include "inject/record/whole_graphs.h"

#define GET(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define SET(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

enum mode { MODE_TIMED, MODE_SWITCHING, MODE_COUNTED };

static _Atomic int mode;
static _Atomic bool is_allowed, is_forbidden;
static _Atomic int64_t row_launches; /* since the last copy */

static struct {
    _Atomic int64_t start_ns;
    _Atomic bool is_broken; /* by something new or surprising, since it began */
    _Atomic bool is_steady; /* it follows a counted one that was not broken */

    /* As of the last timed one: */
    _Atomic uint64_t stream;
    _Atomic int64_t launches, long_row_launches;
    _Atomic int64_t longest_call_ns;
    _Atomic bool has_asked_for_work;
} stretch;

static THREAD_LOCAL struct {
    uint32_t last_stack; /* of a launch */
    uint32_t predictions;
    bool was_counted;
    bool is_in_copy;
} own;

void counting_allow(void)
{
    is_allowed = true;
}

void counting_forbid(void)
{
    SET(is_forbidden, true);
}

void counting_interrupt(void)
{
    SET(stretch.is_broken, true);
}

static bool is_off(void)
{
    return GET(is_forbidden) || !GET(is_allowed);
}

static bool may_predict_stack(struct statement statement)
{
    bool is_predictable =
        own.was_counted && statement.stack && statement.is_well_timed && python_is_present();

    return is_predictable && ++own.predictions % LAUNCHES_PER_CHECKED_STACK != 0;
}

/* Work in two streams may overlap, and only the GPU's times show whether it did. Compiled code
 * gains too little to go without those. A script's timed stretches stand for the rest, once they
 * have had the stream. */
static bool stream_needs_timing(const struct call_record *call)
{
    uint64_t stream = call->stream + call->context;

    if (call->stream == HANDLE_PER_THREAD)
        stream = (uintptr_t)&own;
    if (GET(stretch.stream) == stream)
        return false;

    SET(stretch.stream, stream);
    return !python_is_present() || ids_add(hash_word(RECORD_CALL, stream));
}

static bool is_in_long_row(void)
{
    int64_t long_row = python_is_present() ? LONG_SCRIPT_ROW_LAUNCHES : LONG_ROW_LAUNCHES;

    return GET(row_launches) > long_row && whole_graphs_can_go_off();
}

static void count_launch(void)
{
    SET(row_launches, GET(row_launches) + 1);
    if (own.was_counted)
        return;

    SET(stretch.launches, GET(stretch.launches) + 1);
    if (is_in_long_row())
        SET(stretch.long_row_launches, GET(stretch.long_row_launches) + 1);
}

struct launch_memo *counting_enter_launch(struct call_record *call, uint64_t callee,
                                          const char *kernel)
{
    own.was_counted = kernel && GET(mode) != MODE_TIMED;
    if (is_off()) {
        call->stack = stack_of_call(callee);
        return NULL;
    }

    /* The depth of the native stack tells many ways to one kernel apart, at no cost. */
    uint64_t place = hash_word(own.last_stack, (uintptr_t)__builtin_frame_address(0));
    uint64_t key = hash_word(place, callee);
    struct statement statement = statement_find(key);

    call->stack = may_predict_stack(statement) ? statement.stack : stack_of_call(callee);
    own.last_stack = call->stack;

    bool has_new_stack = statement.stack && statement.stack != call->stack;
    if (stream_needs_timing(call) || has_new_stack || !statement.is_well_timed) {
        SET(stretch.is_broken, true);
        statement_note_timed(key, call->stack);

        /* How long a collective takes depends on the other ranks. */
        if (kernel && strstr(kernel, "nccl"))
            counting_forbid();
    }

    if (kernel)
        count_launch();
    return statement.memo;
}

void counting_enter_copy(void)
{
    SET(row_launches, 0);

    own.is_in_copy = true;
    activity_enter_copy();
}

static void begin_timed_stretch(int64_t at_ns)
{
    SET(stretch.start_ns, at_ns);
    SET(stretch.is_steady, GET(mode) == MODE_SWITCHING && !GET(stretch.is_broken));
    SET(stretch.is_broken, false);
    SET(stretch.launches, 0);
    SET(stretch.long_row_launches, 0);

    /* A short stretch may miss the loop's longest call. */
    if (!GET(stretch.is_steady))
        SET(stretch.longest_call_ns, 0);
    SET(stretch.has_asked_for_work, false);
}

/* A thread that finds another one switching goes on, since CUPTI may hold a lock for it. */
static RARE void switch_mode(enum mode from, enum mode to, const struct call_record *call)
{
    int expected = from;
    if (!atomic_compare_exchange_strong(&mode, &expected, MODE_SWITCHING))
        return;

    if (!activity_time_kernels(to == MODE_TIMED)) {
        mode = from;
        return;
    }

    struct mark_record own_time = {
        .start_ns = call->start_ns,
        .end_ns = now_ns(),
        .kind = MARK_RECORD_TOOL,
        .correlation = call->correlation,
    };
    log_record(RECORD_MARK, 0, &own_time, sizeof own_time);

    if (to == MODE_TIMED)
        begin_timed_stretch(own_time.end_ns);
    else
        SET(stretch.start_ns, own_time.end_ns);
    mode = to;
}

/* Under Python it also saves the stacks, and CUPTI's work is dearer, since the caches are cold. */
static bool counting_would_pay(int64_t length_ns)
{
    int64_t launches = GET(stretch.launches);

    if (launches * MS < length_ns * MIN_LAUNCHES_PER_MS)
        return false;
    return python_is_present() ||
           GET(stretch.long_row_launches) * 100 >= launches * MIN_LONG_ROW_PERCENT;
}

static APART void go_on_timing(const struct call_record *call, int64_t length_ns)
{
    if (GET(stretch.is_broken)) {
        begin_timed_stretch(call->start_ns);
        return;
    }

    int64_t due_ns = GET(stretch.is_steady) ? STEADY_TIMED_STRETCH_NS : TIMED_STRETCH_NS;
    if (length_ns < due_ns / 2)
        return;

    /* CUPTI keeps its records until a buffer is full, and the GPU's slack is read from them. */
    bool would_pay = counting_would_pay(length_ns);
    if (would_pay && !GET(stretch.has_asked_for_work)) {
        SET(stretch.has_asked_for_work, true);
        collector_wake();
    }

    if (length_ns < due_ns)
        return;
    if (would_pay && gpu_has_slack())
        switch_mode(MODE_TIMED, MODE_COUNTED, call);
    else
        begin_timed_stretch(call->start_ns);
}

void counting_switch(const struct call_record *call)
{
    int64_t length_ns = call->start_ns - GET(stretch.start_ns);
    int64_t counted_ns = GET(stretch.is_steady) ? STEADY_COUNTED_STRETCH_NS : COUNTED_STRETCH_NS;

    if (GET(mode) == MODE_TIMED) {
        if (!is_off())
            go_on_timing(call, length_ns);
    } else if (is_off() || GET(stretch.is_broken) || length_ns >= counted_ns) {
        switch_mode(MODE_COUNTED, MODE_TIMED, call);
    } else if (is_in_long_row() && !activity_copies_rest()) {
        activity_rest_copies();
    }
}

bool counting_launch_was_counted(void)
{
    return own.was_counted || GET(mode) != MODE_TIMED;
}

void counting_leave_call(const struct call_record *call)
{
    if (own.is_in_copy)
        activity_leave_copy();
    own.is_in_copy = false;

    int64_t ns = call->end_ns - call->start_ns;
    int64_t longest_ns = GET(stretch.longest_call_ns);
    if (ns <= longest_ns)
        return;

    /* A launch that has switched timing off began before its stretch. */
    if (GET(mode) == MODE_TIMED)
        SET(stretch.longest_call_ns, ns);
    else if (ns > SURPRISE_FACTOR * longest_ns + SURPRISE_MARGIN_NS &&
             call->start_ns >= GET(stretch.start_ns))
        SET(stretch.is_broken, true);
}
