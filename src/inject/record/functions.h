/* The driver's functions as the recorder knows them, and which of them CUPTI calls back for. */
#ifndef WHYWAIT_INJECT_RECORD_FUNCTIONS_H
#define WHYWAIT_INJECT_RECORD_FUNCTIONS_H

#include "api/calls.h"
#include "inject/record/graph_use.h"
#include "inject/record/lasting.h"
#include "inject/record/nvidia.h"

struct function {
    const char *name;                  /* NULL if its calls are not recorded */
    const struct arguments *arguments; /* NULL if it has none that matter */
    const struct api *api;
    _Atomic uint32_t name_id; /* 0 until its first call */
    enum api_kind kind;
    enum graph_use graph_use;
    enum effect effect;
    bool is_seen_in_pause;
    bool lacks_callback;
    bool is_query;
    bool has_stream;
    bool is_per_thread; /* stream 0 is the thread's own */
    bool always_waits;  /* for its stream or the device, whatever its arguments */
};

/* Switches on the callbacks of all functions whose calls are recorded. */
CUptiResult functions_start(CUpti_SubscriberHandle subscriber);

/* For a process that starts paused: switches off the callbacks that a pause does not need, until
 * functions_add_callbacks(). Only within cuInit. Later, some thread may be inside such a call.
 * CUPTI 13.0 then misses its exit, and gives all of that thread's later calls one correlation. */
void functions_remove_callbacks(void);
void functions_add_callbacks(void);

/* NULL if its calls are not recorded. */
struct function *function_of_callback(CUpti_CallbackId id);
CUpti_CallbackId function_callback_id(const struct function *function);

uint32_t function_name_id(struct function *function);

#endif
