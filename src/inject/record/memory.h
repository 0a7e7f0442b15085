/* The recorder's part in the account of memory: which memory each call touches. It records
 * addresses and hashes, and never the program's data. docs/internals/memory.md has the whole
 * account. */
#ifndef WHYWAIT_INJECT_RECORD_MEMORY_H
#define WHYWAIT_INJECT_RECORD_MEMORY_H

#include "api/calls.h"
#include "inject/common/parameters.h"
#include "inject/record/nvidia.h"
#include "wire/trace_format.h"

void memory_start(void);

/* For the launch of a kernel that has succeeded. Returns the key of its addresses, or 0. */
uint64_t memory_of_launch(CUpti_CallbackId id, const void *params, layout_memo *memo);

/* For any other call that has succeeded, just before it is recorded. It may add to `call`. */
void memory_after_call(CUpti_CallbackId id, const struct api *api, const void *params,
                       struct call_record *call, bool may_be_captured);

#endif
