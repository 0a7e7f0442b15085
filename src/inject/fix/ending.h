/* Pays the debts before the process ends or becomes another program. */
#ifndef WHYWAIT_INJECT_FIX_ENDING_H
#define WHYWAIT_INJECT_FIX_ENDING_H

/* Call it with each debt. The first is late enough for our handler to run before CUDA's own. */
void ending_watch(void);

#endif
