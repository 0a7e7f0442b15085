/* The kinds of object that a program makes and destroys: graphs, streams, a library's handles. */
#ifndef WHYWAIT_DIAGNOSE_OBJECTS_H
#define WHYWAIT_DIAGNOSE_OBJECTS_H

#include "diagnose/diagnosis.h"
#include "diagnose/finding.h"

/* The name of the call as the trace has it. */
static inline const char *name_at(const struct diagnosis *d, uint32_t call)
{
    return trace_text(d->t, d->t->call_names.at[call_at(d, call)->name].name);
}

bool makes_object(const struct diagnosis *d, uint32_t call);
bool ends_object(const struct diagnosis *d, uint32_t call);

/* An object that is kept is neither made nor destroyed again. So all groups that do either to one
 * kind of object in a loop are one problem. */
void join_groups_by_object(struct diagnosis *d);

/* Sets the message and the fix, if the finding's call makes or destroys an object. */
void word_repeated_object(const struct finding *f, struct words *words);

#endif
