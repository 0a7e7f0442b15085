/* Any bytes, gzipped or not, as a PyTorch trace. */
#include <stdio.h>
#include <unistd.h>

#include "harness.h"
#include "load/kineto/kineto.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    int fd = file_of(data, bytes);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    struct error err;
    struct input *in = input_open(path, &err);
    if (in)
        kineto_read(in, &(struct load_request){.sink = check_trace}, &err);

    input_close(in);
    close(fd);
    return 0;
}
