/* Interned strings. Equal text has equal ids, id 0 is "", and text never moves. */
#ifndef WHYWAIT_BASE_NAMES_H
#define WHYWAIT_BASE_NAMES_H

#include "base/map.h"

struct names {
    VEC(char *) texts; /* id - 1 */
    struct map by_hash;
};

/* The text ends at `length` or at a NUL before it. */
uint32_t names_add_n(struct names *names, const char *text, size_t length);
/* NULL counts as "". */
uint32_t names_add(struct names *names, const char *text);
const char *names_text(const struct names *names, uint32_t id);
void names_free(struct names *names);

#endif
