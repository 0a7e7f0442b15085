/* The checks on what the recorder needs of CUDA. They search as the recorder does. */
#include <dlfcn.h>
#include <stdlib.h>

#include "inject/common/cupti_search.h"
#include "inject/common/driver.h"
#include "launch/inject.h"
#include "tools/doctor/checks.h"
#include "wire/environment.h"

/* With no driver to ask, a CUPTI for this version or an older one counts. */
enum { NEWEST_CUDA_MAJOR = 13 };
enum { RESULT_NO_DEVICE = 100 };

#define GET_A_GPU                                                                          \
    "on a cluster, run it on a GPU node, as with `srun --gpus 1 whywait doctor`; start a " \
    "container with `docker run --gpus all` or `apptainer exec --nv`"

struct verdict check_recorder(struct machine *machine)
{
    (void)machine;

    struct error err;
    char *path = inject_find(RECORD_LIBRARY, &err);
    if (!path)
        return (struct verdict){HEALTH_BROKEN, xstrdup(err.text), NULL};
    return (struct verdict){HEALTH_OK, path, NULL};
}

static struct verdict explain_failed_start(int result)
{
    struct verdict verdict = {.health = HEALTH_BROKEN};
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");

    const char *name = "no answer";
    if (result > 0)
        driver.GetErrorName((unsigned)result, &name);
    verdict.found = xasprintf("CUDA does not start: %s", name ? name : "an unknown error");

    if (result != RESULT_NO_DEVICE)
        verdict.remedy = xstrdup("see what `nvidia-smi` says; a driver's update needs a reboot");
    else if (visible)
        verdict.remedy = xasprintf("`unset CUDA_VISIBLE_DEVICES`, which is '%s'", visible);
    else
        verdict.remedy = xstrdup(GET_A_GPU);
    return verdict;
}

struct verdict check_driver(struct machine *machine)
{
    void *library = driver_open();
    if (!library)
        return (struct verdict){HEALTH_BROKEN, xstrdup(dlerror()),
                                xstrdup(GET_A_GPU "; else install NVIDIA's driver")};

    /* The driver gives CUDA 12.4 as 12040. */
    int version = 0;
    driver_bind(library, dlsym);
    driver.DriverGetVersion(&version);
    int major = version / 1000, minor = version % 1000 / 10;

    if (major < MIN_CUDA_MAJOR)
        return (struct verdict){
            HEALTH_BROKEN, xasprintf("it is for CUDA %d.%d", major, minor),
            xasprintf("have a driver for CUDA %d or later installed; until then, record with "
                      "`nsys profile` or torch.profiler, and give that to `whywait report`",
                      MIN_CUDA_MAJOR)};
    machine->cuda_major = major;

    char gpu[GPU_NAME_BYTES];
    int result = start_cuda_in_child(gpu);
    if (result != 0)
        return explain_failed_start(result);
    return (struct verdict){HEALTH_OK, xasprintf("CUDA %d.%d on %s", major, minor, gpu), NULL};
}

/* Sets the text at `closure` to the library's path, if it is a CUPTI. */
static bool note_if_cupti(const char *path, void *closure)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;

    Dl_info info;
    void *function = dlsym(library, "cuptiSubscribe");
    bool is_cupti = function && dladdr(function, &info);
    if (is_cupti)
        *(char **)closure = xstrdup(info.dli_fname);

    dlclose(library);
    return is_cupti;
}

static char *how_to_install_cupti(const struct machine *machine, int major)
{
    char *python = as_shell_word(machine->python ? machine->python : "python3");
    char *remedy = xasprintf("`%s -m pip install '%s==%d.*'`", python, cupti_wheel(major), major);

    if (!machine->cuda_major)
        append(&remedy, ", or %s if the GPU's driver is for CUDA %d", cupti_wheel(MIN_CUDA_MAJOR),
               MIN_CUDA_MAJOR);
    free(python);
    return remedy;
}

struct verdict check_cupti(struct machine *machine)
{
    char *path = NULL;

    const char *chosen = getenv(ENV_CUPTI);
    if (chosen && !note_if_cupti(chosen, &path))
        return (struct verdict){HEALTH_BROKEN, xasprintf(ENV_CUPTI "=%s names none", chosen),
                                xstrdup("`unset " ENV_CUPTI "`")};

    int newest = machine->cuda_major ? machine->cuda_major : NEWEST_CUDA_MAJOR;
    for (int major = newest; !path && major >= MIN_CUDA_MAJOR; major--)
        cupti_search(major, machine->python, note_if_cupti, &path);

    if (!path)
        return (struct verdict){HEALTH_BROKEN, xasprintf("none for CUDA %d was found", newest),
                                how_to_install_cupti(machine, newest)};

    machine->cupti = xstrdup(path);
    return (struct verdict){HEALTH_OK, path, NULL};
}

struct verdict check_other_profiler(struct machine *machine)
{
    (void)machine;

    const char *tool = inject_other_tool();
    if (tool)
        return (struct verdict){HEALTH_BROKEN, xasprintf("another one holds CUDA: %s", tool),
                                xstrdup("leave its shell, or `unset " ENV_CUDA_INJECTION "`")};
    return (struct verdict){HEALTH_OK, xstrdup("no other one holds CUDA"), NULL};
}
