/* Each number that decides what --fix does with a call, from both sides. The driver is made up, and
 * the clock moves only inside that driver. */
#include "unit.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/macros.h"
#include "inject/common/driver.h"
#include "inject/fix/allocations.h"
#include "inject/fix/backlog.h"
#include "inject/fix/bulk.h"
#include "inject/fix/contexts.h"
#include "inject/fix/copies.h"
#include "inject/fix/cores.h"
#include "inject/fix/exposure.h"
#include "inject/fix/facts.h"
#include "inject/fix/frees.h"
#include "inject/fix/graphs.h"
#include "inject/fix/queue.h"
#include "inject/fix/queue_driver.h"
#include "inject/fix/settings.h"
#include "inject/fix/staging.h"
#include "inject/fix/stats.h"
#include "inject/fix/turns.h"

#define UNUSED __attribute__((unused))

enum { MIB = 1 << 20, DEVICE_ADDRESS = 1 << 30 };

static int64_t now_ns, idle_at_ns, forwarded_ns;
static int64_t allocating_ns = MS;
static unsigned forwarded; /* calls that reached the driver as the program made them */
static unsigned graphs_built, nodes_set, grid_width = 1;
static int allowed_cores;
static const char *cpu_quota;

/* The linker sends the library's calls here. */
int64_t __wrap_unhooked_now_ns(void);
void __wrap_guest_sleep(int64_t ns);
int __wrap_sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *allowed);
int __wrap_open(const char *path, int flags, ...);

int64_t __wrap_unhooked_now_ns(void)
{
    return now_ns;
}

void __wrap_guest_sleep(int64_t ns)
{
    now_ns += ns;
}

int __wrap_sched_getaffinity(pid_t process UNUSED, size_t bytes UNUSED, cpu_set_t *allowed)
{
    CPU_ZERO(allowed);
    for (int i = 0; i < allowed_cores; i++)
        CPU_SET(i, allowed);
    return 0;
}

int __wrap_open(const char *path, int flags UNUSED, ...)
{
    int ends[2];
    if (!strstr(path, "cpu.max") || pipe(ends) != 0)
        return -1;

    dprintf(ends[1], "%s\n", cpu_quota);
    close(ends[1]);
    return ends[0];
}

static unsigned succeed(void)
{
    return CUDA_SUCCESS;
}

static unsigned count_forwarded(void)
{
    forwarded++;
    now_ns += forwarded_ns;
    return CUDA_SUCCESS;
}

static unsigned query(void)
{
    if (now_ns >= idle_at_ns)
        return CUDA_SUCCESS;

    now_ns += US;
    return CUDA_ERROR_NOT_READY;
}

static unsigned get_context(CUcontext *context)
{
    *context = (CUcontext)gpus;
    return CUDA_SUCCESS;
}

static unsigned get_context_id(CUcontext context UNUSED, unsigned long long *id)
{
    *id = 1;
    return CUDA_SUCCESS;
}

static unsigned get_buffer_id(void *id, unsigned attribute UNUSED, CUdeviceptr address)
{
    *(unsigned long long *)id = address == DEVICE_ADDRESS;
    return CUDA_SUCCESS;
}

static unsigned instantiate(CUgraphExec *executable)
{
    *executable = (CUgraphExec)&graphs_built;
    graphs_built++;
    return CUDA_SUCCESS;
}

static unsigned set_node(void)
{
    nodes_set++;
    return CUDA_SUCCESS;
}

static void *find_function(void *library UNUSED, const char *symbol)
{
    static const struct {
        const char *symbol;
        void *function;
    } functions[] = {
        {"cuStreamQuery", query},
        {"cuEventQuery", query},
        {"cuCtxGetCurrent", get_context},
        {"cuCtxGetId", get_context_id},
        {"cuPointerGetAttribute", get_buffer_id},
        {"cuGraphInstantiateWithFlags", instantiate},
        {"cuGraphExecKernelNodeSetParams_v2", set_node},
    };

    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(symbol, functions[i].symbol) == 0)
            return functions[i].function;
    return succeed;
}

#define BIND(name) queue_driver.name = find_function(NULL, "cu" #name);

static int set_up(void **state UNUSED)
{
    driver_bind(gpus, find_function);
    QUEUE_DRIVER_CALLS(BIND)
    settings.fixes_free = settings.fixes_upload = true;

    struct gpu *gpu = gpu_current();
    gpu->reaches_pageable = false;
    gpu->total_bytes = (size_t)64 << 30;
    return 0;
}

