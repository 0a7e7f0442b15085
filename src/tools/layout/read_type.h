/* Reads a type, and all that it contains, from DWARF. */
#ifndef WHYWAIT_TOOLS_LAYOUT_READ_TYPE_H
#define WHYWAIT_TOOLS_LAYOUT_READ_TYPE_H

#include "tools/layout/catalog.h"
#include "tools/layout/type.h"

/* Owns the types that were read, and their names. Set `catalog`; the rest starts as zero. */
struct type_pool {
    const struct catalog *catalog;
    VEC(void *) allocations;
    VEC(struct type *) types;
    struct map type_of_die;
};

/* The result has both of its layouts, and lives as long as the pool. */
const struct type *type_pool_read(struct type_pool *pool, Dwarf_Die *die, struct error *err);
void type_pool_free(struct type_pool *pool);

#endif
