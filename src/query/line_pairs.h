/* Which line of one run is which of another, though the source has been edited in between. */
#ifndef WHYWAIT_QUERY_LINE_PAIRS_H
#define WHYWAIT_QUERY_LINE_PAIRS_H

#include "frames/location.h"
#include "query/pairing.h"

struct run_line {
    const struct location *site;
    uint64_t work; /* a hash of the names of all that it launches; 0 for nothing */
};

typedef VEC(struct run_line) run_lines;

struct pairing pair_lines(const run_lines lines[RUN_COUNT]);

#endif
