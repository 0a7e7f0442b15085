/* The result of a diagnosis: all that a report prints. It owns its texts and outlives its traces.
 * A text that is unknown is NULL. */
#ifndef WHYWAIT_DIAGNOSE_ANALYSIS_H
#define WHYWAIT_DIAGNOSE_ANALYSIS_H

#include <stdbool.h>

#include "base/text.h"
#include "diagnose/causes.h"

struct location {
    bool is_known;
    char *function, *file, *module;
    uint32_t line;   /* or 0 */
    uint64_t offset; /* in the module */
};

struct awaited {
    char *name, *stream;
    uint32_t stream_id; /* or NONE */
    struct location site;
    int64_t ns;
};

enum { STRIP_CELLS = 60 };
enum cell { CELL_WORKS, CELL_RESTS, CELL_THIS /* the wait, or the gap, that the strip is about */ };

/* A typical wait and the GPU's gap after it, in cells of equal time. All zero is none. */
struct strip {
    int64_t wait_ns, gap_ns;
    uint8_t host[STRIP_CELLS], gpu[STRIP_CELLS]; /* enum cell */
};

/* What a report says about a finding. */
struct words {
    char *message, *evidence, *fix;
    char *command; /* that helps further */
    texts details;
    texts pays_with; /* the findings that must be fixed too */
};

struct finding {
    uint32_t id; /* from 1, in the order of the report */
    enum cause cause;
    enum severity severity;
    char *api;
    struct words words;
    uint64_t count;
    int64_t blocked_ns, idle_after_ns;
    int64_t saving_ns, saving_alone_ns;
    bool promises_saving, is_upper_bound, is_inferred, is_start_up;
    double saving_percent;          /* of the run, or of the part that is judged */
    bool is_shown, is_longest_wait; /* shown without --all; shown in any case */

    struct location site;
    char *source_line, *source_before;
    VEC(struct location) stack; /* innermost first */
    texts callers;              /* the user's next lines outwards */
    char *library, *inside;     /* whose code made the call, and which part of it */
    char *kernel, *range;
    VEC(struct awaited) waited_for; /* longest first */
    struct strip strip;

    char *process; /* whose figures these are: the worst of `processes` */
    int32_t rank;  /* its rank, or -1 */
    uint32_t processes;
    uint32_t group;   /* in the diagnosis that made it */
    char *suppressed; /* the reason */
};

struct analysis {
    char *command, *device, *tool;
    char *path;    /* of the trace that the figures are from */
    char *process; /* whose host waited longest */
    uint32_t processes, files_left_out;
    bool all_are_ranks, own_format, pinpointed;
    int signal;
    int64_t wall_ns, judged_ns, host_wait_ns, gpu_busy_ns, overlap_ns;
    int64_t predicted_saving_ns, largest_saving_ns, wall_after_ns;
    int64_t replay_error_ns; /* of the unchanged replay; the worst process's */
    bool is_upper_bound, is_worth_fixing;
    bool is_host_bound; /* said only of a judged part, since start-up always leaves the GPU idle */
    uint64_t api_calls, kernels, dropped;
    VEC(struct finding) findings, suppressed;
    VEC(struct chart *) charts; /* of each process, if they were asked for */
    texts notices;              /* what the trace lacks */
    texts doubts;               /* why the predictions may be off */
    struct fixes *fixes;        /* or NULL, if the run was without --fix */
};

void analysis_free(struct analysis *a);
void finding_free(struct finding *f);
void location_free(struct location *where);

/* Equal for the findings of several processes that are one finding of the job. */
uint64_t finding_identity(const struct finding *f);
/* Whether a process that is no rank only started the driver, as torchrun's launcher does. It is no
 * part of a job of ranks. */
bool analysis_is_bystander(const struct analysis *a);
/* Moves all of `part`, another process of the same job, into `whole`, and frees it. The order of
 * the parts makes no difference. */
void analysis_merge(struct analysis *whole, struct analysis *part);
/* Orders and numbers the findings, and picks those to show. */
void analysis_rank(struct analysis *a);

/* Allocated: "solver.cu:15", or the function if there is no line, or the address. */
char *location_text(const struct location *where);
/* Allocated: the same as --vouch takes it, quoted for a shell. */
char *vouch_text(const struct location *where);

#endif
