/* A statement is a launch, a copy or a wait with one stack and one kernel. A statement that comes
 * at regular distances, counted in statements, is in a loop, and its distances are the rounds. */
#ifndef WHYWAIT_MODEL_PATTERN_H
#define WHYWAIT_MODEL_PATTERN_H

#include "frames/sites.h"
#include "model/loop.h"
#include "model/regions.h"
#include "model/work.h"

/* A distance within this factor of the usual one is a round. A longer one holds another phase. */
#define ROUND_TOLERANCE 2.5

/* Fewer rounds than this may repeat by chance, or only repeat a run. */
enum { MANY_ROUNDS = 10 };

struct statement {
    uint32_t count; /* in the run */
    uint32_t seen;  /* in this trace, which may be a slice of the run */
    uint32_t first_call, last_call;
    bool is_exchange; /* a wait, or a copy between host and device */
    uint32_t alike;   /* in a slice: an index in the pattern's `of_run` */

    /* While the calls are gone through: */
    uint32_t last_position;
    int64_t last_work_ns;

    /* The geometric mean of its distances, which a few long ones hardly move. */
    double log_distances; /* their sum */
    double usual_distance;

    /* What lies in its rounds: */
    uint32_t covered;
    int64_t covered_work_ns, covered_ns;
};

/* Which calls a pattern is made of. */
struct pattern_scope {
    const struct regions *regions; /* only their selected time counts */
    uint32_t first_call, first_fault;
    bool among_phases;
    bool without_benchmarks;
};

struct pattern {
    const struct model *m;
    const struct sites *sites;
    const struct regions *regions;
    uint32_t calls;
    uint32_t *statement_of; /* by call, or NONE */
    VEC(struct statement) statements;

    uint32_t length; /* in statements */
    int64_t work_ns; /* on the GPU */
    int64_t ns;      /* from the first statement that gives the GPU work to the last of all */
    bool has_many_phases;
    int64_t benchmarks_ns; /* in the benchmarks that are left out */

    /* In a slice: the run's calls by their place_key(), after one entry that is all zero. */
    VEC(struct recurrence) of_run;
};

struct pattern pattern_of(const struct model *m, const struct sites *sites,
                          struct pattern_scope scope);
void pattern_free(struct pattern *p);

void pattern_measure_rounds(struct pattern *p);
/* For a slice, and after any measuring: it changes the counts to those of the run. */
void pattern_count_in_whole_run(struct pattern *p);

/* Tells a statement from the others, and is the same in every slice of a run. */
uint64_t statement_lasting_key(const struct pattern *p, const struct statement *s);
/* The share of the program that a statement's rounds hold, the last one included. */
double statement_coverage(const struct pattern *p, const struct statement *s);

#endif
