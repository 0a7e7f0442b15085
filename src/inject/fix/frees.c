/* Only a block that is known to be the program's is cached. A free of anything else goes to the
 * driver, which so returns its own errors. */
#include "inject/fix/frees.h"

#include "inject/common/driver.h"
#include "inject/fix/allocations.h"
#include "inject/fix/clock.h"
#include "inject/fix/contexts.h"
#include "inject/fix/facts.h"
#include "inject/fix/fences.h"
#include "inject/fix/forward.h"
#include "inject/fix/queue.h"
#include "inject/fix/settings.h"
#include "inject/fix/stats.h"
#include "inject/fix/turns.h"
#include "inject/fix/visible_work.h"

/* The driver cuts a device block below SMALL_BYTES out of a page. After a wait of more than
 * SHORT_WAIT_NS, caching it saves little, and it is better that the wait is seen in the program's
 * own call. */
enum { SMALL_BYTES = 1 << 20, SHORT_WAIT_NS = 100000 };

/* With that page mapped already, it takes 3 µs on an H100, and the cache costs more than it saves.
 * Mapping one takes several times as long as this. */
enum { QUICK_ALLOCATION_NS = 20000 };

/* Finding a call's site takes longer than a short wait. So after this many frees in a row that had
 * nothing to gain, only one in so many is looked at, and the rest left to the driver. */
enum { HOPELESS_IN_A_ROW = 64, FREES_PER_LOOK = 16 };
static atomic_uint lasting_waits; /* short ones, kept for a hazard that lasts */
static atomic_uint idle_frees;    /* of blocks that are not dear, with the GPU idle */

/* One call that frees one of the program's blocks. */
struct freeing {
    struct call *call;
    struct gpu *gpu; /* of the current context */
    struct block *block;
    struct fix_site *site;
};

static bool is_small(const struct block *block)
{
    return block->request.memory == MEMORY_DEVICE && block->bytes < SMALL_BYTES;
}

/* Whether the cache gains anything by the block even if no wait goes. */
static bool is_dear(const struct block *block)
{
    return !is_small(block) || block->allocating_ns >= QUICK_ALLOCATION_NS;
}

static void note_outlook(atomic_uint *in_a_row, bool was_hopeless)
{
    *in_a_row = was_hopeless ? *in_a_row + 1 : 0;
}

static bool is_skipped(atomic_uint *in_a_row)
{
    if (*in_a_row < HOPELESS_IN_A_ROW || *in_a_row % FREES_PER_LOOK == 0)
        return false;

    ++*in_a_row;
    return true;
}

/* Needs the lock. The policy's verdict, unless there turns out to be no room. */
static struct wait_verdict decide(const struct freeing *f)
{
    struct wait_facts facts = {
        .api = f->call->api,
        .memory = f->block->request.memory,
        .bytes = f->block->bytes,
        .in_other_context = f->block->context != f->gpu->context,
        .work_reaches_host = !queue_is_searched(),
        .is_vouched = f->site->is_vouched,
    };
    struct wait_verdict verdict = facts_decide(f->gpu, facts);
    if (!verdict_allows_caching(verdict))
        return verdict;

    if (!fences_prepare(f->gpu))
        return verdict_keep(KEEP_DRIVER);
    if (!cache_has_room(f->gpu, f->block) || !fences_have_room(f->gpu))
        return verdict_keep(KEEP_LIMIT);
    return verdict;
}

/* Needs the lock. Zeroes a device block once the fence stream gets that far, and issues the fence
 * after which the block may be used again. */
static bool fence_block(struct gpu *gpu, struct block *block)
{
    bool zeroes = block->request.memory == MEMORY_DEVICE && rule_is_on("zero");
    if (zeroes && driver.MemsetD8Async(block->address.key, 0, block->bytes, gpu->fence_stream) !=
                      CUDA_SUCCESS)
        return false;

    block->fence = fence_issue(gpu);
    return block->fence != 0;
}

/* Needs the lock. */
static void give_to_cache(struct gpu *gpu, struct block *block)
{
    facts_count_block(block->request.memory, -1);
    cache_add(gpu, block);
}

