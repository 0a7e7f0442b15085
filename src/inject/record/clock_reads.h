/* The program's own reads of the clock, from which the report finds its timers. They are seen only
 * if the recorder is preloaded. A gap is a thread's time between two of its CUDA calls. */
#ifndef WHYWAIT_INJECT_RECORD_CLOCK_READS_H
#define WHYWAIT_INJECT_RECORD_CLOCK_READS_H

#include <stdbool.h>

bool clock_reads_are_hooked(void);

/* On entry to a CUDA call: records the last read of the gap before it, and watches the next gap. */
void clock_reads_end_gap(void);

/* The same inside a polling loop, where reads are not recorded. */
void clock_reads_ignore_gap(void);

#endif
