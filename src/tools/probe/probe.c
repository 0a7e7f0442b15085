/* Says what each child measures. They run most important first, as the time may run out. */
#include "tools/probe/probe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "tools/probe/blocking.h"
#include "tools/probe/child.h"
#include "tools/probe/measure.h"
#include "tools/probe/setup.h"

/* Longer than a process takes to exit, and shorter than a display's watchdog allows a kernel. */
#define EXIT_SPIN_NS (1500 * MS)

static void describe_device(const struct gpu *gpu, struct probe *probe)
{
    driver.DriverGetVersion(&probe->driver_version);
    driver.DeviceGetName(probe->device_name, sizeof probe->device_name - 1, gpu->device);
    driver.DeviceGetAttribute(&probe->sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu->device);
    driver.DeviceGetAttribute(&probe->copy_engines, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT,
                              gpu->device);
}

static void measure_everything(struct probe *probe, struct run *run)
{
    struct gpu gpu;
    gpu_open(&gpu, run, probe->device);
    describe_device(&gpu, probe);

    measure_launches(&gpu);
    if (!run->figures[FIGURE_ASYNCHRONOUS])
        return;
    measure_queue(&gpu);

    gpu_allocate_buffers(&gpu);
    measure_other_queues(&gpu);
    measure_bandwidth(&gpu);
    measure_staging(&gpu);
    measure_blocking(&gpu, probe->trial_results);

    /* This comes last, because its many streams share hardware queues with ours. */
    measure_concurrency(&gpu);
}

static void measure_with_setting_toggled(struct probe *probe, struct run *run)
{
    const struct setting *setting = &settings[run - probe->setting_runs];
    if (getenv(setting->name))
        unsetenv(setting->name);
    else
        setenv(setting->name, setting->value_to_try, true);

    struct gpu gpu;
    gpu_open(&gpu, run, probe->device);

    measure_launches(&gpu);
    if (!run->figures[FIGURE_ASYNCHRONOUS])
        return;
    measure_queue(&gpu);
    measure_concurrency(&gpu);
}

static void exit_while_busy(struct probe *probe, struct run *run)
{
    struct gpu gpu;
    gpu_open(&gpu, run, probe->device);
    gpu_set_activity(&gpu, "exiting with a kernel running");

    probe->exit_launch_ns = monotonic_ns();
    spin_start(&gpu, gpu.streams[BUSY_SAME], EXIT_SPIN_NS);

    /* Not _exit(): the driver's exit handlers are what is being measured. */
    exit(EXIT_SUCCESS);
}

/* Exiting waits for the GPU if the child lives as long as its kernel. */
static void measure_exit(struct probe *probe, int64_t deadline_ns)
{
    if (!run_in_child(exit_while_busy, probe, &probe->exit_run, deadline_ns))
        return;

    bool waited = monotonic_ns() - probe->exit_launch_ns >= EXIT_SPIN_NS;
    probe->main_run.figures[FIGURE_EXIT_WAITS] = waited;
}

/* Shows what each variable that the user has set does on this machine. */
static void try_without_settings(struct probe *probe, int64_t deadline_ns)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        if (getenv(settings[i].name))
            run_in_child(measure_with_setting_toggled, probe, &probe->setting_runs[i], deadline_ns);
}

static void try_other_settings(struct probe *probe, int64_t deadline_ns)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        if (!getenv(settings[i].name) && settings[i].value_to_try)
            run_in_child(measure_with_setting_toggled, probe, &probe->setting_runs[i], deadline_ns);
}

static void clear_figures(struct run *run)
{
    for (int i = 0; i < FIGURE_COUNT; i++)
        run->figures[i] = UNMEASURED;
}

static struct probe *new_shared_probe(int device, struct error *err)
{
    struct probe *probe =
        mmap(NULL, sizeof *probe, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (probe == MAP_FAILED) {
        error_set(err, "cannot map memory: %s", strerror(errno));
        return NULL;
    }

    probe->device = device;
    clear_figures(&probe->main_run);
    clear_figures(&probe->exit_run);
    for (int i = 0; i < SETTING_COUNT; i++)
        clear_figures(&probe->setting_runs[i]);
    for (int i = 0; i < MAX_TRIALS; i++)
        probe->trial_results[i].idle_ns = UNMEASURED;

    return probe;
}

struct probe *probe_run(int device, int64_t limit_ns, struct error *err)
{
    int64_t deadline_ns = monotonic_ns() + limit_ns;
    struct probe *probe = new_shared_probe(device, err);
    if (!probe)
        return NULL;

    run_in_child(measure_everything, probe, &probe->main_run, deadline_ns);
    int64_t asynchronous = probe->main_run.figures[FIGURE_ASYNCHRONOUS];
    if (asynchronous == UNMEASURED) {
        *err = probe->main_run.failure;
        probe_free(probe);
        return NULL;
    }

    /* If launches block, all that is left to find out is whether a variable is the cause. */
    if (!asynchronous) {
        try_without_settings(probe, deadline_ns);
        return probe;
    }

    measure_exit(probe, deadline_ns);
    try_without_settings(probe, deadline_ns);
    try_other_settings(probe, deadline_ns);
    return probe;
}

void probe_free(struct probe *probe)
{
    if (probe)
        munmap(probe, sizeof *probe);
}
