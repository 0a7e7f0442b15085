/* What a module's code says about its kernels. */
#ifndef WHYWAIT_RECORD_CUBIN_H
#define WHYWAIT_RECORD_CUBIN_H

#include "record/guest.h"

/* Records the kernels that call printf, whose output only a wait delivers. */
void cubin_record_printers(const char *cubin, size_t bytes);

#endif
