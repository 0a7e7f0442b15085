/* While the queue is dormant, calls that change memory pass without telling it. */
#include "unit.h"

#include <string.h>

#include "inject/common/driver.h"
#include "inject/fix/other_calls.h"
#include "inject/fix/settle.h"
#include "inject/fix/stream_work.h"
#include "inject/fix/transfers.h"

static char host[8];
static bool is_registered;

static unsigned succeed(void)
{
    return CUDA_SUCCESS;
}

static unsigned get_buffer_id(unsigned long long *id)
{
    *id = is_registered;
    return CUDA_SUCCESS;
}

static void *find_function(void *library, const char *symbol)
{
    (void)library;
    return strcmp(symbol, "cuPointerGetAttribute") == 0 ? (void *)get_buffer_id : (void *)succeed;
}

static CUresult accept_call(struct call *call)
{
    (void)call;
    return CUDA_SUCCESS;
}

static CUresult register_host(struct call *call)
{
    is_registered = true;
    return accept_call(call);
}

/* As if other threads had ended the pause meanwhile, and queued an upload of that memory. */
static CUresult register_host_late(struct call *call)
{
    gate.dormant_calls = 0;
    assert_true(is_ordinary_memory((uintptr_t)host));
    return register_host(call);
}

/* The queue has learned that `host` is ordinary memory, and then begins a long pause. */
static void learn_and_go_dormant(void)
{
    struct call launch = {.name = "cuLaunchKernel", .api = api_find("cuLaunchKernel")};

    is_registered = false;
    assert_true(is_ordinary_memory((uintptr_t)host));

    gate.pacing = (struct pacing){.verdict_calls = 4096};
    on_work(&launch, &(struct role){.kind = ROLE_LAUNCH}, accept_call);
    assert_true(gate_is_dormant());
}

static void make_other_call(handler *handle)
{
    struct call call = {.name = "cuMemHostRegister", .api = api_find("cuMemHostRegister")};

    on_other(&call, &(struct role){.kind = ROLE_OTHER}, handle);
}

TEST(memory_that_is_pinned_during_a_pause_is_no_longer_taken_as_ordinary)
{
    learn_and_go_dormant();
    make_other_call(register_host);
    assert_false(is_ordinary_memory((uintptr_t)host));
}

TEST(nor_is_it_if_the_call_outlasts_the_pause)
{
    learn_and_go_dormant();
    make_other_call(register_host_late);
    assert_false(is_ordinary_memory((uintptr_t)host));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_that_is_pinned_during_a_pause_is_no_longer_taken_as_ordinary),
        cmocka_unit_test(nor_is_it_if_the_call_outlasts_the_pause),
    };

    driver_bind(host, find_function);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
