/* Collects the GPU's records while the program runs, and the last of them when it ends. */
#ifndef WHYWAIT_RECORD_ENDING_H
#define WHYWAIT_RECORD_ENDING_H

void ending_watch(void);

#endif
