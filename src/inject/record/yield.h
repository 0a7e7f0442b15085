/* Hands CUPTI over to a profiler that the program starts itself. */
#ifndef WHYWAIT_INJECT_RECORD_YIELD_H
#define WHYWAIT_INJECT_RECORD_YIELD_H

#include "inject/record/nvidia.h"

void yield_when_asked(CUpti_SubscriberHandle subscriber);

#endif
