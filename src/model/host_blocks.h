/* Finds the blocks of compiled code that the host runs between two calls. */
#ifndef WHYWAIT_MODEL_HOST_BLOCKS_H
#define WHYWAIT_MODEL_HOST_BLOCKS_H

#include "frames/sites.h"
#include "model/segment.h"

/* Blames all computing in one block on the block's longest line, so that it is one loss. */
void blame_host_blocks(struct segments *segments, const struct sites *sites);

/* The slices of a run may each find another line of a block the longest. The rest is for that. */

struct host_line {
    uint64_t stretch; /* the same for one function before one call */
    uint32_t number;
    uint32_t blamed; /* of one of its segments */
    int64_t ns;
};

/* All zero is none. */
struct host_lines {
    VEC(struct host_line) list;
    struct map index;
};

struct host_lines host_lines_of(const struct segments *segments, const struct sites *sites);
void host_lines_add(struct host_lines *whole, const struct host_lines *part);
void host_lines_free(struct host_lines *all);

/* As blame_host_blocks(), with the blocks that these lines make. */
void blame_blocks_of(const struct host_lines *all, struct segments *segments,
                     const struct sites *sites);
/* The time for which that changes the line. */
int64_t time_beside_longest_lines_ns(const struct host_lines *all);

#endif
