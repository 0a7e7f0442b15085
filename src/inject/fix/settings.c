/* Reads the environment once, and applies the fix `env`. */
#include "inject/fix/settings.h"

#include <pthread.h>

#include "inject/common/driver.h"
#include "wire/environment.h"

struct settings settings;

/* The child of a process that has started CUDA cannot use it, and may have copied a held lock. */
static void after_fork(void)
{
    if (!driver_is_bound())
        return;

    settings.fixes_free = false;
    settings.fixes_upload = false;
    settings.fixes_launch = false;
    settings.fixes_sync = false;
}

static char *copy_of(const char *variable)
{
    const char *value = getenv(variable);
    return value ? strdup(value) : NULL;
}

static void read_environment(void)
{
    const char *list = getenv(ENV_FIX);
    if (!list)
        return;

    settings.fixes_free = strstr(list, FIX_FREE) != NULL;
    settings.fixes_upload = strstr(list, FIX_UPLOAD) != NULL;
    settings.fixes_launch = strstr(list, FIX_LAUNCH) != NULL;
    settings.fixes_sync = strstr(list, FIX_SYNC) != NULL;
    settings.follows_reach = strstr(list, FIX_REACH) != NULL;
    settings.is_under_tool = getenv("CUDA_INJECTION64_PATH") != NULL;
    settings.stats_folder = copy_of(ENV_FIX_STATS);
    settings.vouched_ranges = copy_of(ENV_FIX_VOUCHED);
    pthread_atfork(NULL, NULL, after_fork);

    if (strstr(list, FIX_ENV) && getenv("CUDA_LAUNCH_BLOCKING")) {
        unsetenv("CUDA_LAUNCH_BLOCKING");
        settings.cleared_blocking = true;
    }
}

void settings_read(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
}
