/* Flattens a type into rows: one for each field, nested record and stretch of padding. */
#ifndef WHYWAIT_TOOLS_LAYOUT_ROWS_H
#define WHYWAIT_TOOLS_LAYOUT_ROWS_H

#include "tools/layout/result.h"

/* Needs the layout's type, language and stored side. Fails if there would be too many rows. */
bool layout_add_rows(struct layout *layout, struct error *err);

#endif
