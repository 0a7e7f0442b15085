/* Finds the one type in a binary that the user means. */
#ifndef WHYWAIT_TOOLS_LAYOUT_LOOKUP_H
#define WHYWAIT_TOOLS_LAYOUT_LOOKUP_H

#include "tools/layout/catalog.h"

struct type_query {
    const char *binary; /* its path, for messages */
    const char *name;   /* as it was typed */
    const char *source; /* the end of the path of the file that defines it, or NULL */
};

/* Fails if no type or several fit, and then names those that the user may have meant. */
bool lookup_type(const struct catalog *catalog, const struct type_query *query, struct entry *found,
                 struct error *err);

#endif
