/* CUPTI serves one tool at a time. A program that starts a profiler of its own, as with
 * torch.profiler, must get it, so the recording ends there. */
#ifndef WHYWAIT_INJECT_RECORD_HANDOVER_H
#define WHYWAIT_INJECT_RECORD_HANDOVER_H

#include "inject/record/nvidia.h"

/* Takes the subscription that is to be given up then. */
void handover_prepare(CUpti_SubscriberHandle subscriber);

#endif
