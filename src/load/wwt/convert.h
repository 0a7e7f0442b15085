/* Turns a recording into a trace. */
#ifndef WHYWAIT_LOAD_WWT_CONVERT_H
#define WHYWAIT_LOAD_WWT_CONVERT_H

#include "load/wwt/recording.h"

/* Hands over the finished trace. After that, the recording can only be closed. */
struct trace *recording_to_trace(struct recording *r);

#endif
