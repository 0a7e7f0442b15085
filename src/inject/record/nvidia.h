/* NVIDIA's two libraries, the driver and CUPTI. Both are found at run time, so one build serves
 * CUDA 12 and 13, and loads into processes that have neither. */
#ifndef WHYWAIT_INJECT_RECORD_NVIDIA_H
#define WHYWAIT_INJECT_RECORD_NVIDIA_H

#include "inject/common/driver.h"
#include "inject/record/cupti_functions.h"

/* cuptiGetVersion is cupti.GetVersion. */
extern struct cupti cupti;

/* Binds the driver, finds a CUPTI that works with it, and subscribes to that. If it fails, it has
 * recorded a notice that says what to do. */
bool nvidia_subscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback);

/* Records a notice on why CUPTI has refused its subscriber, and what to do. */
void nvidia_explain_refusal(CUptiResult result);

/* Whether the address is in the driver or in CUPTI. */
bool nvidia_owns(const void *address);

/* The path of the CUPTI that is loaded, by us or by the program, or NULL. */
const char *cupti_loaded_path(void);

const char *cupti_error(CUptiResult result);

#endif
