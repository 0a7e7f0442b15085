/* Finds the driver that the program loaded, and the functions in it. */
#include "inject/fix/driver.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "inject/fix/hooks.h"

struct driver driver;
static atomic_bool is_bound;

int64_t now_ns(void)
{
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

void *driver_library(void)
{
    static _Atomic(void *) library;
    if (!library)
        library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return library;
}

static CUresult unsupported(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

static void *function_named(const char *name)
{
    void *function = driver_library() ? find_symbol(driver_library(), name) : NULL;
    if (!function)
        dlerror(); /* the program must not find our failure there */
    return function ? function : (void *)unsupported;
}

/* Not under pthread_once: a thread that waited for it inside a library's constructor would hold
 * the loader's lock, which dlsym needs. Threads that race here store the same values. */
void driver_bind(void)
{
    if (is_bound)
        return;
#define BIND(name) driver.name = function_named("cu" #name);
    DRIVER_FUNCTIONS(BIND)
    BIND(CtxRecordEvent)
    BIND(CtxWaitEvent)
#undef BIND
    is_bound = true;
}

bool driver_is_bound(void)
{
    return is_bound;
}

uint64_t buffer_id(uintptr_t address)
{
    unsigned long long id = 0;
    return driver.PointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address) ? 0 : id;
}

CUcontext buffer_context(uintptr_t address)
{
    CUcontext context = NULL;
    return driver.PointerGetAttribute(&context, CU_POINTER_ATTRIBUTE_CONTEXT, address) ? NULL
                                                                                       : context;
}
