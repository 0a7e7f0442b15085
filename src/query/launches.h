/* Finds the launches that a user names on the command line. */
#ifndef WHYWAIT_QUERY_LAUNCHES_H
#define WHYWAIT_QUERY_LAUNCHES_H

#include "base/error.h"
#include "model/model.h"

struct selected_launch {
    uint32_t call; /* it always has a node in the model */
    uint32_t op;   /* the one that is meant, of a graph's many; NONE if the GPU left no record */
};
typedef VEC(struct selected_launch) selected_launches;

/* Fills an empty list, in the order in which the driver took the calls. It fails if nothing
 * matches.
 *
 * A selector is a kernel's name, a part of one, or FILE:LINE. With #N after it, it names only the
 * Nth of those launches, counted from 1. */
bool select_launches(const struct model *m, const char *selector, selected_launches *found,
                     struct error *err);

#endif
