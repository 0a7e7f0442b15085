/* A launch and a wait for timers.f90, on the stand-in driver. */
#include "standin.h"

void launch(void);
void finish(void);

static CUfunction work;

void launch(void)
{
    CHECK(standin_launch(work, NULL, (struct task){.ns = 200 * MS}));
}

void finish(void)
{
    if (!work) {
        standin_start(0);
        work = standin_kernel("work");
    }
    CHECK(cuCtxSynchronize());
}
