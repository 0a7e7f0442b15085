/* Collects occurrences into groups, with what each wait shows: which work it waited for, and how
 * long the GPU then had nothing to do. */
#ifndef WHYWAIT_DIAGNOSE_GROUPS_H
#define WHYWAIT_DIAGNOSE_GROUPS_H

#include "diagnose/diagnosis.h"
#include "diagnose/significance.h"

/* Returns the group, or NONE if the report is not about this occurrence. */
uint32_t add_occurrence(struct diagnosis *d, struct occurrence occurrence);
/* Counts a call's time towards a group, whose fix does `edit` to that call. */
void add_call_to_group(struct diagnosis *d, uint32_t group, uint32_t call, enum replay_edit edit);
/* Lets a group's fix do `edit` to a call, whose time is not the group's. */
void edit_call(struct diagnosis *d, uint32_t group, uint32_t call, enum replay_edit edit);
/* Lets a group's fix remove a segment. */
void add_segment_to_group(struct diagnosis *d, uint32_t group, uint32_t segment);

/* Notes that a group waited so long for the work of `call`. */
void tally_work(struct diagnosis *d, uint32_t group, uint32_t call, int64_t ns);
/* The same for the chain of work that ends in `node`, as far as it lies within `wait`. */
void tally_chain(struct diagnosis *d, uint32_t group, uint32_t node, struct span wait);
/* Sorts the tallies, and sets each group's first_tally. */
void tallies_finish(struct diagnosis *d);

/* What is left of a group's identity when another slice finds a need for its line. That may turn
 * needless-sync into wide-sync or sync. */
uint64_t verdict_key(const struct diagnosis *d, const struct group *g);

/* Whether a group's calls took time, or would after other fixes. Waits that are each too short to
 * count still do so together, as in a loop of tiny kernels. */
static inline bool group_is_finding(const struct group *g)
{
    return g->count || g->hidden_ns || g->has_many_short || g->waits_elsewhere;
}

/* Whether a group has a fix to suggest, replayed or not. */
static inline bool group_has_fix(const struct group *g)
{
    return g->edit != EDIT_NONE || g->skipped_edit != EDIT_NONE;
}

/* Whether --fix made the call, and not the program. */
bool is_call_of_fix(const struct diagnosis *d, uint32_t call);

void groups_free(struct diagnosis *d);

/* Says that such an occurrence is wrong in every slice of the run, whatever those have seen. */
void refute_occurrence(struct diagnosis *d, struct occurrence o);

#endif
