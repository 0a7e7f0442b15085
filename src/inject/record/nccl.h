/* NCCL's collectives. NCCL puts an NVTX range around each of its calls, with the arguments as its
 * payload. So no symbol is hooked, and the place of NCCL's profiler plug-in stays free. */
#ifndef WHYWAIT_INJECT_RECORD_NCCL_H
#define WHYWAIT_INJECT_RECORD_NCCL_H

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

/* NVTX has given a domain or a string this id. */
void nccl_note_domain(const char *text, uint32_t id);
void nccl_note_string(uint32_t domain, const char *text, uint32_t id);

/* A range is pushed, in any domain. */
void nccl_note_range(uint32_t domain, uint32_t name, const nvtxEventAttributes_t *event);

/* Fills the table of NVTX's extension for payloads. `pop` ends a range of a domain. */
int nccl_read_payloads(void *extension, int (*pop)(nvtxDomainHandle_t domain));

#endif
