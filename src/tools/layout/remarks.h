/* Says what can go wrong when a kernel gets a type from the host. */
#ifndef WHYWAIT_TOOLS_LAYOUT_REMARKS_H
#define WHYWAIT_TOOLS_LAYOUT_REMARKS_H

#include "tools/layout/result.h"

/* Needs the layout's rows, and whether its sides differ. */
void layout_add_remarks(struct layout *layout);

#endif
