/* The first pass over a long recording. It keeps what all slices need, and notes where in the file
 * and in time the events lie. Of the events themselves it keeps next to nothing. */
#ifndef WHYWAIT_LOAD_WWT_SURVEY_H
#define WHYWAIT_LOAD_WWT_SURVEY_H

#include "load/slices.h"
#include "load/wwt/read.h"
#include "load/wwt/record_roles.h"

/* When the events of a block lie. Each is backwards if there are none. */
struct block_times {
    struct extent of_ops, of_others;
};

struct survey {
    byte_list lasting; /* for each record of ROLE_LASTING: its thread's id, its head, its body */
    VEC(struct block_times) blocks; /* of those that are intact */

    struct density density;
    struct raw_recurrences statements, ranges;
    bool has_collectives, has_samples, has_counted_launches;
    uint32_t first_thread; /* as in struct outline */
};

/* Set the density's `launches` first. `r` gets the records that last, the totals, and what
 * recording_symbolize() needs of the rest. */
void survey_file(struct survey *s, struct recording *r, const struct block_file *file,
                 uint32_t workers);

/* Adds the records that have been appended to the recording since. */
void survey_add_appendix(struct survey *s, const struct recording *r);

/* Gives the lasting records to another recording, with or without the stacks. */
void survey_replay(const struct survey *s, struct recording *r, bool with_stacks);

void survey_free(struct survey *s);

#endif