/* Makes a call while the GPU has so much work left. Returns whether the driver got that call. */
static bool is_forwarded(handler *handle, const char *name, int64_t busy_ns)
{
    static char host[8];
    struct call call = {
        .name = name,
        .function = count_forwarded,
        .api = api_find(name),
        .word = {DEVICE_ADDRESS, (uintptr_t)host, sizeof host},
    };

    now_ns += MS; /* too seldom for an early audit */
    gpus[0].deferred_wait = 0;
    idle_at_ns = now_ns + busy_ns;
    forwarded = 0;
    handle(&call);
    return forwarded;
}

static bool upload_keeps_its_wait(int64_t busy_ns)
{
    return is_forwarded(on_upload, "cuMemcpyHtoD", busy_ns);
}

TEST(an_upload_keeps_a_wait_of_under_15_us)
{
    assert_true(upload_keeps_its_wait(14 * US));
    assert_false(upload_keeps_its_wait(15 * US));
}

/* How many uploads keep a long wait, after so many that had none. */
static int long_waits_kept_after(int short_waits)
{
    for (int i = 0; i < short_waits; i++)
        upload_keeps_its_wait(0);

    int kept = 0;
    while (upload_keeps_its_wait(MS))
        kept++;
    return kept;
}

TEST(after_64_short_waits_one_upload_in_16_asks)
{
    long_waits_kept_after(0);

    for (int short_waits = 0; short_waits < 64; short_waits++)
        assert_int_equal(long_waits_kept_after(short_waits), 0);
    assert_int_equal(long_waits_kept_after(64), 15);
    assert_int_equal(long_waits_kept_after(80), 15);
}

static struct block *new_block(size_t bytes)
{
    struct block block = {
        .address.key = DEVICE_ADDRESS,
        .request = {.memory = MEMORY_DEVICE, .width = bytes},
        .bytes = bytes,
        .buffer_id = 1,
        .context = gpus[0].context,
        .allocating_ns = allocating_ns,
    };
    return memcpy(malloc(sizeof block), &block, sizeof block);
}

/* Work may reach pinned memory, so the free waits. Its block may still be cached. */
static bool free_is_cached(size_t bytes, int64_t busy_ns)
{
    facts_count_block(MEMORY_PINNED, 1);
    exposure_raise();
    allocation_put(new_block(bytes));
    bool is_cached = !is_forwarded(on_free, "cuMemFree", busy_ns);

    facts_count_block(MEMORY_PINNED, -1);
    cache_forget(gpus);
    return is_cached;
}

TEST(a_block_below_1_mib_is_not_cached_after_a_wait_of_over_100_us)
{
    assert_true(free_is_cached(MIB - 1, 100 * US));
    assert_false(free_is_cached(MIB - 1, 101 * US));
    assert_true(free_is_cached(MIB, 101 * US));
}

TEST(a_small_block_that_was_allocated_in_under_20_us_is_not_cached_after_a_wait)
{
    allocating_ns = 20 * US - 1;
    assert_false(free_is_cached(MIB - 1, 0));
    assert_true(free_is_cached(MIB, 0));

    allocating_ns = 20 * US;
    assert_true(free_is_cached(MIB - 1, 0));
}

/* Of so many frees of a small block whose wait may go. */
static int frees_left_to_driver(int frees, int64_t busy_ns)
{
    int left = 0;

    while (frees--) {
        allocation_put(new_block(8));
        left += is_forwarded(on_free, "cuMemFree", busy_ns);
        cache_forget(gpus);
    }
    return left;
}

TEST(quickly_allocated_blocks_that_keep_finding_the_gpu_idle_are_left_to_the_driver)
{
    allocating_ns = 3 * US;
    assert_int_equal(frees_left_to_driver(65, 0), 0);
    assert_int_equal(frees_left_to_driver(32, 0), 30);

    allocating_ns = MS;
    assert_int_equal(frees_left_to_driver(100, 0), 0);

    /* The next look finds a wait to remove. */
    allocating_ns = 3 * US;
    assert_int_equal(frees_left_to_driver(100, MS), 15);

    /* One that has waited long in the driver ends it at once. */
    assert_int_equal(frees_left_to_driver(66, 0), 1);
    forwarded_ns = 100 * US + 1;
    assert_int_equal(frees_left_to_driver(100, MS), 1);
    forwarded_ns = 0;
}

