/* The remedy `upload`, and what other copies mean for debts. */
#ifndef WHYWAIT_INJECT_FIX_COPIES_H
#define WHYWAIT_INJECT_FIX_COPIES_H

#include "inject/fix/fix.h"

handler on_upload, on_any_copy, on_async_upload, on_download, on_host_copy, on_device_copy;

#endif
