/* The fix `free`: a freed block goes to the cache behind a fence, and the call returns at once. */
#ifndef WHYWAIT_INJECT_FIX_FREES_H
#define WHYWAIT_INJECT_FIX_FREES_H

#include "inject/fix/call.h"

/* It serves cuMemHostUnregister too, whose wait is always kept. */
handler on_free;
handler on_free_async;

#endif