/* Of so many frees that wait so long, how many go to the driver without a look at their site. */
static uint64_t frees_unseen(int frees, int64_t waited_ns)
{
    uint64_t before = fix_stats()->direct_frees;

    forwarded_ns = waited_ns;
    while (frees--) {
        allocation_put(new_block(MIB));
        assert_true(is_forwarded(on_free, "cuMemFree", 0));
    }
    return fix_stats()->direct_frees - before;
}

/* The hazard lasts for the whole process, so this test comes last. */
TEST(after_64_short_waits_that_have_to_stay_one_free_in_16_is_looked_at)
{
    facts_raise(KEEP_LIBRARY);
    assert_int_equal(frees_unseen(100, 100 * US + 1), 0);

    assert_int_equal(frees_unseen(65, 100 * US), 0);
    assert_int_equal(frees_unseen(15, 100 * US), 15);
    assert_int_equal(frees_unseen(16, 100 * US), 15);
    assert_int_equal(frees_unseen(100, MS), 0);
}

static void cache_block(size_t bytes, int64_t busy_ns)
{
    cache_forget(gpus);
    cache_add(gpus, new_block(bytes));
    idle_at_ns = now_ns + busy_ns;
}

static bool counts_as_idle(size_t cached_bytes, int64_t busy_ns)
{
    cache_block(cached_bytes, busy_ns);
    return cache_release_if_idle(gpus) == 0;
}

TEST(a_context_is_idle_within_500_us_and_1_ms_for_each_cached_gb)
{
    assert_true(counts_as_idle(8, 499 * US));
    assert_false(counts_as_idle(8, 501 * US));
    assert_true(counts_as_idle(1000000000, 1499 * US));
    assert_false(counts_as_idle(1000000000, 1501 * US));
}

TEST(memory_that_has_run_out_is_waited_for_30_s)
{
    cache_block(8, 30 * SECOND - MS);
    assert_true(cache_release_all(0));

    cache_block(8, 30 * SECOND + MS);
    assert_false(cache_release_all(0));
    cache_forget(gpus);
}

static bool gets_thread(int cores, const char *quota)
{
    allowed_cores = cores;
    cpu_quota = quota;
    return has_spare_core();
}

TEST(the_submit_thread_needs_a_second_core)
{
    assert_false(gets_thread(1, "max 100000"));
    assert_true(gets_thread(2, "max 100000"));
    assert_false(gets_thread(2, "199999 100000"));
    assert_true(gets_thread(2, "200000 100000"));
}

static int64_t excused_of_call(int64_t took_ns)
{
    int64_t before_ns = queue_excused_ns();
    struct command *command = queue_reserve();

    *command = (struct command){.kind = COMMAND_PLAIN, .entry = count_forwarded};
    forwarded_ns = took_ns;
    queue_push(command, 0, &(struct call_origin){0}, false);
    queue_start_work();

    forwarded_ns = 0;
    return queue_excused_ns() - before_ns;
}

TEST(the_queue_is_not_charged_with_what_a_call_takes_beyond_15_us)
{
    assert_int_equal(excused_of_call(15 * US), 0);
    assert_int_equal(excused_of_call(75 * US), 60 * US);
}

/* Submits a backlog that goes round `period` kernels, from `kernel` on, and starts with the one at
 * `phase`. Returns how many launches went out as a graph. */
static unsigned submit_rounds(uint64_t kernel, unsigned period, unsigned phase, unsigned count,
                              bool is_whole)
{
    struct command *backlog[LONGEST_GRAPH];

    for (unsigned i = 0; i < count; i++) {
        backlog[i] = calloc(1, sizeof *backlog[i]);
        backlog[i]->launch = (struct queued_launch){.signature = kernel + (phase + i) % period,
                                                    .grid = {grid_width, 1, 1}};
    }

    unsigned taken = graphs_submit(backlog, count, is_whole);
    for (unsigned i = 0; i < count; i++)
        free(backlog[i]);
    return taken;
}

static unsigned submit(uint64_t kernel, unsigned count)
{
    return submit_rounds(kernel, 1, 0, count, false);
}

static unsigned submit_often(uint64_t kernel, unsigned count, unsigned times)
{
    while (--times)
        submit(kernel, count);
    return submit(kernel, count);
}

static uint64_t last_kernel = 1;

/* Builds short graphs until the allowance is used up. Each costs 16 nodes and earns one back. */
static unsigned affordable_graphs(void)
{
    unsigned before = graphs_built;

    while (submit_often(++last_kernel, 16, 8)) {
    }
    return graphs_built - before;
}

