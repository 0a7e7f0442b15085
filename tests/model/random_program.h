/* Seeded random programs, run by a reference implementation of CUDA's ordering rules.
 *
 * The reference is written from CUDA's documentation, and shares no code with the model. It notes
 * every pair of calls that must be in order, with none of the model's shortcuts. */
#ifndef WHYWAIT_TESTS_MODEL_RANDOM_PROGRAM_H
#define WHYWAIT_TESTS_MODEL_RANDOM_PROGRAM_H

#include "trace/trace.h"

enum { CALLS = 90, EVENTS = 3, SMS = 4, LAUNCH_NS = 4000 };

struct program {
    struct trace *t; /* all that the model gets to see */
    uint64_t random;
    int64_t now_ns;
    uint32_t count;
    uint32_t record_of[EVENTS]; /* the call that last recorded it, or NONE */

    /* By call. */
    uint32_t stream[CALLS];   /* of its work, or NONE */
    int64_t end_ns[CALLS];    /* of its work */
    int64_t length_ns[CALLS]; /* of its work; 0 for events */
    bool was_awaited[CALLS];  /* the host has waited for its work */
    uint32_t fix_of[CALLS];   /* 0 for a wait, else NONE */

    /* [later][earlier] */
    bool after_on_gpu[CALLS][CALLS]; /* by the GPU's rules alone */
    bool after[CALLS][CALLS];        /* by those, or through a wait of the host */
};

/* A program without calls. */
struct program *program_new(uint64_t seed);
void program_free(struct program *p);

uint32_t random_below(struct program *p, uint32_t limit);

/* Stream 0 is the legacy stream, and 1 and 2 are blocking. */
void program_launch(struct program *p, uint32_t stream, int64_t length_ns, uint32_t blocks);
void program_wait_for_device(struct program *p, const char *name);
void program_add_random_call(struct program *p);

#endif
