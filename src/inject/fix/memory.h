/* The remedy `free`, and the count of memory that the host can see. */
#ifndef WHYWAIT_INJECT_FIX_MEMORY_H
#define WHYWAIT_INJECT_FIX_MEMORY_H

#include "inject/fix/fix.h"

handler on_alloc, on_alloc_pitch, on_alloc_host, on_host_alloc, on_alloc_managed, on_register;
/* The call's detail is the enum block_kind that it is meant for. */
handler on_free;
handler on_free_async, on_get_info;
/* The call's detail is the index of its pointer. */
handler on_pointer_query;

/* Forgets the allocations that went with a context. */
void memory_sweep(void);

#endif
