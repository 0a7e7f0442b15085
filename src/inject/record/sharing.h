/* From 13.2 on, CUPTI can serve several subscribers, if each of them asks for that. Whether it does
 * also depends on the driver. */
#ifndef WHYWAIT_INJECT_RECORD_SHARING_H
#define WHYWAIT_INJECT_RECORD_SHARING_H

#include "inject/record/cupti_functions.h"

/* Subscribes beside a tool that came first. If that works, the functions in `functions` from then
 * on act for our subscriber alone, but for the flush, which is everyone's. */
bool sharing_subscribe(void *library, struct cupti *functions, CUpti_SubscriberHandle *subscriber,
                       CUpti_CallbackFunc callback);

bool sharing_is_on(void);

/* Whether a tool that passes these options to cuptiSubscribe_v2 can join us. They may be NULL. */
bool sharing_admits(const void *options);

#endif
