/* One sentence for each of CUPTI's refusals. */
#include "inject/record/refusals.h"

#include <stddef.h>

#include "base/macros.h"

/* The headers of CUDA 12 may lack these results. */
enum { MIG_NOT_SUPPORTED = 43, SLI_NOT_SUPPORTED = 44, WSL_NOT_SUPPORTED = 45 };

static const struct {
    unsigned result;
    const char *reason;
} refusals[] = {
    {MIG_NOT_SUPPORTED,
     "CUPTI does not trace this GPU while MIG partitions it; run on a whole GPU"},
    {CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED,
     "CUPTI does not trace this virtual GPU (vGPU); run on a GPU that is passed through whole"},
    {CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES,
     "profiling is switched off for this virtual GPU (vGPU); ask the host's administrator to set "
     "enable_profiling=1 for the virtual machine"},
    {WSL_NOT_SUPPORTED,
     "CUPTI does not trace this GPU under WSL; update the Windows driver, or run on Linux itself"},
    {CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED,
     "CUPTI does not trace a GPU in confidential computing mode; ask the host's administrator for "
     "the mode devtools, or run on a GPU that has it off"},
    {CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED,
     "CUPTI does not trace mining processors (CMP); run on another GPU"},
    {SLI_NOT_SUPPORTED, "CUPTI does not trace GPUs joined by SLI; switch SLI off"},
    {CUPTI_ERROR_INSUFFICIENT_PRIVILEGES,
     "the driver lets only administrators profile; ask one to load it with "
     "NVreg_RestrictProfilingToAdminUsers=0"},
};

const char *refusal_reason(CUptiResult result)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (refusals[i].result == result)
            return refusals[i].reason;
    return NULL;
}
