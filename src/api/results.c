/* The result codes that whywait explains: why a launch is refused, and how a kernel dies. */
#include "api/api.h"
#include "base/macros.h"

static const struct api_result results[] = {
    /* Refusals: the call failed, and the context lives on. */
    {RESULT_INVALID_VALUE, false, "invalid argument", NULL},
    {2, false, "out of memory", "the GPU has no memory left for the kernel's code or its stacks"},
    {9, false, "invalid configuration", NULL},
    {98, false, "invalid device function", "the kernel has no code that this GPU can run"},
    {200, false, "invalid kernel image", "the kernel's code is damaged or of another CUDA version"},
    {RESULT_NO_CODE_FOR_GPU, false, "no kernel image", "the kernel has no code for this GPU"},
    {218, false, "invalid PTX", "the driver could not compile the kernel's PTX"},
    {222, false, "unsupported PTX version", "the kernel's PTX is newer than this driver"},
    {400, false, "invalid handle", "the kernel or the stream is not one of this context"},
    {RESULT_OUT_OF_RESOURCES, false, "too many resources requested", NULL},
    {720, false, "cooperative launch too large", "its blocks cannot all be resident at once"},
    {901, false, "stream capture invalidated", "an earlier error ended the graph capture"},
    {906, false, "stream capture implicit", "it used the legacy stream during a graph capture"},
    {912, false, "invalid cluster size", "the grid is no multiple of a cluster that fits"},

    /* Faults: the context is lost. */
    {214, true, "uncorrectable ECC error", "the GPU's memory is failing; the program is innocent"},
    {700, true, "illegal address",
     "a thread read or wrote memory that is not the GPU's to use: an index past the end of an "
     "array, a freed or null pointer, or a pointer to host memory"},
    {702, true, "launch timeout", "a kernel ran longer than the display's watchdog allows"},
    {710, true, "device-side assert", "an assert() in a kernel failed"},
    {714, true, "hardware stack error", "a thread overflowed or overwrote its call stack"},
    {715, true, "illegal instruction", "a thread ran an instruction that this GPU does not allow"},
    {716, true, "misaligned address",
     "a thread read or wrote a value at an address that is no multiple of the value's size, as "
     "after a cast from char *, or with a packed struct or an odd stride"},
    {717, true, "invalid address space",
     "an instruction got a pointer to the wrong kind of memory, such as an atomic on a local"},
    {718, true, "invalid program counter", "a thread called through a bad function pointer"},
    {719, true, "launch failure", "a kernel trapped or broke a rule that has no code of its own"},
};

const struct api_result *api_result(int code)
{
    if (code == 0) /* success, which is nearly every call */
        return NULL;

    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (results[i].code == code)
            return &results[i];
    return NULL;
}

bool api_is_fault(int code)
{
    const struct api_result *result = api_result(code);
    return result && result->fault;
}
