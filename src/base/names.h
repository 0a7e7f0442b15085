/* Interned strings. Equal texts have equal ids, id 0 is "", and a text never moves. */
#ifndef WHYWAIT_BASE_NAMES_H
#define WHYWAIT_BASE_NAMES_H

#include "base/map.h"

/* All zero is empty. */
struct names {
    VEC(char *) texts; /* by id - 1 */
    struct map by_hash;
};

/* Returns the id of a text, which is copied if it is new. NULL counts as "". */
uint32_t names_add(struct names *names, const char *text);

/* Likewise for a text that ends after `length` bytes, or at a NUL before that. */
uint32_t names_add_n(struct names *names, const char *text, size_t length);

const char *names_text(const struct names *names, uint32_t id);
void names_free(struct names *names);

#endif
