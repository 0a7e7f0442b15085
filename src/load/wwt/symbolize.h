/* Gives a recording's addresses their functions and lines, from the binaries on this machine. */
#ifndef WHYWAIT_LOAD_WWT_SYMBOLIZE_H
#define WHYWAIT_LOAD_WWT_SYMBOLIZE_H

#include "load/wwt/recording.h"

/* Adds symbols, and the source lines that they name. A binary that has gone or changed is left
 * out, with a notice. */
void symbols_resolve(struct recording *r);

#endif
