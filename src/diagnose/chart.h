/* The timeline of one process, ready to be drawn: bars in lanes, as recorded and as predicted.
 * It owns all it holds, and outlives its trace. Texts are ids in `names`, 0 if unknown. */
#ifndef WHYWAIT_DIAGNOSE_CHART_H
#define WHYWAIT_DIAGNOSE_CHART_H

#include "base/names.h"
#include "diagnose/analysis.h"

enum lane_kind { LANE_RANGES, LANE_THREAD, LANE_STREAM };

/* Its bars are in order of time and, as recorded, never overlap. A stream or a thread's ranges get
 * as many lanes as that takes, numbered by `depth`. */
struct lane {
    enum lane_kind kind;
    uint32_t name, depth;
    uint32_t gpu; /* of a stream, or NONE */
    uint32_t first_bar, bars;
};

enum bar_kind {
    BAR_CALL,
    BAR_KERNEL,
    BAR_COPY,    /* or a memset */
    BAR_UNTIMED, /* work without a GPU record, over the time in which it may have run */
    BAR_HELD,    /* the time for which the default stream held work back */
    BAR_RANGE,
    BAR_KIND_COUNT
};

enum bar_state { BAR_DONE, BAR_FAILED, BAR_UNFINISHED };

/* What many bars have in common. */
struct label {
    uint32_t kind, state; /* enum bar_kind, enum bar_state */
    uint32_t name, site, detail;
    uint32_t feature; /* or NONE */
};

struct bar {
    uint32_t label;
    uint32_t link; /* the bar that it waited for or, of work, its launch; or NONE */
};

struct moment {
    int64_t start_ns, end_ns;
    int64_t waited_ns; /* from its start */
};

struct gap {
    int64_t start_ns, end_ns;
    uint32_t gpu;
};

struct chart_run {
    struct moment *moments; /* by bar; a prediction has no times for ranges */
    VEC(struct gap) gaps;   /* when a GPU was idle; by GPU, then by time */
    int64_t end_ns;
    int64_t gain_ns; /* over a replay with nothing changed */
    uint32_t fixes;  /* how many findings it has fixed */
};

/* A finding as this process has it. */
struct feature {
    uint64_t identity;
    uint32_t group;
    uint32_t finding; /* its id in the merged analysis; 0 if that has none */
    enum cause cause;
    uint32_t bar; /* a typical occurrence, or NONE */
    uint32_t run; /* with its fix, or NONE */
    uint64_t count;
    int64_t blocked_ns, saving_ns, saving_alone_ns;
};

/* From then on, so much work had been launched on a GPU and not ended. */
struct depth {
    int64_t at_ns;
    uint32_t gpu;
    int32_t operations;
};

struct chart {
    char *process;
    struct names names;
    VEC(uint32_t) gpus; /* their names */
    VEC(struct lane) lanes;
    VEC(struct label) labels;
    VEC(struct bar) bars;       /* by lane */
    VEC(struct chart_run) runs; /* the recorded one first */
    VEC(struct feature) features;
    VEC(struct depth) depths; /* by GPU, then by time */
    uint32_t all_fixed;       /* the run with every fix, or NONE */
    uint32_t most_predicted;  /* findings that may get a run of their own */
    uint32_t left_out;        /* bars that overlap too many others */
    uint32_t urgency;         /* the first finding whose figures are this process's, or NONE */
};

extern const char *const bar_kind_names[BAR_KIND_COUNT];

void chart_free(struct chart *c);
/* Orders the charts, the most urgent first, and ties their features to the ranked findings. */
void charts_link(struct analysis *a);

static inline const char *chart_text(const struct chart *c, uint32_t name)
{
    return names_text(&c->names, name);
}

static inline const struct label *bar_label(const struct chart *c, uint32_t bar)
{
    return &c->labels.at[c->bars.at[bar].label];
}

#endif
