/* The remedy `upload`, and what other copies mean for debts. */
#ifndef WHYWAIT_REMEDY_COPIES_H
#define WHYWAIT_REMEDY_COPIES_H

#include "remedy/remedy.h"

handler on_upload, on_any_copy, on_async_upload, on_download, on_host_copy, on_device_copy;

#endif
