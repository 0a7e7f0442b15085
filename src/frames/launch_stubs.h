/* The frames that CUDA's runtime and nvcc put between the user's line and the driver. With a static
 * runtime they lie in the user's own module, so only their names give them away. */
#ifndef WHYWAIT_FRAMES_LAUNCH_STUBS_H
#define WHYWAIT_FRAMES_LAUNCH_STUBS_H

#include "frames/stacks.h"

/* The runtime function, such as cudaFree, that made the driver's call; 0 if the stack has none. */
uint32_t runtime_entry(const struct trace *t, uint32_t stack);
/* Whether a frame is a part of a launch written with <<< >>>, or of cudaLaunchKernel. */
bool is_launch_frame(const struct trace *t, uint32_t frame);

/* nvcc wraps each launch stub in a host function with the kernel's name and the line of the
 * kernel's definition. That is not the line that launches. `callee` is the frame that it calls. */
bool wraps_launch_stub(const struct trace *t, uint32_t frame, uint32_t callee);
/* Without debug information, a stub that was inlined does not show, and the name must do. */
bool is_named_as_kernel(const struct trace *t, uint32_t frame);

#endif
