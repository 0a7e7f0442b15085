/* The size, alignment and traits of the types that have no parts. */
#ifndef WHYWAIT_TOOLS_LAYOUT_VALUES_H
#define WHYWAIT_TOOLS_LAYOUT_VALUES_H

#include "tools/layout/die.h"
#include "tools/layout/type.h"

/* In each of these, `machine` is the host's EM_*, and `type` has its name already. */

/* Makes `type` a value of `bytes`, which the hardware loads in pieces of `unit_bytes`. */
void describe_value(struct type *type, Dwarf_Die *die, int machine, uint64_t bytes,
                    uint64_t unit_bytes);

/* For a base type or an enum. */
void describe_number(struct type *type, Dwarf_Die *die, int machine);

/* For a pointer, a reference, a pointer to a member, or nullptr_t. */
void describe_pointer(struct type *type, Dwarf_Die *die, int machine);

#endif
