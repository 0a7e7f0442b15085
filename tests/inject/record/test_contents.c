/* How much of a program's time the reading of large uploads may take. The test plays the driver. */
#include "api/api.h"
#include "harness.h"
#include "inject/common/driver.h"
#include "inject/record/contents.h"
#include "inject/record/writer.h"
#include "unit.h"

#define MEMORY UINT64_C(0x7000000000)
#define START_UP_NS (100 * SECOND)

/* With no answer, every address is ordinary host memory. */
static unsigned describe_pointer(unsigned count, unsigned *which, void **answers,
                                 CUdeviceptr address)
{
    (void)count, (void)which, (void)answers, (void)address;
    return 0;
}

static int start_recorder(void **state)
{
    (void)state;
    driver.PointerGetAttributes = describe_pointer;
    contents_start();
    contents_note_visible_memory();
    return !start_log();
}

/* Makes so many uploads of new bytes, `apart_ns` from start to start, to places that are `stride`
 * apart. Reading one whole takes 1 ms. Returns how many were. */
static unsigned uploads_read(int uploads, int64_t apart_ns, uint64_t stride)
{
    static uint64_t batch[2048];

    for (int i = 0; i < uploads; i++) {
        struct call_record call = {
            .end_ns = clock_ns,
            .object = MEMORY + (uint64_t)i * stride,
            .source = (uintptr_t)batch,
            .bytes = sizeof batch,
        };
        batch[0]++;

        clock_step_ns = MS;
        contents_record(api_find("cuMemcpyHtoD"), &call);
        clock_step_ns = 0;
        clock_ns = call.end_ns + apart_ns;
    }

    writer_flush();
    return take_written(RECORD_MARK);
}

TEST(loading_data_may_spend_what_the_start_up_has_saved)
{
    clock_ns += START_UP_NS;
    assert_int_equal(uploads_read(100, 2 * MS, 1 << 20), 100);
}

/* That is 10 ms, and a hundredth of the loop's 200. */
TEST(a_loop_gets_no_more_for_a_long_start_up_or_a_long_rest)
{
    for (int round = 0; round < 2; round++) {
        clock_ns += START_UP_NS;
        assert_in_range(uploads_read(100, 2 * MS, 0), 12, 14);
    }
}

TEST(a_loop_that_spends_a_hundredth_of_its_time_is_read_throughout)
{
    clock_ns += START_UP_NS;
    assert_int_equal(uploads_read(100, 100 * MS, 0), 100);

    clock_ns += START_UP_NS;
    assert_in_range(uploads_read(100, 80 * MS, 0), 85, 95);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loading_data_may_spend_what_the_start_up_has_saved),
        cmocka_unit_test(a_loop_gets_no_more_for_a_long_start_up_or_a_long_rest),
        cmocka_unit_test(a_loop_that_spends_a_hundredth_of_its_time_is_read_throughout),
    };
    return cmocka_run_group_tests(tests, start_recorder, NULL);
}
