/* Finds the addresses that a launch is handed, also inside structs. */
#ifndef WHYWAIT_INJECT_COMMON_PARAMETERS_H
#define WHYWAIT_INJECT_COMMON_PARAMETERS_H

#include <stdint.h>

#include "inject/common/addresses.h"
#include "inject/common/driver.h"

/* Takes the arguments of those names of a launch that has succeeded: the driver has just read them,
 * so reading them cannot fault. Adds their addresses to the set. False if the driver does not tell
 * the parameters' sizes. */
bool parameters_collect(struct address_set *set, CUfunction function, void **parameters,
                        void **extra);

/* The same for a place that mostly launches one kernel. Its memo, which starts as NULL, spares it a
 * look-up. */
typedef const struct layout *_Atomic layout_memo;
bool parameters_collect_with_memo(struct address_set *set, CUfunction function, void **parameters,
                                  void **extra, layout_memo *memo);

/* For when code is unloaded, after which a handle may stand for another kernel. */
void parameters_forget(void);

#endif