/* The allowance lasts for the whole process, so this is one test, and the first with graphs. */
TEST(graphs_are_built_from_an_allowance_of_1024_to_4096_nodes)
{
    assert_int_equal(affordable_graphs(), 1024 / 15); /* which leaves 4 nodes, and 1 for misses */

    /* 16 launches in a graph earn a node. */
    submit_often(last_kernel - 1, 16, 10);
    assert_int_equal(submit(last_kernel, 16), 0);
    submit(last_kernel - 1, 16);
    assert_int_equal(submit(last_kernel, 16), 16); /* which leaves 1 node */

    /* So do 256 misses. There have been 485. */
    submit_often(++last_kernel, 16, 16 * 256 - 485 - 1);
    assert_int_equal(submit(last_kernel, 16), 0);
    assert_int_equal(submit(last_kernel, 16), 16);

    submit_often(last_kernel, 16, 10000);
    assert_in_range(affordable_graphs(), 4096 / 15, 4096 / 15 + 1);
}

static int fill_allowance(void **state UNUSED)
{
    submit_often(++last_kernel, 16, 20000);
    return 0;
}

TEST(a_graph_is_built_at_the_8th_recurrence_or_the_64th_beside_a_shorter)
{
    assert_int_equal(submit_often(++last_kernel, 15, 100), 0);
    assert_int_equal(submit_often(last_kernel, 63, 7), 0);
    assert_int_equal(submit(last_kernel, 63), 16);
    assert_int_equal(submit_often(last_kernel, 64, 63), 16);
    assert_int_equal(submit(last_kernel, 64), 64);
}

TEST(a_graph_of_4_launches_costs_as_much_as_one_of_16)
{
    unsigned before = graphs_built, taken = 4;

    while (taken) {
        last_kernel++;
        for (int i = 0; i < 8; i++)
            taken = submit_rounds(last_kernel, 1, 0, 4, true);
    }
    assert_in_range(graphs_built - before, 4096 / 16, 4096 / 15);
}

TEST(a_whole_run_is_a_graph_from_4_launches_on)
{
    for (unsigned count = 3; count <= 4; count++) {
        unsigned taken = 0;
        last_kernel++;
        for (int i = 0; i < 8; i++)
            taken = submit_rounds(last_kernel, 1, 0, count, true);
        assert_int_equal(taken, count == 4 ? 4 : 0);
    }
}

TEST(a_second_graph_is_at_least_twice_as_long)
{
    for (unsigned count = 19; count <= 20; count++) {
        unsigned taken = 0;

        last_kernel++;
        for (int i = 0; i < 8; i++)
            submit_rounds(last_kernel, 1, 0, 10, true);
        for (int i = 0; i < 64; i++)
            taken = submit_rounds(last_kernel, 1, 0, count, true);
        assert_int_equal(taken, count == 20 ? 20 : 10);
    }
}

TEST(a_loop_gets_one_graph_of_whole_rounds)
{
    unsigned before = graphs_built;
    unsigned phase = 3, taken = 0;

    for (int i = 0; i < 200; i++) {
        taken = submit_rounds(last_kernel + 1, 7, phase, 64, false);
        phase += taken ? taken : 1;
    }
    last_kernel += 7;
    assert_int_equal(taken, 63);
    assert_int_equal(graphs_built - before, 1);
}

TEST(only_nodes_that_have_changed_are_set)
{
    /* Not even for the first launch: the driver would run that graph slower ever after. */
    nodes_set = 0;
    assert_int_equal(submit_often(++last_kernel, 16, 8), 16);
    submit(last_kernel, 16);
    assert_int_equal(nodes_set, 0);

    grid_width++;
    submit(last_kernel, 16);
    assert_int_equal(nodes_set, 16);
}

/* 64 nodes run for 51.2 µs at least, and a graph of one more takes 10.4 µs to submit. */
TEST(a_backlog_waits_for_more_only_while_the_stream_is_sure_to_be_busy)
{
    struct command launch = {0};
    struct command *backlog[] = {&launch};

    submit_often(++last_kernel, 64, 8);
    now_ns += 1000 * SECOND;
    submit(last_kernel, 64);

    now_ns += 40799;
    assert_true(graphs_can_wait(backlog, 1));
    now_ns++;
    assert_false(graphs_can_wait(backlog, 1));
}

