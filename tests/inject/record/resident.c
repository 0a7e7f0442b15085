/* Hangs behind a kernel that never ends. The kernels before it, in its stream and in another, have
 * finished, though the program has waited for none of them. */
#include "standin.h"

int main(void)
{
    standin_start(0);
    CUfunction prepare = standin_kernel("prepare");
    CUfunction serve = standin_kernel("serve");

    CUstream side;
    CHECK(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING));
    CHECK(standin_launch(prepare, side, (struct task){0}));
    CHECK(standin_launch(prepare, NULL, (struct task){0}));

    void *endless[] = {&(struct task){.ns = FOREVER}};
    CHECK(cuLaunchKernel(serve, 1, 1, 1, 1, 1, 1, 0, NULL, endless, NULL)); /* mark: serve */
    CHECK(cuCtxSynchronize());                                              /* mark: wait */
}
