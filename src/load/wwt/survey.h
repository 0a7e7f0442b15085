/* The first pass over a long recording. It keeps what all slices need, and notes where in the file
 * and in time the events lie. Of the events themselves it keeps next to nothing. */
#ifndef WHYWAIT_LOAD_WWT_SURVEY_H
#define WHYWAIT_LOAD_WWT_SURVEY_H

#include "load/wwt/read.h"
#include "load/wwt/record_roles.h"

/* Events are weighed by the memory that they take in a diagnosis. A launch is a call and an op. */
enum { CALL_WEIGHT = 3, EVENT_WEIGHT = 1, LAUNCH_WEIGHT = CALL_WEIGHT + EVENT_WEIGHT };

typedef VEC(int64_t) ticks;

/* The calls of one name on one stack, or the ranges of one name. These are the file's ids. */
struct raw_sighting {
    uint32_t name, stack;
    struct sighting seen;
};

struct raw_sightings {
    VEC(struct raw_sighting) list;
    struct map index;
};

/* When the events of a block lie. Each is backwards if there are none. */
struct block_times {
    struct extent of_ops, of_others;
};

struct survey {
    byte_list lasting; /* for each record of ROLE_LASTING: its thread's id, its head, its body */
    VEC(struct block_times) blocks; /* of those that are intact */

    /* Both sorted. A tick is the time of an event after each `grain` of weight, and so they tell
     * how much a stretch of time holds. A cut is the start of a call, about as often. */
    ticks ticks, cuts;

    struct raw_sightings statements, ranges;
    bool has_collectives;
};

/* `r` gets the records that last, the totals, and what recording_symbolize() needs of the rest. */
void survey_file(struct survey *s, struct recording *r, const struct block_file *file,
                 int64_t grain, uint32_t workers);

/* Adds the records that have been appended to the recording since. */
void survey_add_appendix(struct survey *s, const struct recording *r);

/* Gives the lasting records to another recording, with or without the stacks. */
void survey_replay(const struct survey *s, struct recording *r, bool with_stacks);

void survey_free(struct survey *s);

#endif
