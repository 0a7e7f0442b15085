/* A loop of the program, as the host went through it. */
#ifndef WHYWAIT_MODEL_LOOP_H
#define WHYWAIT_MODEL_LOOP_H

#include "base/alloc.h"

/* Anything can happen twice. */
enum { MIN_ROUNDS = 3 };
/* The main loop holds at least this share of what the program does. */
enum { MIN_LOOP_PERCENT = 50 };

typedef VEC(int64_t) times_ns;

struct loop {
    times_ns starts_ns; /* when the host began each round; empty if there is no loop */
    int64_t end_ns;     /* when it ended the last */
    uint32_t call;      /* one that comes once a round, or NONE */
};

#endif
