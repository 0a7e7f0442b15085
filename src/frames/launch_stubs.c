/* The frames that CUDA's runtime and nvcc put between the user's line and the driver. */
#include "frames/launch_stubs.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/demangle.h"

#define STUB_MARK "__device_stub_"

/* Users have functions such as cudaCheck(), but those have lines. */
static bool is_runtime_entry(const struct trace *t, uint32_t frame)
{
    const char *name = frame_function(t, frame);

    if (starts_with(name, "__"))
        name += strlen("__");

    return !frame_at(t, frame)->line && starts_with(name, "cuda") &&
           isupper((unsigned char)name[strlen("cuda")]);
}

uint32_t runtime_entry(const struct trace *t, uint32_t stack)
{
    for (uint32_t frame = stack; frame; frame = frame_at(t, frame)->outer) {
        if (is_runtime_entry(t, frame))
            return frame;
        if (frame_at(t, frame)->kind != FRAME_NATIVE)
            break;
    }
    return 0;
}

bool is_launch_frame(const struct trace *t, uint32_t frame)
{
    return contains_any(frame_function(t, frame), LIST(STUB_MARK, "cudaLaunch", "__cudaGetKernel"));
}

bool wraps_launch_stub(const struct trace *t, uint32_t frame, uint32_t callee)
{
    const char *stub = frame_function(t, callee);
    const char *name = unqualified_name(frame_function(t, frame));

    if (!*name || !strstr(stub, STUB_MARK) ||
        frame_at(t, frame)->module != frame_at(t, callee)->module)
        return false;

    /* The stub of step() is __device_stub__Z4stepPf, or __device_stub_step if it is extern "C". */
    char *mangled = xasprintf("%zu%s", strlen(name), name);
    bool has_its_name = strstr(stub, mangled) || ends_with(stub, name);
    free(mangled);
    return has_its_name;
}

bool is_named_as_kernel(const struct trace *t, uint32_t frame)
{
    const char *function = frame_function(t, frame);

    if (!*function || frame_at(t, frame)->line)
        return false;

    for (uint32_t i = 0; i < t->kernels.count; i++) {
        const char *kernel = trace_text(t, t->kernels.at[i].name);

        /* Demangling is slow, and most kernels can be ruled out without it. */
        if (!strstr(kernel, unqualified_name(function)))
            continue;

        char *plain = plain_name(kernel);
        bool is_same = strcmp(plain, function) == 0;
        free(plain);
        if (is_same)
            return true;
    }
    return false;
}
