/* Describes the process at the start of its recording. A trace is made to be passed on, so this
 * leaves out the program's arguments and all variables but CUDA's, which may be secrets. */
#ifndef WHYWAIT_INJECT_RECORD_PROCESS_H
#define WHYWAIT_INJECT_RECORD_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

void process_record(int64_t start_ns, bool pinpoint);

#endif
