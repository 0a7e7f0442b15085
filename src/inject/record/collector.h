/* The collector thread, which fetches the records of GPU work from CUPTI while the program runs,
 * and the last of them when it exits. */
#ifndef WHYWAIT_INJECT_RECORD_COLLECTOR_H
#define WHYWAIT_INJECT_RECORD_COLLECTOR_H

/* Starts the thread, and watches for the program's exit. */
void collector_start(void);

/* Ends the recording while the program goes on. */
void collector_stop(void);

#endif
