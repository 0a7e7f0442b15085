/* The recorder's entry point, which the driver calls from cuInit, and the order of its start. Until
 * then the recorder needs nothing but libc, so it can be preloaded into any process.
 *
 * Records come from calls.c (the driver's calls), activity.c (the GPU's work), nvtx.c (ranges) and
 * clock_reads.c. They all go through log.c into their thread's ring, and writer.c takes them from
 * there to the files of sinks.c. schedule.c says when there is one.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "inject/common/guest.h"
#include "inject/record/activity.h"
#include "inject/record/calls.h"
#include "inject/record/collector.h"
#include "inject/record/contexts.h"
#include "inject/record/counting.h"
#include "inject/record/error_reads.h"
#include "inject/record/handover.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"
#include "inject/record/managed.h"
#include "inject/record/now.h"
#include "inject/record/printing.h"
#include "inject/record/process.h"
#include "inject/record/python_clocks.h"
#include "inject/record/runtime_calls.h"
#include "inject/record/sampler.h"
#include "inject/record/schedule.h"
#include "inject/record/stack.h"
#include "inject/record/tracing.h"
#include "inject/record/whole_graphs.h"
#include "inject/record/writer.h"
#include "wire/environment.h"

static const CUpti_CallbackId resource_callbacks[] = {
    CUPTI_CBID_RESOURCE_CU_INIT_FINISHED,
    CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_MODULE_LOADED,
};

static int64_t process_start_ns;

static void after_fork_in_child(void)
{
    process_start_ns = now_ns();
    log_forget();
    ids_forget();
    tracing_forget();
}

__attribute__((constructor)) static void note_process_start(void)
{
    process_start_ns = now_ns();
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    int host_errno = guest_enter();

    if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) {
        calls_leave_init();
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        contexts_forget(data->context);
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        const CUpti_ModuleResourceData *module = data->resourceDescriptor;
        printing_note_module(module->pCubin, module->cubinSize);
        managed_note_module(module->pCubin, module->cubinSize);
    }

    guest_leave(host_errno);
}

static void CUPTIAPI on_callback(void *closure, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)closure;

    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        calls_on_callback(id, data);
    } else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
        error_reads_on_callback(id, data);
        runtime_calls_on_callback(id, data);
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        on_resource(id, data);
    }
}

/* If it fails, it has recorded a notice that says why. */
static bool start_cupti(bool pinpoint)
{
    CUpti_SubscriberHandle subscriber;
    if (!nvidia_subscribe(&subscriber, on_callback))
        return false;

    error_reads_start(subscriber);
    CUptiResult result = activity_start();
    if (result == CUPTI_SUCCESS)
        result = calls_start(subscriber, pinpoint);
    if (result != CUPTI_SUCCESS) {
        cupti.Unsubscribe(subscriber);
        nvidia_explain_refusal(result);
        return false;
    }

    /* The kernel that faults is to be named, whatever that costs. */
    bool has_whole_graphs = !pinpoint && !getenv(ENV_GRAPH_NODES) && whole_graphs_start();

    /* A graph's nodes would lose their records with the kernels. */
    if (has_whole_graphs && !getenv(ENV_TIME_ALL))
        counting_allow();

    for (size_t i = 0; i < COUNT_OF(resource_callbacks); i++)
        cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resource_callbacks[i]);
    stack_start();
    runtime_calls_start(subscriber);
    handover_prepare(subscriber);
    return true;
}

static void start_recording(const char *path_prefix)
{
    int64_t start_ns = now_ns();
    bool pinpoint = getenv(ENV_PINPOINT) != NULL;

    if (writer_state() != WRITER_NOT_STARTED)
        return;

    if (!schedule_prepare(path_prefix) || !log_start()) {
        writer_close();

        /* With no file, there is no other way to say so. */
        dprintf(STDERR_FILENO,
                "whywait: cannot write a trace, so this process runs unrecorded: %s\n",
                strerror(errno));
        return;
    }

    process_record(process_start_ns, pinpoint);
    if (!start_cupti(pinpoint)) {
        schedule_give_up();
        writer_close();
        return;
    }

    python_clocks_start();
    collector_start();
    sampler_start();
    calls_enter_init(start_ns);
    tracing_start();
    schedule_start();

    /* The report must not count our start as part of the program's cuInit. */
    struct mark_record own_time = {
        .start_ns = start_ns,
        .end_ns = now_ns(),
        .kind = MARK_RECORD_TOOL,
    };
    log_record(RECORD_MARK, 0, &own_time, sizeof own_time);

    /* If the program crashes before the first tick, the file still says whose it is. */
    writer_wake();
}

EXPORTED int InitializeInjection(void);

/* It always reports success: a recorder that cannot work is no reason for CUDA to fail. */
int InitializeInjection(void)
{
    static atomic_flag has_started = ATOMIC_FLAG_INIT;
    int host_errno = guest_enter();

    const char *path_prefix = getenv(ENV_TRACE);
    if (path_prefix && !atomic_flag_test_and_set(&has_started))
        start_recording(path_prefix);

    guest_leave(host_errno);
    return 1;
}