/* Needs the lock. */
static bool cache_with_deferred_wait(struct gpu *gpu, struct block *block)
{
    if (!fences_follow(gpu, NULL) || !fence_block(gpu, block) ||
        !fence_defer_wait(gpu, block->fence, NULL))
        return false;

    give_to_cache(gpu, block);
    return true;
}

/* Unless the wait is kept, the block is the cache's afterwards. */
static struct wait_verdict free_without_waiting(const struct freeing *f)
{
    struct gpu *gpu = f->gpu;
    if (!gpu)
        return verdict_keep(KEEP_OTHER_CONTEXT);

    pthread_mutex_lock(&gpu->lock);
    struct wait_verdict verdict = decide(f);
    if (verdict.outcome != WAIT_KEPT && !cache_with_deferred_wait(gpu, f->block))
        verdict = verdict_keep(KEEP_DRIVER);

    /* A call that found the GPU idle had no wait to remove. */
    if (verdict.outcome != WAIT_KEPT) {
        bool was_idle = driver.EventQuery(gpu->scratch_event) == CUDA_SUCCESS;

        if (!was_idle)
            site_count(f->site, verdict, 0);
        if (!is_dear(f->block))
            note_outlook(&idle_frees, was_idle);
    }
    pthread_mutex_unlock(&gpu->lock);

    return verdict;
}

static bool completes_soon(CUevent event)
{
    int64_t until_ns = unhooked_now_ns() + SHORT_WAIT_NS;

    while (driver.EventQuery(event) == CUDA_ERROR_NOT_READY)
        if (unhooked_now_ns() > until_ns)
            return false;
    return true;
}

/* Waits for all of the context's work, unless the block is not worth it. cuCtxSynchronize would
 * spoil a capture that another thread began meanwhile, so the wait is for an event. */
static bool wait_for_context(const struct freeing *f, CUevent all_work)
{
    pthread_mutex_lock(&f->gpu->lock);
    bool is_recorded =
        !gpus_paused && driver.CtxRecordEvent(f->gpu->context, all_work) == CUDA_SUCCESS;
    pthread_mutex_unlock(&f->gpu->lock);
    if (!is_recorded)
        return false;

    if (is_small(f->block) && !completes_soon(all_work))
        return false;
    return driver.EventSynchronize(all_work) == CUDA_SUCCESS;
}

