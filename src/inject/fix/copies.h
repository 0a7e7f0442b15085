/* The fix `upload`, and what other copies mean for deferred waits. */
#ifndef WHYWAIT_INJECT_FIX_COPIES_H
#define WHYWAIT_INJECT_FIX_COPIES_H

#include "inject/fix/call.h"

handler on_upload, on_any_copy, on_async_upload, on_download;
handler on_host_copy, on_device_copy, on_batch_copy;

#endif
