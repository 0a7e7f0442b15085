/* Collects the GPU's records while the program runs, and the last of them when it ends. */
#ifndef WHYWAIT_INJECT_RECORD_ENDING_H
#define WHYWAIT_INJECT_RECORD_ENDING_H

#include "inject/common/exits.h"

void ending_watch(void);
/* Ends the recording while the program goes on. */
void ending_stop(void);

#endif
