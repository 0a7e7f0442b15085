/* The stand-in driver and CUPTI behave as other tests assume. */
#include <cupti.h>
#include <stdatomic.h>

#include "standin.h"
#include "unit.h"

static atomic_bool gate_open;
static CUpti_ActivityKernel9 last_kernel;
static uint32_t launch_correlation;

static void store_after_gate(const struct task *task)
{
    while (!gate_open)
        host_work(MS);
    *(int *)task->to = (int)task->value;
}

TEST(the_legacy_stream_follows_blocking_streams_only)
{
    CUstream blocking, apart;
    CUdeviceptr cell;
    int seen = -1;

    standin_start(0);
    CHECK(cuStreamCreate(&blocking, 0));
    CHECK(cuStreamCreate(&apart, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc(&cell, sizeof seen));
    struct task store = {.body = store_after_gate, .to = cell, .value = 5};

    CHECK(standin_launch(standin_kernel("store"), blocking, store));
    assert_int_equal(cuStreamQuery(NULL), CUDA_ERROR_NOT_READY);
    CHECK(cuMemcpyDtoHAsync(&seen, cell, sizeof seen, apart));
    assert_int_equal(seen, 0);
    gate_open = true;
    CHECK(cuMemcpyDtoH(&seen, cell, sizeof seen));
    assert_int_equal(seen, 5);
    CHECK(cuMemFree(cell));
    assert_int_equal(cuMemFree(cell), CUDA_ERROR_INVALID_VALUE);
}

TEST(quarantined_memory_is_given_to_nobody_else)
{
    const uint64_t value = 7;
    uint64_t *freed, *next;

    standin_start(0);
    setenv("STANDIN_QUARANTINE", "1", true);
    CHECK(cuMemAllocHost((void **)&freed, sizeof *freed));
    *freed = value;
    CHECK(cuMemFreeHost(freed));
    assert_int_equal(cuMemFreeHost(freed), CUDA_ERROR_INVALID_VALUE);

    CHECK(cuMemAllocHost((void **)&next, sizeof *next));
    assert_ptr_not_equal(next, freed);
    assert_int_equal(*freed, value);

    unsetenv("STANDIN_QUARANTINE");
    CHECK(cuMemFreeHost(next));
}

static void on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                    const void *data)
{
    (void)unused, (void)domain;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel)
        launch_correlation = ((const CUpti_CallbackData *)data)->correlationId;
}

static void give_buffer(uint8_t **buffer, size_t *bytes, size_t *most)
{
    static uint64_t words[512];
    *buffer = (uint8_t *)words;
    *bytes = sizeof words;
    *most = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t room,
                        size_t bytes)
{
    (void)context, (void)stream, (void)room;
    for (CUpti_Activity *r = NULL; cuptiActivityGetNextRecord(buffer, bytes, &r) == CUPTI_SUCCESS;)
        last_kernel = *(CUpti_ActivityKernel9 *)r;
}

TEST(a_kernel_record_names_its_launch_and_a_fault_is_sticky)
{
    CUpti_SubscriberHandle handle, second;

    standin_start(0);
    assert_int_equal(cuptiSubscribe(&handle, on_call, NULL), CUPTI_SUCCESS);
    assert_int_not_equal(cuptiSubscribe(&second, on_call, NULL), CUPTI_SUCCESS);
    cuptiEnableDomain(1, handle, CUPTI_CB_DOMAIN_DRIVER_API);
    cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    CUfunction work = standin_kernel("work");

    CHECK(standin_launch(work, NULL, (struct task){.ns = MS}));
    CHECK(cuCtxSynchronize());
    cuptiActivityFlushAll(0);
    assert_string_equal(last_kernel.name, "work");
    assert_int_equal(last_kernel.correlationId, launch_correlation);
    assert_true(last_kernel.end > last_kernel.start);

    CHECK(standin_launch(work, NULL, (struct task){.fault = CUDA_ERROR_ILLEGAL_ADDRESS}));
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_int_equal(cuStreamQuery(NULL), CUDA_ERROR_ILLEGAL_ADDRESS);
    cuptiActivityFlushAll(0);
    assert_int_equal(last_kernel.end, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_legacy_stream_follows_blocking_streams_only),
        cmocka_unit_test(quarantined_memory_is_given_to_nobody_else),
        cmocka_unit_test(a_kernel_record_names_its_launch_and_a_fault_is_sticky),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
