/* What the recorder remembers of earlier launches never outlasts its truth. The test plays the
 * driver. */
#include "api/api.h"
#include "harness.h"
#include "inject/common/parameters.h"
#include "inject/record/address_log.h"
#include "inject/record/ids.h"
#include "inject/record/now.h"
#include "inject/record/sinks.h"
#include "inject/record/writer.h"
#include "unit.h"

#define MEMORY UINT64_C(0x7000000000)

static size_t parameter_count; /* of every kernel */

static unsigned describe_parameter(CUfunction function, size_t index, size_t *offset, size_t *bytes)
{
    (void)function;
    *offset = index * sizeof(uint64_t);
    *bytes = sizeof(uint64_t);
    return index < parameter_count ? 0 : RESULT_INVALID_VALUE;
}

static int start_recorder(void **state)
{
    (void)state;
    driver.FuncGetParamInfo = describe_parameter;
    addresses_note_range(MEMORY, 4096);
    return !start_log();
}

static uint32_t addresses_of(uintptr_t kernel, layout_memo *memo)
{
    uint64_t address = MEMORY;
    void *parameters[] = {&address, &address, &address};
    struct address_set set;

    addresses_clear(&set);
    assert_true(parameters_collect_with_memo(&set, (CUfunction)kernel, parameters, NULL, memo));
    return set.count;
}

TEST(a_layout_serves_one_kernel_until_code_is_unloaded)
{
    layout_memo memo = NULL;

    parameter_count = 1;
    assert_int_equal(addresses_of(0x1000, &memo), 1);

    parameter_count = 2;
    assert_int_equal(addresses_of(0x2000, &memo), 2);
    assert_int_equal(addresses_of(0x1000, &memo), 1);

    parameters_forget();
    assert_int_equal(addresses_of(0x1000, &memo), 2);
}

TEST(a_kernel_that_outlives_an_unload_keeps_its_layout)
{
    layout_memo before = NULL, after = NULL;

    addresses_of(0x3000, &before);
    parameters_forget();
    addresses_of(0x3000, &after);
    assert_ptr_equal(before, after);
}

/* The table has 32,768 slots. */
TEST(unloaded_kernels_make_room_for_new_ones)
{
    layout_memo memo = NULL;

    parameter_count = 1;
    parameters_forget();
    for (uintptr_t kernel = 1; kernel <= 40000; kernel++) {
        assert_int_equal(addresses_of(kernel << 8, &memo), 1);
        if (kernel % 100 == 0)
            parameters_forget();
    }
}

TEST(a_memo_gives_the_ids_of_the_table)
{
    const uint64_t keys[] = {0x1234567890abcdef, 0x1234567890abcdef, 0xfedcba0987654321};
    id_memo memo = 0;
    bool is_new;

    for (size_t i = 0; i < 2 * COUNT_OF(keys); i++) {
        uint64_t key = keys[i % COUNT_OF(keys)];
        uint32_t id = id_with_memo(key, &memo, &is_new);

        assert_int_equal(is_new, i == 0 || i == 2);
        assert_int_equal(id, id_for(key, &is_new));
    }

    ids_forget();
    id_with_memo(keys[2], &memo, &is_new);
    assert_true(is_new);
}

TEST(a_memo_does_not_hide_a_definition_that_was_dropped)
{
    id_memo memo = 0;
    bool needs_definition;

    id_note_definition(id_with_memo(UINT64_MAX, &memo, &needs_definition), false);
    id_with_memo(UINT64_MAX, &memo, &needs_definition);
    assert_true(needs_definition);
}

static unsigned sets_written_of_a_loop(void)
{
    for (int i = 0; i < 10; i++) {
        struct address_set set;

        addresses_clear(&set);
        addresses_add(&set, MEMORY + i % 2);
        addresses_record(&set);
    }

    writer_flush();
    return take_written(RECORD_ADDRESSES);
}

TEST(a_set_of_addresses_is_written_once_and_again_for_a_new_file)
{
    assert_int_equal(sets_written_of_a_loop(), 2);
    assert_int_equal(sets_written_of_a_loop(), 0);

    sink_close(0, NULL);
    assert_int_not_equal(sink_open("", now_ns(), 0), NO_SINK);
    assert_int_equal(sets_written_of_a_loop(), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_layout_serves_one_kernel_until_code_is_unloaded),
        cmocka_unit_test(a_kernel_that_outlives_an_unload_keeps_its_layout),
        cmocka_unit_test(unloaded_kernels_make_room_for_new_ones),
        cmocka_unit_test(a_memo_gives_the_ids_of_the_table),
        cmocka_unit_test(a_memo_does_not_hide_a_definition_that_was_dropped),
        cmocka_unit_test(a_set_of_addresses_is_written_once_and_again_for_a_new_file),
    };
    return cmocka_run_group_tests(tests, start_recorder, NULL);
}
