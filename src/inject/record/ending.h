/* Collects the GPU's records while the program runs, and the last of them when it ends. */
#ifndef WHYWAIT_INJECT_RECORD_ENDING_H
#define WHYWAIT_INJECT_RECORD_ENDING_H

#include <stdbool.h>

void ending_watch(void);
/* False in the child of a fork. */
bool ending_is_watched(void);
/* An exec may fail and return, so it is no ending `for_good`. Safe in a signal handler. */
void ending_leave(bool for_good);
/* Ends the recording while the program goes on. */
void ending_stop(void);

#endif
