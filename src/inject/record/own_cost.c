/* Our own share is timed on some of the program's calls. CUPTI's cannot be, since it lies inside
 * the driver's calls. It is estimated from two times that are seen: a launch's, which tells how
 * fast the machine is, and our own, which tells how cold the program leaves the caches. The two
 * percentages are fitted to bare runs; docs/measurements/cost.md has those. Where a run has counted
 * launches too, the reader measures CUPTI's share, and drops the estimate. */
#include "inject/record/own_cost.h"

#include "api/api.h"
#include "base/macros.h"
#include "base/numbers.h"
#include "inject/record/activity.h"
#include "inject/record/hot_path.h"
#include "inject/record/log.h"
#include "inject/record/now.h"
#include "inject/record/python.h"

/* Timing takes two more reads of the clock. A prime keeps out of step with most loops. */
enum { CALLS_PER_TIMED_CALL = 13 };
enum { TIMED_CALLS_PER_RECORD = 32 };

enum { PERCENT_OF_LAUNCH = 20 };

/* A call with a stack takes us this long even where the caches are warm. */
enum { WARM_OWN_NS = 200 };

/* Cold caches add so much of our time beyond that, up to a limit: if we took longer, we had more to
 * do. */
enum { COLD_PERCENT = 180 };
#define MAX_COLD_NS (3 * US)

/* A counted launch takes us little time, so most of its cost is what CUPTI and we push out of the
 * caches. An interpreter needs them all. */
enum { SCRIPT_COLD_PERCENT = 400 };
#define MAX_SCRIPT_COLD_NS (6 * US)

/* What it takes CUPTI to call us twice. */
enum { CALLBACKS_NS = 300 };

/* A counted launch costs those, and more while CUPTI looks out for copies. */
enum { WATCH_FOR_COPIES_NS = 500 };

/* A launch that takes longer has waited, or has loaded code. */
#define MAX_PLAIN_LAUNCH_NS (20 * US)

struct timed_calls {
    struct cost_record sum;
    uint32_t with_gpu_record;
    uint32_t plain_launches;
    int64_t plain_launch_ns;
};

static THREAD_LOCAL struct {
    uint32_t calls;
    int64_t entered_ns; /* 0 if this call is not timed */
    int64_t launch_ns;  /* the mean of the last plain launches */
    struct timed_calls timed;
    struct cost_record counted;
} meter;

void own_cost_enter(void)
{
    meter.entered_ns = 0;
    if (++meter.calls % CALLS_PER_TIMED_CALL == 0)
        meter.entered_ns = now_ns();
}

void own_cost_skip_call(void)
{
    meter.entered_ns = 0;
}

/* The sums hold only every so many calls. */
void own_cost_note_unrecorded_call(void)
{
    meter.timed.sum.cupti_ns += CALLBACKS_NS / CALLS_PER_TIMED_CALL;
}

static int64_t cold_ns(const struct cost_record *sum, int percent, int64_t max_ns)
{
    int64_t slow_ns = max64(0, sum->own_ns - (int64_t)sum->calls_with_stack * WARM_OWN_NS);

    return min64(slow_ns * percent / 100, sum->calls * max_ns);
}

static void record_timed_calls(struct timed_calls *timed)
{
    if (timed->plain_launches > 0)
        meter.launch_ns = timed->plain_launch_ns / timed->plain_launches;

    struct cost_record *sum = &timed->sum;
    int64_t warm_ns = timed->with_gpu_record * meter.launch_ns * PERCENT_OF_LAUNCH / 100;

    sum->cupti_ns += warm_ns + cold_ns(sum, COLD_PERCENT, MAX_COLD_NS);
    log_record(RECORD_COST, 0, sum, sizeof *sum);

    *timed = (struct timed_calls){0};
}

static void add_counted_launch(struct cost_record *sum, int64_t own_ns)
{
    sum->own_ns += own_ns;
    sum->cupti_ns += CALLBACKS_NS;
    if (!activity_copies_rest())
        sum->cupti_ns += WATCH_FOR_COPIES_NS;
    sum->calls_with_stack++;

    if (++sum->calls == TIMED_CALLS_PER_RECORD) {
        if (python_is_present())
            sum->cupti_ns += cold_ns(sum, SCRIPT_COLD_PERCENT, MAX_SCRIPT_COLD_NS);
        else
            sum->cupti_ns += cold_ns(sum, COLD_PERCENT, MAX_COLD_NS);
        log_record(RECORD_COST, COST_OF_COUNTED, sum, sizeof *sum);
        *sum = (struct cost_record){0};
    }
}

static RARE void add_call(const struct call_record *call, enum api_kind kind, bool was_counted)
{
    struct timed_calls *timed = &meter.timed;

    int64_t own_ns = (call->start_ns - meter.entered_ns) + (now_ns() - call->end_ns);
    if (was_counted) {
        add_counted_launch(&meter.counted, own_ns);
        return;
    }

    timed->sum.own_ns += own_ns;
    if (call->stack)
        timed->sum.calls_with_stack++;
    if (kind == API_LAUNCH || kind == API_GRAPH_LAUNCH || kind == API_COPY || kind == API_MEMSET)
        timed->with_gpu_record++;

    int64_t call_ns = call->end_ns - call->start_ns;
    if (kind == API_LAUNCH && call_ns <= MAX_PLAIN_LAUNCH_NS) {
        timed->plain_launches++;
        timed->plain_launch_ns += call_ns;
    }

    if (++timed->sum.calls == TIMED_CALLS_PER_RECORD)
        record_timed_calls(timed);
}

void own_cost_leave(const struct call_record *call, enum api_kind kind, bool was_counted)
{
    /* The record of a query may start before the query, and stand for a whole loop. */
    if (meter.entered_ns && !api_is_query(kind))
        add_call(call, kind, was_counted);
}
