/* Runs the experiments in children, most important first, until the time is up. */
#include "tools/probe/probe.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tools/probe/measure.h"

/* Longer than a process takes to go, and shorter than a display's watchdog allows. */
#define EXIT_HOLD_NS (1500 * MS)
#define KILL_GRACE_NS (300 * MS)

const struct setting settings[SETTING_COUNT] = {
    {"CUDA_LAUNCH_BLOCKING", "1", "1 makes every launch wait for its kernel"},
    {"CUDA_DEVICE_MAX_CONNECTIONS", "1", "sets how many hardware queues the streams share"},
    {"CUDA_SCALE_LAUNCH_QUEUES", "4x", "scales the launch queue"},
    {"CUDA_MODULE_LOADING", NULL, "EAGER loads all code at start-up, LAZY at its first launch"},
    {"CUDA_INJECTION64_PATH", NULL, "loads a tool, which may slow or serialise launches"},
    {"CUDA_FORCE_PTX_JIT", NULL, "1 compiles all kernels when they are loaded"},
    {"CUDA_CACHE_DISABLE", NULL, "1 compiles PTX anew in every run"},
    {"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", NULL, "limits the share of the GPU under MPS"},
};

typedef void experiment(struct probe *probe, struct run *run);

static void describe_device(struct gpu *gpu, struct probe *probe)
{
    const struct driver *cu = &gpu->cu;
    cu->cuDriverGetVersion(&probe->driver_version);
    cu->cuDeviceGetName(probe->device_name, sizeof probe->device_name - 1, gpu->device);
    cu->cuDeviceGetAttribute(&probe->sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu->device);
    cu->cuDeviceGetAttribute(&probe->copy_engines, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT,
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
    gpu_allocate(&gpu);
    measure_other_queues(&gpu);
    measure_bandwidth(&gpu);
    measure_staging(&gpu);
    measure_blocking(&gpu, probe->blocking);
    measure_concurrency(&gpu); /* last, as its many streams share hardware queues with ours */
}

static void measure_toggled(struct probe *probe, struct run *run)
{
    const struct setting *setting = &settings[run - probe->toggled];
    if (getenv(setting->name))
        unsetenv(setting->name);
    else
        setenv(setting->name, setting->tried, true);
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
    gpu_doing(&gpu, "exiting with a kernel running");
    probe->exit_ns = monotonic_ns();
    hold_start(&gpu, gpu.streams[PENDING_SAME], EXIT_HOLD_NS);
    exit(EXIT_SUCCESS); /* not _exit: the driver's exit handlers are what is measured */
}

static bool reaped_by(pid_t child, int64_t deadline_ns, int *status)
{
    while (waitpid(child, status, WNOHANG) != child) {
        if (monotonic_ns() >= deadline_ns)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = MS}, NULL);
    }
    return true;
}

static bool supervise(pid_t child, struct run *run, int64_t deadline_ns)
{
    int status;
    if (!reaped_by(child, deadline_ns, &status)) {
        kill(child, SIGKILL);
        reaped_by(child, monotonic_ns() + KILL_GRACE_NS,
                  &status); /* it may be stuck in the kernel */
        return fail(&run->trouble, "the time ran out while %s; --timeout allows more", run->doing);
    }
    if (WIFSIGNALED(status))
        return fail(&run->trouble, "the measuring process died (%s) while %s",
                    strsignal(WTERMSIG(status)), run->doing);
    if (WEXITSTATUS(status) && !run->trouble.text[0])
        return fail(&run->trouble, "the measuring process exited with %d while %s",
                    WEXITSTATUS(status), run->doing);
    return !run->trouble.text[0];
}

/* Returns whether the child finished; if not, its run says why. */
static bool in_child(experiment *perform, struct probe *probe, struct run *run, int64_t deadline_ns)
{
    run->wanted = true;
    if (monotonic_ns() >= deadline_ns)
        return fail(&run->trouble, "no time was left; --timeout allows more");
    snprintf(run->doing, sizeof run->doing, "starting");
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        return fail(&run->trouble, "cannot fork: %s", strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(STDERR_FILENO, STDOUT_FILENO); /* an injected tool may print */
        perform(probe, run);
        _exit(EXIT_SUCCESS);
    }
    return supervise(child, run, deadline_ns);
}

static void clear_run(struct run *run)
{
    for (int i = 0; i < FIGURE_COUNT; i++)
        run->figures[i] = UNMEASURED;
}

static void clear(struct probe *probe)
{
    clear_run(&probe->plain);
    clear_run(&probe->exiting);
    for (int i = 0; i < SETTING_COUNT; i++)
        clear_run(&probe->toggled[i]);
    for (int i = 0; i < MAX_TRIALS; i++)
        probe->blocking[i].idle_ns = UNMEASURED;
}

struct probe *probe_run(int device, int64_t limit_ns, struct error *err)
{
    int64_t deadline_ns = monotonic_ns() + limit_ns - KILL_GRACE_NS;
    struct probe *probe =
        mmap(NULL, sizeof *probe, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (probe == MAP_FAILED) {
        error_set(err, "cannot map memory: %s", strerror(errno));
        return NULL;
    }
    clear(probe);
    probe->device = device;
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, children would leave no status */

    int64_t *figures = probe->plain.figures;
    in_child(measure_everything, probe, &probe->plain, deadline_ns);
    if (figures[FIGURE_ASYNCHRONOUS] == UNMEASURED) {
        *err = probe->plain.trouble;
        probe_free(probe);
        return NULL;
    }
    if (figures[FIGURE_ASYNCHRONOUS] &&
        in_child(exit_while_busy, probe, &probe->exiting, deadline_ns))
        figures[FIGURE_EXIT_WAITS] = monotonic_ns() - probe->exit_ns >= EXIT_HOLD_NS;
    for (int i = 0; i < SETTING_COUNT; i++)
        if (getenv(settings[i].name))
            in_child(measure_toggled, probe, &probe->toggled[i], deadline_ns);
    for (int i = 0; i < SETTING_COUNT && figures[FIGURE_ASYNCHRONOUS]; i++)
        if (!getenv(settings[i].name) && settings[i].tried)
            in_child(measure_toggled, probe, &probe->toggled[i], deadline_ns);
    return probe;
}

void probe_free(struct probe *probe)
{
    if (probe)
        munmap(probe, sizeof *probe);
}
