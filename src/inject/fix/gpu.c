/* The contexts, their tickets, and paying. */
#include "inject/fix/gpu.h"

#include "inject/fix/cache.h"
#include "inject/fix/driver.h"
#include "inject/fix/ending.h"
#include "inject/fix/hazards.h"
#include "inject/fix/sites.h"

struct gpu gpus[MAX_GPUS]; /* with glibc, a mutex that is all zero is ready */
atomic_int gpus_paused;

static pthread_mutex_t joining = PTHREAD_MUTEX_INITIALIZER;
static atomic_int used, alive;

static struct gpu *find(CUcontext context)
{
    for (int i = 0; i < used; i++)
        if (gpus[i].context == context)
            return &gpus[i];
    return NULL;
}

static bool describe(struct gpu *gpu, CUcontext context)
{
    int reaches = 1;
    if (driver.CtxPushCurrent_v2(context))
        return false;
    bool known = !driver.CtxGetId(context, &gpu->id) && !driver.CtxGetDevice(&gpu->device) &&
                 !driver.DeviceTotalMem_v2(&gpu->total_bytes, gpu->device);
    driver.DeviceGetAttribute(&reaches, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, gpu->device);
    driver.CtxPopCurrent_v2(&context);
    gpu->reaches_pageable = reaches;
    gpu->is_primary = true; /* until cuCtxCreate says otherwise */
    return known;
}

static struct gpu *join(CUcontext context)
{
    struct gpu *gpu = find(NULL);
    if (!gpu && used == MAX_GPUS) {
        hazard_from_now_on(FATE_LIMIT);
        return NULL;
    }
    gpu = gpu ? gpu : &gpus[used++];
    if (!describe(gpu, context))
        return NULL;
    /* Contexts on one device share its pools and mappings. */
    for (int i = 0; i < used; i++)
        if (gpus[i].context && gpus[i].device == gpu->device)
            hazard_from_now_on(FATE_PEERS);
    gpu->context = context;
    alive++;
    return gpu;
}

/* A primary context keeps its handle through a reset, but not its id. */
static bool was_replaced(const struct gpu *gpu)
{
    unsigned long long id;
    return driver.CtxGetId(gpu->context, &id) == CUDA_SUCCESS && id != gpu->id;
}

struct gpu *gpu_of(CUcontext context)
{
    struct gpu *gpu = context ? find(context) : NULL;
    if (!context || (gpu && !was_replaced(gpu)))
        return gpu;
    pthread_mutex_lock(&joining);
    if ((gpu = find(context)) && was_replaced(gpu))
        gpu_forget(gpu);
    if (!(gpu = find(context)))
        gpu = join(context);
    pthread_mutex_unlock(&joining);
    gpus_pay(NULL, "cuCtxSetCurrent"); /* they were incurred with one context fewer in mind */
    return gpu;
}

struct gpu *gpu_current(void)
{
    CUcontext context = NULL;
    driver.CtxGetCurrent(&context);
    return gpu_of(context);
}

bool gpus_are_several(void)
{
    return alive > 1;
}

void gpu_forget(struct gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    cache_forget(gpu);
    gpu->stream = NULL;
    gpu->scratch = NULL;
    memset(gpu->tickets, 0, sizeof gpu->tickets);
    gpu->owed = gpu->issued = gpu->completed = 0;
    gpu->visible.waited_for = gpu->visible.begun;
    if (atomic_exchange(&gpu->context, NULL))
        alive--;
    pthread_mutex_unlock(&gpu->lock);
}

static bool have_event(CUevent *event)
{
    return *event || driver.EventCreate(event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS;
}

bool gpu_prepare(struct gpu *gpu)
{
    return (gpu->stream || !driver.StreamCreate(&gpu->stream, CU_STREAM_NON_BLOCKING)) &&
           have_event(&gpu->scratch);
}

static CUevent *event_of(struct gpu *gpu, uint64_t ticket)
{
    return &gpu->tickets[ticket % MAX_TICKETS];
}

static void complete(struct gpu *gpu, uint64_t ticket)
{
    gpu->completed = ticket;
    if (gpu->owed <= ticket)
        gpu->owed = 0;
}

bool ticket_is_complete(struct gpu *gpu, uint64_t ticket)
{
    if (ticket <= gpu->completed || driver.EventQuery(*event_of(gpu, ticket)) != CUDA_SUCCESS)
        return ticket <= gpu->completed;
    /* At a vouched site the debt may include a kernel's output, which only a wait delivers. */
    if (gpu->visible.begun != gpu->visible.waited_for)
        driver.EventSynchronize(*event_of(gpu, ticket));
    complete(gpu, ticket);
    return true;
}

CUresult ticket_wait(struct gpu *gpu, uint64_t ticket)
{
    CUresult result = CUDA_SUCCESS;
    if (ticket > gpu->completed && !(result = driver.EventSynchronize(*event_of(gpu, ticket))))
        complete(gpu, ticket);
    return result;
}

bool gpu_has_room(struct gpu *gpu)
{
    return gpu->issued < MAX_TICKETS || ticket_is_complete(gpu, gpu->issued + 1 - MAX_TICKETS);
}

uint64_t gpu_ticket(struct gpu *gpu)
{
    CUevent *event = event_of(gpu, gpu->issued + 1);
    return have_event(event) && !driver.EventRecord(*event, gpu->stream) ? ++gpu->issued : 0;
}

bool gpu_owe(struct gpu *gpu, uint64_t ticket)
{
    if (RULE("order") && driver.CtxWaitEvent(gpu->context, *event_of(gpu, ticket)))
        return false;
    gpu->owed = ticket;
    ending_watch();
    return true;
}

static CUresult pay(struct gpu *gpu, int64_t *waited_ns)
{
    CUresult result = CUDA_SUCCESS;
    CUcontext context = gpu->context;
    pthread_mutex_lock(&gpu->lock);
    if (gpu->owed && !was_replaced(gpu) && !driver.CtxPushCurrent_v2(context)) {
        if (!ticket_is_complete(gpu, gpu->owed)) {
            int64_t start_ns = now_ns();
            result = ticket_wait(gpu, gpu->owed);
            *waited_ns += now_ns() - start_ns;
        }
        driver.CtxPopCurrent_v2(&context);
    }
    gpu->owed = 0; /* an error is sticky, so the program's next call returns it too */
    pthread_mutex_unlock(&gpu->lock);
    return result;
}

/* The lock is taken even where nothing is owed: its holder may have found no hazard just before
 * our caller raised one, and be about to incur a debt. */
CUresult gpus_pay(struct gpu *only, const char *call)
{
    CUresult first_error = CUDA_SUCCESS;
    int64_t waited_ns = 0;
    for (int i = 0; i < used && RULE("pay"); i++) {
        CUresult result = !only || only == &gpus[i] ? pay(&gpus[i], &waited_ns) : CUDA_SUCCESS;
        first_error = first_error ? first_error : result;
    }
    if (waited_ns)
        site_count(site_here(call), FATE_PAID, waited_ns);
    return first_error;
}

CUresult gpu_pay_after(struct gpu *gpu, const struct call *call, CUresult result)
{
    CUresult paid = gpus_pay(gpu, call->name);
    return result ? result : paid;
}
