/* Finds those functions, past this library's own hooks. */
#include "inject/fix/queue_driver.h"

#include <dlfcn.h>

#include "inject/common/driver.h"
#include "inject/fix/libc_dlsym.h"

struct queue_driver queue_driver;

static void *function_named(const char *symbol)
{
    void *function = driver_library() ? find_symbol(driver_library(), symbol) : NULL;
    if (function)
        return function;

    dlerror(); /* the program must not find our failure there */
    return (void *)driver_unsupported;
}

#define BIND(name) queue_driver.name = function_named("cu" #name);

void queue_driver_bind(void)
{
    QUEUE_DRIVER_CALLS(BIND)
}
