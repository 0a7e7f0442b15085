/* The evidence that the three causes about copies share. */
#ifndef WHYWAIT_DIAGNOSE_CAUSES_COPIES_H
#define WHYWAIT_DIAGNOSE_CAUSES_COPIES_H

#include "diagnose/causes/cause.h"
#include "diagnose/fix_advice.h"

/* From about this size on a copy's time goes by its bytes, and its speed is worth stating. */
enum { LARGE_COPY_BYTES = 1 << 20 };
/* Up to this size a copy's time is that of the call, and one copy of them all would be as quick. */
enum { SMALL_COPY_BYTES = 1 << 16 };

struct copy_evidence {
    uint64_t bytes; /* of the worst copy */
    enum direction direction;
    bool is_pageable;
    bool has_partner; /* it is Async, and a wait follows at once */
    struct fix_advice fix_advice;

    /* Where the transfer outweighs the wait: the time and the size of all the copies. */
    int64_t transfer_ns;
    uint64_t total_bytes;
};

void gather_copy(const struct diagnosis *d, const struct group *g, struct finding *f);
/* Words all but the message. */
void word_copy(const struct finding *f, struct words *words);
/* Begins the message with the call, its size and its direction: "cudaMemcpy of 4 B to the host". */
void begin_copy_message(const struct finding *f, struct words *words);

#endif
