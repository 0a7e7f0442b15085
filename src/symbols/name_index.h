/* Finds a binary's functions by the names that DWARF's call sites have for them. */
#ifndef WHYWAIT_SYMBOLS_NAME_INDEX_H
#define WHYWAIT_SYMBOLS_NAME_INDEX_H

#include "symbols/index.h"

/* Whether `symbol` is the function that DWARF calls `name`. */
bool symbol_has_name(const char *symbol, const char *name);

/* Static functions may share a name. The binary owns the addresses. */
struct named_functions {
    uint64_t *starts;
    uint32_t count;
};
struct named_functions functions_named(struct binary *b, const char *name);

void name_index_free(struct name_index *names);

#endif
