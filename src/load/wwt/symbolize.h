/* Gives a recording's addresses their functions and lines, from the binaries on this machine. */
#ifndef WHYWAIT_LOAD_WWT_SYMBOLIZE_H
#define WHYWAIT_LOAD_WWT_SYMBOLIZE_H

#include "load/wwt/recording.h"

/* Adds records of symbols, and of the source lines that they name. A binary that has gone or
 * changed since the run is left out, with a notice. */
void recording_symbolize(struct recording *r);

#endif
