/* Any bytes as GPU code: PTX, a cubin or a fat binary. Its reader runs in the user's process. */
#include "harness.h"
#include "inject/common/image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    static const unsigned architectures[] = {80, 90};

    for (int prefers_ptx = 0; prefers_ptx <= 1; prefers_ptx++) {
        struct targets targets = {architectures, COUNT_OF(architectures), prefers_ptx};
        struct code code = image_read(data, bytes, &targets);

        code_prints(&code, "kernel");
        code_free(&code);
    }
    return 0;
}
