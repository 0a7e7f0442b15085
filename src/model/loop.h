/* A loop of the program, as the host went through it. */
#ifndef WHYWAIT_MODEL_LOOP_H
#define WHYWAIT_MODEL_LOOP_H

#include "trace/slice.h"

/* Anything can happen twice. */
enum { MIN_ROUNDS = 3 };
/* The main loop holds at least this share of what the program does. */
enum { MIN_LOOP_PERCENT = 50 };
/* Among many phases, a loop with less of the program in its own rounds is a detail of the others.
 */
enum { MIN_PHASE_PERCENT = 25 };

typedef VEC(int64_t) times_ns;

struct loop {
    times_ns starts_ns; /* when the host began each round; empty if there is no loop */
    int64_t end_ns;     /* when it ended the last */
    uint32_t call;      /* one that comes once a round, or NONE */

    uint64_t key;        /* of what begins a round; the same in every slice of a run */
    double round_length; /* in statements, unless ranges mark it */

    /* Of a repeated loop in a slice: */
    struct recurrence seen; /* of the calls like `call`, in the run */
    double scale;           /* how many times as many rounds the run has */
};

/* The main loop of a run in slices, as one of them has shown it. All zero if there is none. */
struct run_loop {
    bool is_marked, is_among_phases;
    uint64_t key;
    double round_length;
    struct recurrence seen; /* of what begins a round */
    int64_t median_ns;
    int64_t queued_ns; /* from when the host began the first round until the GPU did */
    int64_t start_ns;  /* of the first step after warm-up */
    times_ns
        first_starts_ns; /* of the steps that may be warm-up, and the next; its owner frees them */
};

#endif
