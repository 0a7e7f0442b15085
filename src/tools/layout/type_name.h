/* The names of types, as source code in their language would write them. */
#ifndef WHYWAIT_TOOLS_LAYOUT_TYPE_NAME_H
#define WHYWAIT_TOOLS_LAYOUT_TYPE_NAME_H

#include "tools/layout/die.h"

/* Allocated: the entry's name with its scopes, as in "geo::Point::Id". NULL if it has no name. */
char *qualified_name(Dwarf_Die *die);

/* Allocated: the type as a declaration would have it, without its outermost qualifiers. A type that
 * has no simple name gets one of the same size: an unnamed enum becomes int32_t, and a pointer to
 * a function becomes void *. */
char *type_name(Dwarf_Die *die);

/* The blank between a type and what follows it, which a star does not need: "int x", "int *x". */
const char *blank_after(const char *type);

#endif
