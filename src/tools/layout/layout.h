/* `whywait layout`: how a type lies in memory on the host and on the device. It takes these steps:
 *
 *     catalog.c, lookup.c    find the type in the binary's DWARF
 *     read_type.c            reads its layout on the host
 *     arrange.c              derives its layout on the device
 *     rows.c                 flattens it into rows, with what a warp fetches for each
 *     remarks.c, arrays.c    say what can go wrong, and declare a struct of arrays
 *     print.c, json.c        write the result
 */
#ifndef WHYWAIT_TOOLS_LAYOUT_LAYOUT_H
#define WHYWAIT_TOOLS_LAYOUT_LAYOUT_H

#include <stdio.h>

#include "tools/layout/result.h"

/* The result borrows from the catalog. */
struct layout *layout_new(const struct catalog *catalog, const struct entry *entry,
                          struct error *err);
void layout_free(struct layout *layout);

void layout_print(const struct layout *layout, FILE *out);
void layout_write_json(const struct layout *layout, FILE *out);

#endif
