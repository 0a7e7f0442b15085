/* What the families of causes share. Each family looks through the calls and puts those that it
 * recognises into groups, one per cause and site; each group becomes a finding. */
#ifndef WHYWAIT_DIAGNOSE_DIAGNOSIS_H
#define WHYWAIT_DIAGNOSE_DIAGNOSIS_H

#include "base/text.h"
#include "diagnose/diagnose.h"

/* Less than this is the cost of asking, not a wait. */
#define MIN_WAIT_NS (5 * US)
/* By which the legacy stream must hold work back for that to count. */
#define MIN_HOLD_NS (20 * US)
enum { GOOD_BLOCK = 256 }; /* threads, in advice */

struct group;

/* Sets the finding's message, and whatever else differs from the usual. */
typedef void describer(const struct diagnosis *d, const struct group *g, struct finding *f);

/* One occurrence of a cause. */
struct sighting {
    enum cause cause;
    describer *describe;
    uint32_t call;
    uint32_t stack; /* 0 for the call's */
    int64_t ns;     /* that the host lost in it */
    bool is_start_up;
    bool is_certain; /* it counts even if it took no time */
    /* For the describer: */
    int reason;
    uint32_t other;
    int64_t figures[2];
};

/* Work that a group's calls waited for. */
struct tally {
    uint32_t group, call; /* one of the launches */
    int64_t ns;
};

struct group {
    struct sighting worst;
    uint64_t count, hidden_count; /* calls that took time, and that would after other fixes */
    uint64_t sightings, bytes;    /* all calls, and what they copy or allocate */
    int64_t blocked_ns, hidden_ns, own_ns, idle_after_ns;
    int64_t transfer_ns;   /* its calls' time, less their waits; own_ns is the part that the fix
                              changes */
    int64_t locked_out_ns; /* other threads, by its calls */
    int64_t saving_ns, saving_alone_ns, saving_last_ns; /* the latter with all else fixed */
    int64_t last_gap_ns; /* the end of the last gap in idle_after_ns */
    uint32_t first_tally;
    enum replay_edit edit, declined; /* the latter if it is suppressed or gains nothing */
    bool is_estimated;               /* the saving is not from a replay */
    VEC(uint32_t) pays_with;
};

struct span {
    int64_t start_ns, end_ns;
};
typedef VEC(struct span) spans;

/* Work without a gap. */
struct stretch {
    uint32_t first_op, last_op;
};

struct diagnosis {
    const struct trace *t;
    const struct diagnose_options *options;
    struct model *m;
    struct sites sites;

    VEC(struct stretch) busy; /* sorted and disjoint */
    spans judged;             /* likewise; empty for the whole run */
    spans *no_wait;           /* by thread: likewise, where it must not wait */
    spans outside_waits;      /* in a framework, and in no CUDA call */
    bool *is_timer;           /* by clock read */
    bool *is_repeated;        /* by call: it allocates or frees what a loop allocates again */
    uint32_t *covered_by;     /* by node: the first call that waited for it */
    uint8_t *needs;           /* by call: enum need */
    uint32_t fault;           /* the first call that returned a fault, or the number of calls */

    VEC(struct group) groups;
    VEC(struct tally) tallies;
    struct map group_index, tally_index;
    uint32_t *group_of; /* by call: the group that its time counts for, or NONE */
    uint32_t *fix_of;   /* by call: the group whose fix changes it, or NONE */

    VEC(int64_t) replays_ns; /* the length of the run with each set of fixes tried so far */
    struct map replay_index;
    int64_t busy_ns, unchanged_ns, saving_ns;
};

/* Why a wait must stay. */
enum need {
    NEED_NONE,
    NEED_DOWNLOAD,
    NEED_UPLOAD,
    NEED_SHARED_MEMORY,
    NEED_HOST_FUNCTION,
    NEED_PRINTF,
    NEED_ORDER,
    NEED_TIMER,
    NEED_LAST,
    NEED_UNKNOWN, /* the trace lacks what it waited for */
};

/* The length of the run, or of the part of it that is judged. */
int64_t judged_ns(const struct diagnosis *d);
/* The saving that makes a note a warning. */
int64_t warning_ns(const struct diagnosis *d);

/* Allocated: "rank 3", or "process 1234". */
char *process_text(const struct trace *t);

/* groups.c */
/* Whether --fix made the call, not the program. */
bool is_remedys_call(const struct diagnosis *d, uint32_t call);
/* Returns the group, or NONE if the sighting lies outside what is judged. */
uint32_t sight(struct diagnosis *d, struct sighting sighting);
/* Counts `call` towards a group, whose fix does `remedy` to it. */
void sight_also(struct diagnosis *d, uint32_t group, uint32_t call, enum replay_edit remedy);
void tally_work(struct diagnosis *d, uint32_t group, uint32_t call, int64_t ns);
/* Tallies the chain of work that ends in `node`, as far as it lies in `wait`. */
void tally_chain(struct diagnosis *d, uint32_t group, uint32_t node, struct span wait);
/* The last work that a call could have waited for, or NONE. */
uint32_t last_awaited(const struct diagnosis *d, uint32_t call);
/* The nearest node before `node` that takes time, or NONE. */
uint32_t lasting_before(const struct diagnosis *d, uint32_t node);
/* Sorts and joins spans, and returns their total length. */
int64_t spans_join(spans *list);
/* The first that ends after `ns`. */
uint32_t span_after(const spans *list, int64_t ns);

