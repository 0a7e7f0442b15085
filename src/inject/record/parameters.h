/* Finds the addresses that a launch is handed, also inside structs. */
#ifndef WHYWAIT_INJECT_RECORD_PARAMETERS_H
#define WHYWAIT_INJECT_RECORD_PARAMETERS_H

#include <stdint.h>

#include "inject/common/driver.h"
#include "inject/record/addresses.h"

/* Takes the arguments of those names of a launch that has succeeded: the driver has just read them,
 * so reading them cannot fault. Returns the key of their addresses, or 0 if the driver does not
 * tell the parameters' sizes. */
uint64_t parameters_record(CUfunction function, void **parameters, void **extra);

/* Adds them to a set instead, as for the node of a graph. False if their sizes are unknown. */
bool parameters_collect(struct address_set *set, CUfunction function, void **parameters,
                        void **extra);

/* For when code is unloaded, after which a handle may stand for another kernel. */
void parameters_forget(void);

#endif