TEST(large_uploads_have_2_mib_of_room_and_never_share_it)
{
    char *oldest = bulk_take(FIX_QUEUED_UPLOAD_BYTES - 1);
    for (int i = 1; i < BULK_RING_BYTES / FIX_QUEUED_UPLOAD_BYTES; i++)
        assert_ptr_equal(bulk_take(FIX_QUEUED_UPLOAD_BYTES),
                         oldest + i * FIX_QUEUED_UPLOAD_BYTES - 1);
    assert_null(bulk_take(2));

    bulk_give_back(FIX_QUEUED_UPLOAD_BYTES - 1);
    assert_ptr_equal(bulk_take(2), oldest + BULK_RING_BYTES - 1);
    assert_null(bulk_take(FIX_QUEUED_UPLOAD_BYTES - 1));
    assert_ptr_equal(bulk_take(FIX_QUEUED_UPLOAD_BYTES - 2), oldest + 1);
}

static bool can_be_staged_after(size_t staged_bytes)
{
    static struct gpu gpu;

    gpu.staging.bytes = staged_bytes;
    struct staged *copy = staging_copy(&gpu, "", 1);
    bool has_room = copy;

    free(copy);
    return has_room;
}

TEST(up_to_64_mib_of_uploads_are_staged)
{
    assert_true(can_be_staged_after(64 * MIB - 1));
    assert_false(can_be_staged_after(64 * MIB));
}

/* Of so many calls that take so long with the fix, and 10 µs without. The first has the start-up.
 */
static unsigned calls_fixed(int calls, int64_t fixed_ns, int64_t start_up_ns)
{
    struct turns turns = {.lock = PTHREAD_MUTEX_INITIALIZER};
    unsigned fixed = 0;

    for (int i = 0; i < calls; i++) {
        bool applies = turns_admit(&turns, gpus, "cuMemFree");
        now_ns += applies ? fixed_ns : 10 * US;
        now_ns += i == 0 ? start_up_ns : 0;
        fixed += applies;
    }
    return fixed;
}

TEST(a_free_or_an_upload_is_fixed_only_where_that_gains)
{
    assert_in_range(calls_fixed(100000, 9 * US, 0), 97000, 100000);
    assert_in_range(calls_fixed(100000, 11 * US, 0), 64, 2500);

    /* Frequent calls are compared sooner. */
    assert_int_equal(calls_fixed(1000, 250 * US - 1, 0), 4 * 64);
    assert_int_equal(calls_fixed(1000, 250 * US, 0), 1000);
    assert_int_equal(calls_fixed(1000, 100 * US, SECOND), 5 * 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_upload_keeps_a_wait_of_under_15_us),
        cmocka_unit_test(after_64_short_waits_one_upload_in_16_asks),
        cmocka_unit_test(a_block_below_1_mib_is_not_cached_after_a_wait_of_over_100_us),
        cmocka_unit_test(
            a_small_block_that_was_allocated_in_under_20_us_is_not_cached_after_a_wait),
        cmocka_unit_test(
            quickly_allocated_blocks_that_keep_finding_the_gpu_idle_are_left_to_the_driver),
        cmocka_unit_test(a_context_is_idle_within_500_us_and_1_ms_for_each_cached_gb),
        cmocka_unit_test(memory_that_has_run_out_is_waited_for_30_s),
        cmocka_unit_test(the_submit_thread_needs_a_second_core),
        cmocka_unit_test(the_queue_is_not_charged_with_what_a_call_takes_beyond_15_us),
        cmocka_unit_test(graphs_are_built_from_an_allowance_of_1024_to_4096_nodes),
        cmocka_unit_test_setup(a_graph_is_built_at_the_8th_recurrence_or_the_64th_beside_a_shorter,
                               fill_allowance),
        cmocka_unit_test_setup_teardown(a_graph_of_4_launches_costs_as_much_as_one_of_16,
                                        fill_allowance, fill_allowance),
        cmocka_unit_test(a_whole_run_is_a_graph_from_4_launches_on),
        cmocka_unit_test(a_second_graph_is_at_least_twice_as_long),
        cmocka_unit_test(up_to_64_mib_of_uploads_are_staged),
        cmocka_unit_test(a_loop_gets_one_graph_of_whole_rounds),
        cmocka_unit_test(only_nodes_that_have_changed_are_set),
        cmocka_unit_test(a_backlog_waits_for_more_only_while_the_stream_is_sure_to_be_busy),
        cmocka_unit_test(large_uploads_have_2_mib_of_room_and_never_share_it),
        cmocka_unit_test(a_free_or_an_upload_is_fixed_only_where_that_gains),
        cmocka_unit_test(after_64_short_waits_that_have_to_stay_one_free_in_16_is_looked_at),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