/* busy.c */
/* How long some GPU worked in that time. */
int64_t busy_within(const struct diagnosis *d, struct span span);
/* The start of the work that goes on, or comes next, after a call; INT64_MAX if there is none. */
int64_t next_work_ns(const struct diagnosis *d, const struct call *call);

/* describe.c. The texts are allocated. */
void describe_group(const struct diagnosis *d, uint32_t group, struct finding *f);
bool group_is_finding(const struct group *g);
char *api_text(const struct diagnosis *d, uint32_t call);
char *work_text(const struct diagnosis *d, uint32_t call); /* "step", "a copy to the host" */
char *stream_text(const struct diagnosis *d, uint32_t stream);
char *site_text(const struct diagnosis *d, uint32_t stack);  /* " at solver.cu:14", or "" */
char *call_text(const struct diagnosis *d, uint32_t call);   /* "cudaFree at solver.cu:15" */
char *launch_text(const struct diagnosis *d, uint32_t call); /* "step() at solver.cu:14" */
char *shape_text(const struct kernel *k);                    /* "<<<1, 256>>>" */
char *program_words(const struct trace *t);                  /* for a shell */
void add_detail(struct finding *f, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The preparations and the families, in the order in which they run. */
void find_busy_stretches(struct diagnosis *d);
void find_judged_spans(struct diagnosis *d);
void find_no_wait_spans(struct diagnosis *d);
void classify_clock_reads(struct diagnosis *d);
void find_needs(struct diagnosis *d);
void find_repeated_allocations(struct diagnosis *d);
void diagnose_failures(struct diagnosis *d);
void diagnose_endings(struct diagnosis *d);
void diagnose_waits(struct diagnosis *d);
void diagnose_start_up(struct diagnosis *d);
void diagnose_default_stream(struct diagnosis *d);
void diagnose_jax(struct diagnosis *d);
void diagnose_timers(struct diagnosis *d);
void diagnose_regions(struct diagnosis *d);
void diagnose_narrow_launches(struct diagnosis *d);
void find_hidden_waits(struct diagnosis *d);
void diagnose_allocations(struct diagnosis *d);
void keep_suppressed_waits(struct diagnosis *d);
void find_savings(struct diagnosis *d);

/* Whether any group has a remedy that a replay can try. */
bool has_fix(const struct diagnosis *d);

/* The cause of a call's wait, whether or not it took any time; CAUSE_COUNT if it cannot wait. */
enum cause cause_of_wait(const struct diagnosis *d, uint32_t call);
/* The explicit wait that follows an Async copy at once, further downloads aside, or NONE. */
uint32_t wait_at_once(const struct diagnosis *d, uint32_t index);
/* Whether a call with that cause holds the host for nothing from its start to its end. */
bool is_all_wait(const struct diagnosis *d, enum cause cause, uint32_t call);
/* wait_words.c */
describer describe_wait;
/* frameworks.c. Words the fix as the library's users know it. */
void advise_library(const struct diagnosis *d, const struct group *g, struct finding *f);
bool is_autograd_call(const struct diagnosis *d, uint32_t call);
/* regions.c */
bool must_not_wait(const struct diagnosis *d, uint16_t thread, int64_t ns);
void sight_violation(struct diagnosis *d, uint32_t call, uint32_t stack, enum cause cause,
                     int64_t ns);
/* Adds a notice if savings that matter to the GPU drown in a script's start-up. */
void suggest_range(const struct diagnosis *d, struct analysis *a);
/* fortran.c */
/* The main() that gfortran writes around a program. */
bool is_fortran_main(const struct location *where);
/* Recognises what a Fortran compiler puts around a launch, and advises accordingly. */
void advise_fortran(const struct diagnosis *d, const struct group *g, struct finding *f);

static inline const struct call *call_at(const struct diagnosis *d, uint32_t index)
{
    return &d->t->calls.at[index];
}

static inline enum api_kind kind_at(const struct diagnosis *d, uint32_t index)
{
    return call_kind(d->t, call_at(d, index));
}

static inline int64_t overlap_ns(struct span a, struct span b)
{
    return max64(0, min64(a.end_ns, b.end_ns) - max64(a.start_ns, b.start_ns));
}

static inline bool launches_kernels(enum api_kind kind)
{
    return kind == API_LAUNCH || kind == API_GRAPH_LAUNCH;
}

#endif
