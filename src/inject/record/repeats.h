/* cuBLAS and cuDNN prepare a kernel anew before each of its launches. Only the first such call can
 * load it, so the later ones are recorded only if they fail or take time. */
#ifndef WHYWAIT_INJECT_RECORD_REPEATS_H
#define WHYWAIT_INJECT_RECORD_REPEATS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

/* From this length on, a call can be a finding by itself: slow-call. */
#define MIN_RECORDED_REPEAT_NS (2 * US)

/* Whether the kernel has been prepared in this context before. From now on it has. */
bool kernel_was_prepared(uint64_t kernel, uint32_t context);

#endif
