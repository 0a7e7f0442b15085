/* Uploads that the recorder reads, on the stand-in driver: contents same|edited|unreadable */
#include <string.h>
#include <sys/mman.h>

#include "standin.h"

enum { BYTES = 1 << 20, ROUNDS = 40, BETWEEN_SAMPLES = 1000 };

int main(int argc, char **argv)
{
    const char *form = argc > 1 ? argv[1] : "";
    char *host = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CUdeviceptr device;
    CUstream stream;

    standin_start(0);
    CHECK(cuMemAlloc(&device, BYTES));
    CHECK(cuStreamCreate(&stream, 0));

    /* A GPU moves pinned memory whatever the processor may do with it. Here it never gets to. */
    if (strcmp(form, "unreadable") == 0) {
        CHECK(cuMemHostRegister(host, BYTES, 0));
        mprotect(host, BYTES, PROT_NONE);
        CHECK(standin_launch(standin_kernel("hold"), stream, (struct task){.ns = FOREVER}));
        CHECK(cuMemcpyHtoDAsync(device, host, BYTES, stream));
        CHECK(cuMemcpyHtoDAsync(device, host, sizeof(uint64_t), stream));
        return 0;
    }

    for (int round = 0; round < ROUNDS; round++) {
        if (strcmp(form, "edited") == 0)
            host[BETWEEN_SAMPLES]++;
        CHECK(cuMemcpyHtoD(device, host, BYTES));
    }
    return 0;
}
