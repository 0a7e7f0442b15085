/* A finding is data: it owns all that it holds, and outlives its trace. Its words are made from it
 * last, when the processes of a job have been merged. A text that is unknown is NULL. */
#ifndef WHYWAIT_DIAGNOSE_FINDING_H
#define WHYWAIT_DIAGNOSE_FINDING_H

#include "diagnose/causes.h"
#include "diagnose/names.h"
#include "frames/frameworks/fortran.h"
#include "model/spans.h"

/* One kind of work that a finding's calls waited for. */
struct awaited {
    char *name, *stream;
    bool is_named;      /* `name` is a function's, rather than "a copy" or the like */
    uint32_t stream_id; /* or NONE */
    struct location site;
    int64_t ns;
};

enum wait_state {
    WAIT_STATE_WAITED,
    WAIT_STATE_GPU_IDLE, /* its calls would have waited, had there been work */
    WAIT_STATE_HIDDEN,   /* they will wait once the waits before them are gone */
};

/* A fix without which a finding loses most of its saving. */
struct partner {
    enum cause cause;
    const struct call_summary *call;
};

/* What a finding inside a library shows beyond its cause. */
struct library_evidence {
    const char *fix;       /* the library's own advice, or NULL */
    const char *framework; /* through which a package made the call, or NULL */
    bool is_others_line;   /* the line that waits is a package's, between user and framework */
    bool is_inserted;      /* the library's runtime made the call, which the source does not show */
    enum fortran_idiom fortran;

    bool is_in_backward;
    struct location backward; /* the line that called backward(), if known */
    const char *backward_node;
};

/* What happened around a typical wait of a finding. All zero is none. */
struct wait_excerpt {
    struct span window; /* the time that it covers */
    struct span wait;
    struct span gap;  /* from the call's end until the GPU works again; it may outlast the window */
    spans host_waits; /* all that the wait's thread has in the window */
    spans gpu_work;   /* when some GPU worked in the window */
};

/* What a finding's verdicts rest on, so that a sum of slices can give them anew. */
struct verdict_basis {
    int64_t saving_last_ns, weight_ns, weight_in_span_ns; /* as in its group */

    /* A finding about many lines stands at the one that weighs most; for any other this is 0. The
     * weight is the line's total if the cause is idling, and else its worst occurrence's loss. */
    int64_t site_weight;

    bool has_only_short_waits; /* which count if they are significant together */
};

/* The part of a saving that lies in the span. */
int64_t saving_in_span_ns(const struct verdict_basis *basis, int64_t saving_ns);

/* What a report says about a finding. Nothing but a report's writers reads these. */
struct words {
    char *message, *evidence, *fix;
    char *command; /* that helps further; a cause gives the part before the program */
    texts details;
    texts pays_with;
};

struct finding {
    uint64_t identity; /* equal for the findings of several processes that are one of the job */
    uint32_t id;       /* from 1, in the order of the report */
    uint64_t lead_identity; /* of the finding that stands for its problem; often its own */
    uint32_t part_of;       /* the id of that finding, if it is another; else 0 */
    uint32_t parts;         /* findings that are part of this one */
    enum cause cause;
    enum severity severity;
    bool is_inferred, is_start_up;
    bool is_before_loop;  /* and so start-up, unless it is worth a warning */
    bool is_shown;        /* without --all */
    bool is_longest_wait; /* and so shown however many come before it */
    char *suppressed;     /* the reason */

    /* Where: */
    char *api;
    struct location site;
    char *source_line, *source_before;
    VEC(struct location) stack; /* innermost first */
    texts callers;              /* the user's next lines outwards */
    char *library, *inside;     /* whose code made the call, and which part of it */
    char *inside_source;        /* the text of that line of the library's */
    char *kernel, *range;

    /* What it cost: */
    uint64_t count;
    enum wait_state wait_state;
    int64_t blocked_ns, idle_after_ns, locked_out_ns;
    VEC(struct awaited) waited_for; /* longest first */
    struct wait_excerpt excerpt;

    /* What its fix would gain: */
    bool promises_saving, is_upper_bound, is_estimated;
    bool waits_for_process; /* so its time may be another's to win; see job/waiters.c */
    int64_t saving_ns, saving_alone_ns, saving_in_span_ns;
    int64_t queue_gain_ns; /* of --fix in its whole process, if this finding suggests the queue */
    VEC(struct partner) pays_with;
    struct verdict_basis basis;

    /* Set by finding_measure(): */
    double saving_percent;  /* of the span */
    int64_t step_saving_ns; /* in the mean step; 0 if there is no loop */
    int64_t span_ns;
    uint32_t steps; /* of the span, or 0 */

    /* `count` is the job's. All other figures are those of its worst process: */
    char *process;
    int32_t rank;       /* or -1 */
    uint32_t processes; /* that have this finding */
    uint32_t group;     /* in the diagnosis of that process */

    char *program;        /* quoted for a shell; a command that it suggests ends in this */
    bool lacks_arguments; /* of that program */

    void *evidence; /* a struct of the cause's own, or NULL */
    struct library_evidence library_evidence;
    VEC(char *) kept_texts;
    VEC(struct call_summary *) kept_calls;

    struct words words;
};

/* Evidence points only to what these two keep, not even to a constant. So it needs no code to free
 * it, or to store it in a rank's summary. */

/* Takes an allocated text, or NULL, and keeps it for as long as the finding lives. */
const char *finding_keep(struct finding *f, char *text);
/* Likewise a summary of a call. NULL for NONE. */
const struct call_summary *finding_keep_call(struct finding *f, const struct diagnosis *d,
                                             uint32_t call);

/* Puts the words that whywait has just run, ending in NULL, in place of what the trace holds. */
void finding_set_program(struct finding *f, const char *const *words);

/* What a finding's saving is held against. */
struct yardstick {
    int64_t run_ns, span_ns;
    uint32_t steps;
    bool is_selection; /* the span is what the user has selected, and not the steps */
};

/* Sets its shares, and from those its severity. */
void finding_measure(struct finding *f, struct yardstick yardstick);

void finding_free(struct finding *f);

/* What comes in fewer than half of the steps is told by its whole time, and not by the step. */
bool comes_in_most_steps(const struct finding *f);

/* By its saving, and the share of the span that this is. */
bool is_worth_a_warning(const struct finding *f);

#endif