/* Waits as the driver would, and still saves the cost of the next allocation. */
static bool wait_and_cache(const struct freeing *f)
{
    CUevent all_work;
    if (driver.EventCreate(&all_work, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        return false;

    struct covered covered = wait_begin(f->gpu, NULL);
    bool has_waited = wait_for_context(f, all_work);
    driver.EventDestroy_v2(all_work);
    if (!has_waited)
        return false;

    wait_end(f->gpu, covered);

    /* Other threads may have changed the facts meanwhile. */
    pthread_mutex_lock(&f->gpu->lock);
    bool is_cached = verdict_allows_caching(decide(f)) && fence_block(f->gpu, f->block);
    if (is_cached)
        give_to_cache(f->gpu, f->block);
    pthread_mutex_unlock(&f->gpu->lock);

    return is_cached;
}

/* `block` may be NULL. `waits_for` is the context whose work the driver is sure to wait for. */
static CUresult free_in_driver(struct call *call, struct block *block, struct gpu *waits_for)
{
    CUresult result = forward_wait(call, waits_for, NULL);

    if (result == CUDA_SUCCESS)
        allocation_discard(block);
    else if (block)
        allocation_put(block);
    return result;
}

/* The next free may come from a site that the user has vouched for. */
static bool is_hopeless(struct wait_verdict verdict, int64_t waited_ns)
{
    if (settings.vouched_ranges && *settings.vouched_ranges)
        return false;
    return facts_lasting() & HAZARD(verdict.reason) && !verdict_allows_caching(verdict) &&
           waited_ns <= SHORT_WAIT_NS;
}

static CUresult free_with_wait(const struct freeing *f, struct wait_verdict verdict)
{
    bool is_local = verdict.reason != KEEP_OTHER_CONTEXT;
    bool may_cache = verdict_allows_caching(verdict) && is_dear(f->block) && !gpus_are_several();
    enum memory memory = f->block->request.memory;
    size_t bytes = f->block->bytes;

    int64_t start_ns = unhooked_now_ns();
    CUresult result = CUDA_SUCCESS;
    if (!may_cache || !wait_and_cache(f))
        result = free_in_driver(f->call, f->block, is_local ? f->gpu : NULL);

    /* After a fault there was no wait to speak of. */
    int64_t waited_ns = unhooked_now_ns() - start_ns;
    if (result == CUDA_SUCCESS)
        site_count(f->site, verdict, waited_ns);

    note_outlook(&lasting_waits, is_hopeless(verdict, waited_ns));

    if (!is_local)
        finish_all_deferred(f->call->name);
    if (verdict.reason == KEEP_LIMIT)
        cache_trim(f->gpu, memory, bytes);
    return result;
}

static CUresult free_unfixed(struct call *call, struct gpu *gpu, struct block *block)
{
    bool is_local = gpu && block->context == gpu->context;

    count_roughly(&fix_stats()->direct_frees);
    int64_t start_ns = unhooked_now_ns();
    CUresult result = free_in_driver(call, block, is_local ? gpu : NULL);

    /* In a loop, each look may fall on the free after the one that waits. */
    if (unhooked_now_ns() - start_ns > SHORT_WAIT_NS)
        idle_frees = 0;
    return finish_deferred_after(is_local && !gpus_are_several() ? gpu : NULL, call, result);
}

static bool is_worth_a_look(const struct block *block)
{
    return !is_skipped(&lasting_waits) && (is_dear(block) || !is_skipped(&idle_frees));
}

static CUresult free_cacheable(struct call *call, struct gpu *gpu, struct block *block)
{
    static struct turns turns = {.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!is_worth_a_look(block) || !turns_admit(&turns, gpu, call->name))
        return free_unfixed(call, gpu, block);

    struct freeing f = {.call = call, .gpu = gpu, .block = block, .site = site_here(call->name)};
    facts_check_libraries();

    struct wait_verdict verdict = free_without_waiting(&f);
    if (verdict.outcome != WAIT_KEPT)
        return CUDA_SUCCESS;
    return free_with_wait(&f, verdict);
}

/* Managed and registered memory, memory of a pool, a bad pointer, or any free if the fix is off. */
static CUresult free_uncacheable(struct call *call, struct block *block)
{
    struct wait_verdict verdict = {.outcome = WAIT_REMOVED};
    if (block)
        verdict =
            hazards_decide(&(struct wait_facts){.api = call->api, .memory = block->request.memory});
    else
        hide_cached_object(call);

    /* The driver frees a pool's memory without waiting. */
    finish_all_deferred(call->name);

    int64_t start_ns = unhooked_now_ns();
    CUresult result = free_in_driver(call, block, NULL);
    int64_t waited_ns = unhooked_now_ns() - start_ns;

    if (result == CUDA_SUCCESS && settings.fixes_free && verdict.outcome == WAIT_KEPT)
        site_count(site_here(call->name), verdict, waited_ns);
    return result;
}

/* Whether this is the right call for the block, and the block is still the one that we saw made. */
static bool is_cacheable(const struct call *call, const struct block *block)
{
    if (call->api->safety != SAFETY_FREE || block->request.is_registered ||
        block->request.memory != call->api->memory)
        return false;
    return block->buffer_id && block->buffer_id == buffer_id(block->address.key);
}

CUresult on_free(struct call *call)
{
    uintptr_t address = call_arg(call, ARG_OBJECT);
    if (!address)
        return whywait_forward(call);

    struct gpu *gpu = gpu_current();
    struct block *block = allocation_take(address);
    if (block && settings.fixes_free && is_cacheable(call, block))
        return free_cacheable(call, gpu, block);
    return free_uncacheable(call, block);
}

/* It is meant for memory of a pool, but also takes a block that came from cuMemAlloc. */
CUresult on_free_async(struct call *call)
{
    struct block *block = allocation_take(call_arg(call, ARG_OBJECT));
    if (!block)
        hide_cached_object(call);

    if (block || gpus_are_several())
        finish_all_deferred(call->name);
    return free_in_driver(call, block, NULL);
}
