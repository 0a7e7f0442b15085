/* No-wait regions on an idle GPU. For the marks, see tests/marks.py. */
#include <pthread.h>

#include "standin.h"
#include "whywait.h"

static void *wait_elsewhere(void *context)
{
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuCtxSynchronize());
    return NULL;
}

int main(void)
{
    whywait_no_wait_begin(); /* before CUDA has started */
    CUcontext context = standin_start(0);
    CHECK(cuCtxSynchronize()); // finds: no-wait-violated
    whywait_end();

    CUfunction work = standin_kernel("work");
    CUdeviceptr scratch;
    pthread_t thread;
    int value = 0, *pinned;
    CHECK(cuMemAlloc(&scratch, sizeof value));
    CHECK(cuMemAllocHost((void **)&pinned, sizeof value));

    whywait_no_wait_begin();
    CHECK(standin_launch(work, NULL, (struct task){0}));
    CHECK(cuMemcpyDtoHAsync(pinned, scratch, sizeof value, NULL));
    CHECK(cuMemcpyHtoDAsync(scratch, &value, sizeof value, NULL));
    CHECK(cuMemFree(0));
    cuStreamQuery(NULL);
    pthread_create(&thread, NULL, wait_elsewhere, context);
    pthread_join(thread, NULL);

    whywait_may_wait_begin();
    CHECK(cuStreamSynchronize(NULL));
    whywait_no_wait_begin();
    CHECK(cuMemcpyDtoH(&value, scratch, sizeof value)); // finds: no-wait-violated, readback
    whywait_end();
    CHECK(cuStreamSynchronize(NULL));
    whywait_end();

    whywait_range_begin("another");
    CHECK(cuMemFree(scratch)); // finds: no-wait-violated, cudaFreeAsync
    whywait_end();
    whywait_end();

    CHECK(cuCtxSynchronize());
    return 0;
}
