/* Derives the device's layout of a struct or union from the host's. */
#ifndef WHYWAIT_TOOLS_LAYOUT_ARRANGE_H
#define WHYWAIT_TOOLS_LAYOUT_ARRANGE_H

#include "tools/layout/type.h"

/* Completes a record that has its members, their offsets on the host, and its size on the host.
 * Its alignment[] holds what alignas asked for, or 1. */
void arrange_record(struct type *record);

/* If `type` has the name and the shape of one of CUDA's vector types, such as float4, gives it that
 * type's alignment on the device. `name` may be NULL. */
void recognise_vector(struct type *type, const char *name);

#endif
