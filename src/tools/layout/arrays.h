/* Declares the struct of arrays that could replace an array of a type. */
#ifndef WHYWAIT_TOOLS_LAYOUT_ARRAYS_H
#define WHYWAIT_TOOLS_LAYOUT_ARRAYS_H

#include "tools/layout/result.h"

/* Allocated source code in the type's language. Each of its lines ends with a line break. */
char *declare_struct_of_arrays(const struct layout *layout);

#endif
