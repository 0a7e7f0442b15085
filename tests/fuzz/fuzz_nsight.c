/* Any bytes as an export of Nsight Systems. */
#include <unistd.h>

#include "harness.h"
#include "load/nsys/nsys.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    int fd = file_of(data, bytes);
    struct error err;

    nsys_read(fd, "input", &(struct load_request){.sink = check_trace}, &err);

    close(fd);
    return 0;
}
