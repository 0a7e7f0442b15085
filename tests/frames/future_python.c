/* Passes for a CPython whose frames whywait cannot know. Only its version may be asked for. */
#include "standin.h"

const char *Py_GetVersion(void);
void *PyGILState_GetThisThreadState(void);
int Py_IsInitialized(void);
int PyCode_Addr2Line(void);

char PyCode_Type[1];

const char *Py_GetVersion(void)
{
    return getenv("VERSION");
}

void *PyGILState_GetThisThreadState(void)
{
    abort();
}

int Py_IsInitialized(void)
{
    return 1;
}

int PyCode_Addr2Line(void)
{
    abort();
}

int main(void)
{
    standin_start(0);
    CHECK(standin_launch(standin_kernel("work"), NULL, (struct task){.ns = 300 * MS}));
    CHECK(cuCtxSynchronize()); // finds: sync
    return 0;
}
