/* Knows each allocation that the program holds. A free of anything else goes to the driver, which
 * so returns its own errors. */
#include "inject/fix/memory.h"

#include "inject/fix/cache.h"
#include "inject/fix/driver.h"
#include "inject/fix/hazards.h"
#include "inject/fix/sites.h"

enum { CHEAP_BYTES = 1 << 20, SOON_NS = 100000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table live;

/* Stands in for a pointer into the cache, about which the driver must say that it is invalid. */
static const char never_allocated;

static void count_visible(size_t kind, int count)
{
    if (kind != BLOCK_DEVICE)
        hazard_add(kind == BLOCK_MANAGED ? FATE_MANAGED : FATE_PINNED, count);
}

static void discard(struct block *block)
{
    if (block)
        count_visible(block->request.kind, -1);
    free(block);
}

static void put_live(struct block *block)
{
    pthread_mutex_lock(&lock);
    struct block *stale = table_put(&live, &block->address);
    pthread_mutex_unlock(&lock);
    discard(stale);
}

static struct block *take_live(uintptr_t address)
{
    pthread_mutex_lock(&lock);
    struct block *block = table_take(&live, address);
    pthread_mutex_unlock(&lock);
    return block;
}

static bool drop_if_gone(void *entry, void *unused)
{
    struct block *block = entry;
    (void)unused;
    bool gone = block->id && buffer_id(block->address.key) != block->id;
    if (gone)
        discard(block);
    return gone;
}

void memory_sweep(void)
{
    pthread_mutex_lock(&lock);
    table_sweep(&live, drop_if_gone, NULL);
    pthread_mutex_unlock(&lock);
}

/* Visible memory that cannot be tracked stays counted for good. */
static void track(struct gpu *gpu, const struct request *request, uintptr_t address, size_t pitch)
{
    struct block *block = malloc(sizeof *block);
    if (!block)
        return;
    *block = (struct block){.address.key = address,
                            .request = *request,
                            .bytes = request->height ? pitch * request->height : request->width,
                            .pitch = pitch,
                            .id = buffer_id(address),
                            .context = gpu ? gpu->context : NULL};
    put_live(block);
}

/* `pitch` is NULL unless it is asked for. */
static CUresult allocate(struct call *call, uintptr_t *address, size_t *pitch,
                         struct request request)
{
    struct gpu *gpu = gpu_current();
    count_visible(request.kind, 1);
    if (request.kind != BLOCK_DEVICE)
        gpus_pay(NULL, call->name);
    ledger_add(&ledger()->allocations, 1);
    struct block *block = gpu && address ? cache_take(gpu, &request) : NULL;
    if (block) {
        *address = block->address.key;
        if (pitch)
            *pitch = block->pitch;
        put_live(block);
        ledger_add(&ledger()->reused, 1);
        return CUDA_SUCCESS;
    }
    CUresult result = whywait_forward(call);
    if (result == CUDA_SUCCESS && address && *address)
        track(gpu, &request, *address, pitch ? *pitch : 0);
    else
        count_visible(request.kind, -1);
    return result;
}

static CUresult allocate_flat(struct call *call, enum block_kind kind, unsigned flags)
{
    return allocate(call, (uintptr_t *)call->word[0], NULL,
                    (struct request){kind, call->word[1], 0, flags});
}

CUresult on_alloc(struct call *call)
{
    return allocate_flat(call, BLOCK_DEVICE, 0);
}

CUresult on_alloc_pitch(struct call *call)
{
    struct request request = {BLOCK_DEVICE, call->word[2], call->word[3], (unsigned)call->word[4]};
    if (!call->word[1] || !request.height)
        return whywait_forward(call);
    return allocate(call, (uintptr_t *)call->word[0], (size_t *)call->word[1], request);
}

CUresult on_alloc_host(struct call *call)
{
    return allocate_flat(call, BLOCK_PINNED, 0);
}

CUresult on_host_alloc(struct call *call)
{
    return allocate_flat(call, BLOCK_PINNED, (unsigned)call->word[2]);
}

CUresult on_alloc_managed(struct call *call)
{
    return allocate_flat(call, BLOCK_MANAGED, 0);
}

CUresult on_register(struct call *call)
{
    return allocate(call, &call->word[0], NULL,
                    (struct request){BLOCK_REGISTERED, call->word[1], 0, 0});
}

/* The block goes to the cache, zeroed once our stream gets that far. Needs the lock. */
static bool hold(struct gpu *gpu, struct block *block, bool as_debt)
{
    if (block->request.kind == BLOCK_DEVICE && RULE("zero") &&
        driver.MemsetD8Async(block->address.key, 0, block->bytes, gpu->stream))
        return false;
    block->ticket = gpu_ticket(gpu);
    if (!block->ticket || (as_debt && !gpu_owe(gpu, block->ticket)))
        return false;
    count_visible(block->request.kind, -1);
    cache_hold(gpu, block);
    return true;
}

/* Needs the lock. */
static enum fate judge(struct gpu *gpu, const struct block *block, const struct ledger_site *site)
{
    enum fate fate = hazards_judge(gpu, site, block->request.kind == BLOCK_PINNED);
    if (fate > FATE_PAGEABLE)
        return fate;
    if (!gpu_prepare(gpu))
        return FATE_DRIVER;
    return cache_has_room(gpu, block) && gpu_has_room(gpu) ? fate : FATE_LIMIT;
}

/* Unless it returns a reason to keep the wait, the block is the cache's. */
static enum fate free_without_waiting(struct gpu *gpu, struct block *block,
                                      const struct ledger_site *site)
{
    pthread_mutex_lock(&gpu->lock);
    enum fate fate = judge(gpu, block, site);
    if (fate < (enum fate)FATE_FIRST_KEPT) {
        if (driver.CtxRecordEvent(gpu->context, gpu->scratch) ||
            driver.StreamWaitEvent(gpu->stream, gpu->scratch, 0) || !hold(gpu, block, true))
            fate = FATE_DRIVER;
        else if (driver.EventQuery(gpu->scratch) == CUDA_SUCCESS)
            fate = FATE_IDLE;
    }
    pthread_mutex_unlock(&gpu->lock);
    return fate;
}

/* Beside a long wait such a block is not worth caching, and the wait should stay the program's. */
static bool is_cheap(const struct block *block)
{
    return block->request.kind == BLOCK_DEVICE && block->bytes < CHEAP_BYTES;
}

static bool ends_soon(CUevent event)
{
    for (int64_t until_ns = now_ns() + SOON_NS; driver.EventQuery(event) == CUDA_ERROR_NOT_READY;)
        if (now_ns() > until_ns)
            return false;
    return true;
}

/* Waits as the driver would, yet saves the next allocation's cost. cuCtxSynchronize would spoil a
 * capture that another thread began meanwhile, so the wait is for an event. */
static bool wait_and_hold(struct gpu *gpu, struct block *block, const struct ledger_site *site)
{
    CUevent all;
    if (driver.EventCreate(&all, CU_EVENT_DISABLE_TIMING))
        return false;
    pthread_mutex_lock(&gpu->lock);
    bool done = !gpus_paused && !driver.CtxRecordEvent(gpu->context, all);
    pthread_mutex_unlock(&gpu->lock);
    done = done && (!is_cheap(block) || ends_soon(all)) && !driver.EventSynchronize(all);
    driver.EventDestroy_v2(all);
    pthread_mutex_lock(&gpu->lock);
    done = done && judge(gpu, block, site) <= FATE_PAGEABLE && hold(gpu, block, false);
    pthread_mutex_unlock(&gpu->lock);
    return done;
}

/* `waits_for` is the context whose work the driver is sure to wait for, or NULL. */
static CUresult free_in_driver(struct call *call, struct block *block, struct gpu *waits_for)
{
    CUresult result = forward_wait(call, waits_for, NULL);
    if (result == CUDA_SUCCESS)
        discard(block);
    else if (block)
        put_live(block);
    return result;
}

static CUresult free_own(struct call *call, struct gpu *gpu, struct block *block)
{
    struct ledger_site *site = site_here(call->name);
    struct block freed = *block;
    hazards_check_libraries();
    /* With several contexts the driver may wait for all of them, which we would not. */
    bool is_local = gpu && gpu->context == block->context &&
                    (block->request.kind == BLOCK_DEVICE || !gpus_are_several());
    enum fate fate = is_local ? free_without_waiting(gpu, block, site) : FATE_OTHER_CONTEXT;
    if (fate < (enum fate)FATE_FIRST_KEPT) {
        site_count(site, fate, 0);
        return CUDA_SUCCESS;
    }
    int64_t start_ns = now_ns();
    CUresult result = CUDA_SUCCESS;
    if (fate > FATE_PAGEABLE || gpus_are_several() || !wait_and_hold(gpu, block, site))
        result = free_in_driver(call, block, is_local ? gpu : NULL);
    if (result == CUDA_SUCCESS) /* else there was a fault, and no wait to speak of */
        site_count(site, fate, now_ns() - start_ns);
    if (!is_local)
        gpus_pay(NULL, call->name);
    if (fate == FATE_LIMIT)
        cache_trim(gpu, &freed);
    return result;
}

CUresult on_free(struct call *call)
{
    if (!call->word[0])
        return whywait_forward(call);
    struct gpu *gpu = gpu_current();
    struct block *block = take_live(call->word[0]);
    if (block && remedies.free && block->request.kind == call->detail &&
        call->detail != BLOCK_REGISTERED && block->id && block->id == buffer_id(call->word[0]))
        return free_own(call, gpu, block);
    if (!block && cache_holds(call->word[0]))
        call->word[0] = (uintptr_t)&never_allocated;
    gpus_pay(NULL, call->name); /* the driver frees a pool's memory without waiting */
    bool is_visible = block && block->request.kind >= BLOCK_MANAGED;
    enum fate fate = block && block->request.kind == BLOCK_MANAGED ? FATE_MANAGED : FATE_PINNED;
    int64_t start_ns = now_ns();
    CUresult result = free_in_driver(call, block, NULL);
    if (is_visible && remedies.free && result == CUDA_SUCCESS)
        site_count(site_here(call->name), fate, now_ns() - start_ns);
    return result;
}

CUresult on_free_async(struct call *call)
{
    struct block *block = take_live(call->word[0]);
    if (!block && cache_holds(call->word[0]))
        call->word[0] = (uintptr_t)&never_allocated;
    if (block || gpus_are_several())
        gpus_pay(NULL, call->name);
    return free_in_driver(call, block, NULL);
}

CUresult on_pointer_query(struct call *call)
{
    if (cache_holds(call->word[call->detail]))
        call->word[call->detail] = (uintptr_t)&never_allocated;
    return whywait_forward(call);
}

CUresult on_get_info(struct call *call)
{
    struct gpu *gpu = gpu_current();
    gpus_pay(NULL, call->name);
    if (!gpu)
        return whywait_forward(call);
    /* What our stream takes should be in the first answer too, or it would look like a leak. */
    pthread_mutex_lock(&gpu->lock);
    if (!gpus_paused)
        gpu_prepare(gpu);
    pthread_mutex_unlock(&gpu->lock);
    size_t held_bytes = cache_release_if_idle(gpu);
    CUresult result = whywait_forward(call);
    if (result == CUDA_SUCCESS && call->word[0])
        *(size_t *)call->word[0] += held_bytes;
    return result;
}
