/* How a range appears in a stack. */
#ifndef WHYWAIT_TRACE_RANGE_FRAMES_H
#define WHYWAIT_TRACE_RANGE_FRAMES_H

/* In a frame's flags: it is a FRAME_OPERATOR that stands for an annotation or an NVTX range. */
enum { FRAME_IS_RANGE = 1 << 15 };

#endif
