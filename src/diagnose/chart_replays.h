/* The times that a chart's events would have with findings fixed. */
#ifndef WHYWAIT_DIAGNOSE_CHART_REPLAYS_H
#define WHYWAIT_DIAGNOSE_CHART_REPLAYS_H

#include "diagnose/chart.h"
#include "diagnose/diagnosis.h"

struct idle_source {
    uint32_t cause; /* as for idling_name() */
    uint32_t stack;
    uint32_t group; /* or NONE */
    uint64_t turn;  /* as in struct subject */
};

/* What an event stands for in the trace and the model. It is known only while they live. */
struct event_source {
    enum subject_kind kind;
    uint32_t call; /* the call itself, or the launch of the work; NONE if no replay moves it */

    union {
        uint32_t range, collective;
        struct shown_frame frame;
        struct idle_source idle;
        uint32_t op; /* of a kernel, a copy or a memset */
        struct {
            uint32_t ending_call; /* the wait up to whose end the event lasts, or NONE */
            uint32_t more;        /* as in struct subject */
        } untimed;
        struct {
            uint32_t by;    /* the node that the work had to wait for */
            uint32_t group; /* that is to blame */
        } delay;
        struct {
            uint32_t before; /* the thread's call before their pause, or NONE */
            uint32_t group;
        } segments; /* `call` ends their pause */
    };
};

/* Adds a run with all fixes, and one for each of the first findings that have a fix and a typical
 * event. The chart must have its findings and its recorded run. `sources` is by event. */
void add_replayed_runs(const struct diagnosis *d, struct chart *c,
                       const struct event_source *sources);

/* How many findings get a run of their own, if the charts of all processes have that size. */
uint32_t max_predicted_runs(uint64_t events);

#endif
