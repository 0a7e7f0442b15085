/* Finds the user's CUPTI: in a toolkit, a conda environment or a pip wheel. */
#include "inject/record/nvidia.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "inject/record/log.h"
#include "inject/record/modules.h"
#include "wire/environment.h"

enum { OLDEST_MAJOR = 12 };

struct cupti_functions cupti;
static struct extent driver_code, cupti_code;

struct search {
    CUpti_SubscriberHandle *subscriber;
    CUpti_CallbackFunc callback;
    int major;
    bool subscribed, taken;
    char refusal[PATH_MAX + 128]; /* why the last library that was found would not do */
};

const char *cupti_error(CUptiResult result)
{
    const char *text = "an unknown error";
    cupti.GetResultString(result, &text);
    return text;
}

static bool is_over(const struct search *search)
{
    return search->subscribed || search->taken;
}

static void try_library(struct search *search, const char *path)
{
    void *library = is_over(search) ? NULL : dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
#define BIND(name) guest_bind(library, "cupti" #name, &cupti.name) &&
    bool complete = CUPTI_FUNCTIONS(BIND) true;
#undef BIND
    CUptiResult result = complete ? cupti.Subscribe(search->subscriber, search->callback, NULL)
                                  : CUPTI_ERROR_NOT_SUPPORTED;
    search->subscribed = result == CUPTI_SUCCESS;
    search->taken = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    snprintf(search->refusal, sizeof search->refusal, " (%s was found, but %s %s)", path,
             complete ? "answered" : "is", complete ? cupti_error(result) : "no CUPTI 12 or later");
}

/* `root` is a pattern. Under it, the folders are those of toolkits, then those of wheels. */
static void try_under(struct search *search, const char *root, int root_length)
{
    static const char *const folders[] = {"lib64",
                                          "lib",
                                          "extras/CUPTI/lib64",
                                          "targets/*/lib",
                                          "../cuda_cupti/lib",
                                          "lib*/python3*/*-packages/nvidia/cu*/lib"};
    for (size_t i = 0; i < COUNT_OF(folders) && !is_over(search); i++) {
        char pattern[PATH_MAX];
        glob_t found;
        snprintf(pattern, sizeof pattern, "%.*s/%s/libcupti.so.%d", root_length, root, folders[i],
                 search->major);
        if (glob(pattern, 0, NULL, &found) == 0)
            for (size_t j = found.gl_pathc; j-- > 0;) /* the newest sorts last */
                try_library(search, found.gl_pathv[j]);
        globfree(&found);
    }
}

/* Tries under the parent of a folder such as .../bin or .../lib. */
static void try_beside(struct search *search, const char *folder, size_t length)
{
    const char *slash = memrchr(folder, '/', length);
    if (slash && *folder == '/')
        try_under(search, folder, (int)(slash - folder));
}

static void try_usual_places(struct search *search)
{
    static const char *const variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME",
                                            "CUDA_PATH"};
    static const char *const roots[] = {"/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda",
                                        "/opt/nvidia/hpc_sdk/*/*/cuda/*", "/usr/local"};
    const char *runtime = module_named("libcudart.so"), *home = getenv("HOME");
    char name[PATH_MAX];
    if (runtime)
        try_beside(search, runtime, (size_t)(strrchr(runtime, '/') - runtime));
    snprintf(name, sizeof name, "libcupti.so.%d", search->major);
    try_library(search, name);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (getenv(variables[i]))
            try_under(search, getenv(variables[i]), PATH_MAX);
    for (const char *path = getenv("PATH"); path && *path; path += *path == ':') {
        try_beside(search, path, strcspn(path, ":"));
        path += strcspn(path, ":");
    }
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        try_under(search, roots[i], PATH_MAX);
    snprintf(name, sizeof name, "%s/.local", home ? home : "");
    try_under(search, name, PATH_MAX);
}

static int bind_driver(void)
{
    int version = 0;
    driver_bind(driver_library(), dlsym);
    driver.DriverGetVersion(&version);
    return version / 1000;
}

static void explain_failure(const struct search *search, int major, const char *chosen)
{
    if (search->taken)
        log_notice(
            NOTICE_IS_FATAL,
            "another profiler holds CUPTI, which serves one at a time: run the program "
            "without nsys, ncu or torch.profiler, or give that tool's trace to whywait report");
    else if (chosen)
        log_notice(NOTICE_IS_FATAL, ENV_CUPTI "=%s names no CUPTI that works%s", chosen,
                   search->refusal);
    else if (major < OLDEST_MAJOR)
        log_notice(NOTICE_IS_FATAL, "the driver is for CUDA %d; whywait needs CUDA %d or later",
                   major, OLDEST_MAJOR);
    else
        log_notice(
            NOTICE_IS_FATAL,
            "no CUPTI for CUDA %d was found%s. Install it with `pip install %s`, "
            "`conda install -c conda-forge cuda-cupti cuda-version=%d`, or from NVIDIA's "
            "repository with `apt install cuda-cupti-%d-0` or `dnf install cuda-cupti-%d-0`; "
            "or set " ENV_CUPTI " to the path of libcupti.so.%d",
            major, search->refusal, major == 12 ? "nvidia-cuda-cupti-cu12" : "nvidia-cuda-cupti",
            major, major, major, major);
}

static struct extent extent_of_function(const void *pointer)
{
    void *address;
    memcpy(&address, pointer, sizeof address);
    return module_around(address);
}

bool nvidia_subscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback)
{
    struct search search = {.subscriber = subscriber, .callback = callback};
    const char *chosen = getenv(ENV_CUPTI), *loaded = module_named("libcupti");
    int major = bind_driver();
    /* A framework may have brought its own, and a process must not have two. */
    if (chosen || loaded)
        try_library(&search, chosen ? chosen : loaded);
    for (search.major = major; !chosen && search.major >= OLDEST_MAJOR; search.major--)
        try_usual_places(&search);
    dlerror();
    if (!search.subscribed) {
        explain_failure(&search, major, chosen);
        return false;
    }
    driver_code = extent_of_function(&driver.DriverGetVersion);
    cupti_code = extent_of_function(&cupti.Subscribe);
    return true;
}

bool nvidia_owns(const void *address)
{
    return extent_holds(driver_code, (uintptr_t)address) ||
           extent_holds(cupti_code, (uintptr_t)address);
}
