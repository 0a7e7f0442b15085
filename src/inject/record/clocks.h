/* The program's own looks at the clock. The hooks work only if the recorder is preloaded. */
#ifndef WHYWAIT_INJECT_RECORD_CLOCKS_H
#define WHYWAIT_INJECT_RECORD_CLOCKS_H

#include "inject/record/guest.h"

bool clocks_are_hooked(void);
/* At each CUDA call: records the last read before it and, if `watch`, watches for the next few. */
void clocks_end_gap(bool watch);

#endif
