/* The recorder's entry point, which the driver calls from cuInit, and the order of its start. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "inject/record/activity.h"
#include "inject/record/calls.h"
#include "inject/record/clocks.h"
#include "inject/record/contexts.h"
#include "inject/record/ending.h"
#include "inject/record/log.h"
#include "inject/record/printing.h"
#include "inject/record/stack.h"
#include "inject/record/yield.h"
#include "wire/environment.h"
#include "wire/ranks.h"

static int64_t born_ns;

static void after_fork_in_child(void)
{
    born_ns = now_ns();
    log_forget();
}

__attribute__((constructor)) static void note_birth(void)
{
    born_ns = now_ns();
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static int32_t rank_in_job(void)
{
    for (size_t i = 0; i < COUNT_OF(rank_variables); i++) {
        const char *text = rank_variables[i].is_local ? NULL : getenv(rank_variables[i].rank);
        if (text && *text >= '0' && *text <= '9')
            return (int32_t)strtol(text, NULL, 10);
    }
    return -1;
}

/* The program, and its first argument if that is a Python script. Other arguments
 * may be secrets, and a trace is made to be passed on. */
static void read_command(char *command, size_t room)
{
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? 0 : read(file, command, room - 1);
    command[got > 0 ? got : 0] = '\0';
    size_t length = strlen(command);
    const char *first = (ssize_t)length + 1 < got ? command + length + 1 : "";
    const char *suffix = strrchr(first, '.');
    if (*first != '-' && suffix && strcmp(suffix, ".py") == 0)
        command[length] = ' ';
    if (file >= 0)
        close(file);
}

static void record_process(bool pinpoint)
{
    char host[256] = "", command[1024];
    gethostname(host, sizeof host - 1);
    read_command(command, sizeof command);
    struct process_record process = {born_ns, getpid(), rank_in_job()};
    log_texts(RECORD_PROCESS,
              (pinpoint ? PROCESS_PINPOINTS : 0) | (clocks_are_hooked() ? PROCESS_SEES_CLOCKS : 0),
              &process, sizeof process, host, command);
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "CUDA_", 5) == 0 && strncmp(*variable, "CUDA_INJECTION", 14) != 0)
            log_texts(RECORD_SETTING, 0, NULL, 0, *variable, NULL);
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    guest_depth++;
    if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) {
        calls_leave_init();
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        contexts_forget(data->context);
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        const CUpti_ModuleResourceData *module = data->resourceDescriptor;
        printing_note_module(module->pCubin, module->cubinSize);
    }
    guest_depth--;
}

static void CUPTIAPI on_callback(void *closure, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)closure;
    int host_errno = errno;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        calls_on_callback(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    errno = host_errno;
}

static bool start_cupti(bool pinpoint)
{
    static const CUpti_CallbackId resources[] = {CUPTI_CBID_RESOURCE_CU_INIT_FINISHED,
                                                 CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                                 CUPTI_CBID_RESOURCE_MODULE_LOADED};
    CUpti_SubscriberHandle subscriber;
    if (!nvidia_subscribe(&subscriber, on_callback))
        return false;
    CUptiResult result = activity_start();
    if (result == CUPTI_SUCCESS)
        result = calls_start(subscriber, pinpoint);
    if (result != CUPTI_SUCCESS) {
        cupti.Unsubscribe(subscriber);
        log_notice(NOTICE_IS_FATAL,
                   "CUPTI refused to trace: %s. It may be older than the driver or "
                   "the GPU; install a newer one, or name it in " ENV_CUPTI,
                   cupti_error(result));
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);
    yield_when_asked(subscriber);
    return true;
}

static void start(const char *prefix)
{
    int64_t start_ns = now_ns();
    bool pinpoint = getenv(ENV_PINPOINT);
    if (!log_start(prefix)) {
        /* With no file, there is no other way to say so. */
        dprintf(STDERR_FILENO,
                "whywait: cannot write a trace, so this process runs unrecorded: %s\n",
                strerror(errno));
        return;
    }
    record_process(pinpoint);
    if (!start_cupti(pinpoint)) {
        log_close();
        return;
    }
    stack_start();
    ending_watch();
    calls_enter_init(start_ns);
    struct mark_record own_time = {start_ns, now_ns(), MARK_RECORD_TOOL, 0};
    log_record(RECORD_MARK, 0, &own_time, sizeof own_time, NULL, 0);
}

EXPORTED int InitializeInjection(void);

/* It always reports success: a recorder that cannot work is no reason for CUDA to fail. */
int InitializeInjection(void)
{
    static atomic_flag started = ATOMIC_FLAG_INIT;
    const char *prefix = getenv(ENV_TRACE);
    int host_errno = errno;
    guest_depth++;
    if (prefix && !atomic_flag_test_and_set(&started))
        start(prefix);
    guest_depth--;
    errno = host_errno;
    return 1;
}
