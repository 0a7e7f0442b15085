/* What happened when in one process, as plain data for a timeline: events with their times as
 * recorded and as replayed with fixes. Where and how they are drawn is up to report/timeline/.
 *
 * A chart owns all it holds, and outlives its trace. Texts are ids in `names`, and 0 if unknown. */
#ifndef WHYWAIT_DIAGNOSE_CHART_H
#define WHYWAIT_DIAGNOSE_CHART_H

#include "base/names.h"
#include "diagnose/budget.h"
#include "diagnose/finding.h"
#include "diagnose/shown_frames.h"
#include "trace/trace.h"

/* Even kernels that are queued behind each other lie up to this far apart. */
#define MIN_GAP_NS (2 * US)

/* In place of a cause, like CAUSE_OVERHEAD. The second is for a pause outside the span, which the
 * diagnosis does not look into. */
enum { IDLE_UNEXPLAINED = CAUSE_OVERHEAD + 1, IDLE_NOT_JUDGED };

enum subject_kind {
    /* On a thread: */
    SUBJECT_RANGE,
    SUBJECT_COLLECTIVE, /* a call of MPI, NCCL or the like */
    SUBJECT_FRAME,      /* a function or an operator */
    SUBJECT_CALL,
    SUBJECT_SEGMENTS, /* time between calls that a finding is about */
    /* On a stream: */
    SUBJECT_KERNEL,
    SUBJECT_COLLECTIVE_KERNEL,
    SUBJECT_COPY,
    SUBJECT_MEMSET,
    SUBJECT_UNTIMED,      /* work without a GPU record, over the time in which it may have run */
    SUBJECT_STREAM_DELAY, /* the time for which the legacy stream kept work from starting */
    /* On a GPU: */
    SUBJECT_IDLE, /* a part of a gap that has one cause, whose name it bears */
};

/* What an event is. The events of a loop share a few subjects. */
struct subject {
    enum subject_kind kind;
    uint32_t name;    /* of the range, the call or the work; 0 for a copy or a memset */
    uint32_t site;    /* of the call, or of the work's launch: "solver.cu:15" */
    uint32_t finding; /* in chart.findings, or NONE */
    uint64_t bytes;   /* that a call, a copy or a memset handles */

    union {
        struct {
            uint32_t result;
            uint32_t launched; /* the name of the kernel or graph, if it launches one */
            bool is_unfinished, is_polling_loop;
        } call;
        uint32_t shape;     /* of a kernel: "<<<1, 256>>>" */
        uint32_t direction; /* of a copy: enum direction */
        uint32_t more;      /* of untimed work: the later launches that the event stands for too */
        enum frame_role role; /* of a frame */
        uint64_t turn; /* of a gap in which ready work did not start: its turn_key(); else 0 */
    };
};

struct chart_event {
    uint32_t subject;
    uint32_t owner; /* its thread, stream or GPU, according to the subject's kind */
    uint32_t link;  /* the work that a call or a delay waited for, or the launch of work; or NONE */
};

struct event_times {
    int64_t start_ns, end_ns;
    int64_t waited_ns; /* the wait is the first part of the event */
};

/* The recorded run, or a replay with some findings fixed. */
struct chart_run {
    struct event_times *times; /* by event; a replay moves only calls, segments and work */
    int64_t end_ns;
    int64_t gain_ns; /* over a replay with nothing changed; in a clip, up to its last work */
    uint32_t fixes;  /* how many findings it has fixed */
};

enum { RECORDED_RUN = 0 };

/* A finding with the figures of this process. */
struct chart_finding {
    uint64_t identity;
    uint32_t group;
    uint32_t id; /* in the job's report; 0 if it is not there */
    enum cause cause;

    uint32_t typical_event; /* or NONE */
    uint32_t run;           /* with its fix, or NONE */

    uint64_t count;
    int64_t blocked_ns, saving_ns, saving_alone_ns;
};

struct chart_thread {
    int64_t id;
    uint32_t name;
};

struct chart_stream {
    enum stream_kind kind;
    uint32_t id; /* or NONE */
    uint32_t gpu;
};

/* A call that waited much longer than any recorded work explains. Its GPU was evidently busy. */
struct unexplained_wait {
    uint32_t event, gpu;
};

struct gpu_span {
    int64_t start_ns, end_ns;
    uint32_t gpu;
};
typedef VEC(struct gpu_span) gpu_spans;

struct chart {
    char *process;
    struct names names;

    /* It has the events that reach into this time. Unless it is whole, it is a clip. */
    struct span span;
    bool is_whole;
    int64_t offset_ns; /* the run's time at the chart's 0 */
    int64_t clock_ns;  /* for an export: its time 0 on a clock that all charts of a report share */

    VEC(int64_t) step_bounds_ns; /* as in struct steps, of those that reach into the span */
    uint32_t first_step;         /* the number of the first, from 1, warm-up included */

    /* What a clip is kept for, beside its findings: */
    uint32_t typical_step;        /* an index into the bounds, or NONE */
    int64_t typical_deviation_ns; /* from the median */
    int64_t slow_step_ns;         /* the length of its slowest outlier, or 0 */

    VEC(struct chart_thread) threads;
    VEC(struct chart_stream) streams;
    VEC(uint32_t) gpu_ids; /* a `gpu` is an index into these */

    VEC(struct subject) subjects;
    VEC(struct chart_event) events; /* in no particular order */
    VEC(struct unexplained_wait) unexplained_waits;
    gpu_spans queued; /* for an export: each piece of work, from its launch to its end */

    VEC(struct chart_run) runs;
    uint32_t all_fixed_run; /* or NONE */
    uint32_t max_predicted; /* how many findings may get a run of their own */

    VEC(struct chart_finding) findings;
};

typedef VEC(struct chart *) chart_list;

void charts_free(chart_list *charts);

/* Gives the charts' findings the ids of a job's ranked findings. */
void charts_number_findings(const chart_list *charts, const struct finding *findings,
                            uint32_t count);
/* The same, and it orders the charts by the names of their processes. */
void charts_rank(chart_list *charts, const struct finding *findings, uint32_t count);

/* Names one process on the GPU with this identity. */
uint64_t turn_key(const char *process, uint64_t gpu);
/* Puts the gaps in which ready work did not start down to `shared-gpu`, if their turn_key() is in
 * the set. Only a whole job shows who takes turns. */
void charts_name_turns(const chart_list *charts, const struct map *turns);

/* A cause's name, "overhead", "unexplained" or "not-judged". */
const char *idling_name(uint32_t cause);

static inline const char *chart_text(const struct chart *c, uint32_t name)
{
    return names_text(&c->names, name);
}

static inline const struct subject *event_subject(const struct chart *c, uint32_t event)
{
    return &c->subjects.at[c->events.at[event].subject];
}

#endif
