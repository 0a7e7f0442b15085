/* Each context's held blocks are a short list, so all of this is linear searches. */
#include "inject/fix/cache.h"

#include "inject/fix/driver.h"
#include "inject/fix/sites.h"

enum { MAX_BLOCKS = 512, MAX_PINNED_BYTES = 256 << 20, DEVICE_SHARE = 16 };
/* An event on an idle context completes within this, and zeroing manages 1,000 bytes a ns. */
enum { IDLE_WITHIN_NS = 500000, ZEROED_PER_NS = 1000 };

static atomic_int held_anywhere;

static size_t cap(const struct gpu *gpu, size_t kind)
{
    return kind == BLOCK_PINNED ? MAX_PINNED_BYTES : gpu->total_bytes / DEVICE_SHARE;
}

struct load {
    size_t blocks, bytes;
};

static struct load load_of(const struct gpu *gpu, size_t kind)
{
    struct load load = {0};
    for (const struct block *block = gpu->held; block; block = block->newer)
        if (block->request.kind == kind)
            load = (struct load){load.blocks + 1, load.bytes + block->bytes};
    return load;
}

bool cache_has_room(const struct gpu *gpu, const struct block *block)
{
    struct load load = load_of(gpu, block->request.kind);
    return load.blocks < MAX_BLOCKS && load.bytes + block->bytes <= cap(gpu, block->request.kind);
}

void cache_hold(struct gpu *gpu, struct block *block)
{
    struct block **link = &gpu->held;
    while (*link)
        link = &(*link)->newer;
    block->newer = NULL;
    *link = block;
    held_anywhere++;
}

static struct block *unlink_block(struct block **link)
{
    struct block *block = *link;
    *link = block->newer;
    block->newer = NULL;
    held_anywhere--;
    return block;
}

void cache_forget(struct gpu *gpu)
{
    while (gpu->held)
        free(unlink_block(&gpu->held));
}

/* At the cap, the next free would wait for all work. Waiting for this block's is shorter. */
static bool is_ready(struct gpu *gpu, const struct block *block, int64_t *waited_ns)
{
    if (!RULE("reuse") || ticket_is_complete(gpu, block->ticket))
        return true;
    if (block->ticket > gpu->owed || cache_has_room(gpu, block))
        return false;
    int64_t start_ns = now_ns();
    CUresult result = ticket_wait(gpu, block->ticket);
    *waited_ns = now_ns() - start_ns;
    return result == CUDA_SUCCESS;
}

struct block *cache_take(struct gpu *gpu, const struct request *request)
{
    int64_t waited_ns = 0;
    pthread_mutex_lock(&gpu->lock);
    struct block **link = &gpu->held;
    while (*link && memcmp(&(*link)->request, request, sizeof *request) != 0)
        link = &(*link)->newer;
    bool found = *link && !gpus_paused && is_ready(gpu, *link, &waited_ns);
    struct block *block = found ? unlink_block(link) : NULL;
    pthread_mutex_unlock(&gpu->lock);
    if (waited_ns)
        site_count(site_here("cuMemAlloc"), FATE_PAID, waited_ns);
    if (block && buffer_id(block->address.key) != block->id) { /* it went behind our back */
        free(block);
        return NULL;
    }
    if (block && request->kind == BLOCK_PINNED && RULE("zero"))
        memset((void *)block->address.key, 0, block->bytes);
    return block;
}

bool cache_holds(uintptr_t address)
{
    bool found = false;
    for (struct gpu *gpu = gpus; held_anywhere && !found && gpu < gpus + MAX_GPUS; gpu++) {
        if (!gpu->context)
            continue;
        pthread_mutex_lock(&gpu->lock);
        for (const struct block *block = gpu->held; block && !found; block = block->newer)
            found = address - block->address.key < block->bytes &&
                    buffer_id(block->address.key) == block->id;
        pthread_mutex_unlock(&gpu->lock);
    }
    return found;
}

/* Without the lock: the work that this waits for may depend on another thread's progress. */
static void release(struct block *list)
{
    for (struct block *block = list; block; block = list) {
        list = block->newer;
        if (buffer_id(block->address.key) == block->id &&
            !driver.CtxPushCurrent_v2(block->context)) {
            if (block->request.kind == BLOCK_PINNED)
                driver.MemFreeHost((void *)block->address.key);
            else
                driver.MemFree_v2(block->address.key);
            driver.CtxPopCurrent_v2(&block->context);
        }
        free(block);
    }
}

static struct block *unlink_all(struct gpu *gpu)
{
    struct block *list = NULL;
    for (struct block **end = &list; gpu->held; end = &(*end)->newer)
        *end = unlink_block(&gpu->held);
    return list;
}

void cache_trim(struct gpu *gpu, const struct block *block)
{
    size_t kind = block->request.kind, most = cap(gpu, kind);
    struct block *list = NULL, **end = &list;
    if (block->bytes > most)
        return;
    size_t goal = block->bytes > most / 2 ? most - block->bytes : most / 2;
    pthread_mutex_lock(&gpu->lock);
    struct load load = load_of(gpu, kind);
    for (struct block **link = &gpu->held; *link && !gpus_paused;) {
        if ((*link)->request.kind == kind && (load.bytes > goal || load.blocks > MAX_BLOCKS / 2)) {
            load = (struct load){load.blocks - 1, load.bytes - (*link)->bytes};
            *end = unlink_block(link);
            end = &(*end)->newer;
        } else {
            link = &(*link)->newer;
        }
    }
    pthread_mutex_unlock(&gpu->lock);
    release(list);
}

static bool is_idle(struct gpu *gpu, size_t held_bytes)
{
    int64_t until_ns = now_ns() + IDLE_WITHIN_NS + (int64_t)(held_bytes / ZEROED_PER_NS);
    CUresult result = driver.CtxRecordEvent(gpu->context, gpu->scratch);
    if (result == CUDA_SUCCESS)
        while ((result = driver.EventQuery(gpu->scratch)) == CUDA_ERROR_NOT_READY &&
               now_ns() < until_ns)
            continue;
    return result == CUDA_SUCCESS;
}

size_t cache_release_if_idle(struct gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    size_t bytes = load_of(gpu, BLOCK_DEVICE).bytes;
    struct block *list = bytes && !gpus_paused && is_idle(gpu, bytes) ? unlink_all(gpu) : NULL;
    pthread_mutex_unlock(&gpu->lock);
    release(list);
    return list ? 0 : bytes;
}

bool cache_give_up(void)
{
    bool any = false;
    for (struct gpu *gpu = gpus; held_anywhere && gpu < gpus + MAX_GPUS; gpu++) {
        pthread_mutex_lock(&gpu->lock);
        struct block *list = gpus_paused ? NULL : unlink_all(gpu);
        pthread_mutex_unlock(&gpu->lock);
        any |= list != NULL;
        release(list);
    }
    return any && RULE("give-up");
}
