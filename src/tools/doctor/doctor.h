/* Says what this machine lacks for recording, and how to mend that: the work of `whywait doctor`.
 */
#ifndef WHYWAIT_TOOLS_DOCTOR_DOCTOR_H
#define WHYWAIT_TOOLS_DOCTOR_DOCTOR_H

#include <stdbool.h>
#include <stdio.h>

/* Prints a line or two for each check. Returns whether programs can be recorded here. */
bool doctor_examine(FILE *out);

#endif
