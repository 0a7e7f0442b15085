/* The table of calls agrees with itself, and names find their rows. */
#include <string.h>

#include "api/api.h"
#include "unit.h"

static bool is_pattern(const struct api *row)
{
    return strpbrk(row->name, "*?[") != NULL;
}

TEST(suffixes_do_not_change_the_row)
{
    assert_ptr_equal(api_find("cuMemcpyHtoD_v2_ptds"), api_find("cuMemcpyHtoD"));
    assert_ptr_equal(api_find("cudaLaunchKernel_v7000"), api_find("cudaLaunchKernel"));
    assert_int_equal(api_find("cudaFree_v3020")->kind, API_FREE);

    assert_true(api_is_per_thread("cuLaunchKernel_ptsz"));
    assert_false(api_is_per_thread("cuMemFree_v2"));
}

TEST(arguments_are_known_only_for_the_exact_symbol)
{
    assert_string_equal(api_find_symbol("cuMemcpyHtoD_v2_ptds")->name, "cuMemcpyHtoD_v2");
    assert_null(api_find_symbol("cuMemcpyHtoD"));
    assert_null(api_find_symbol("cuMemcpyHtoD_v3"));
    assert_null(api_find_symbol("cuInit"));
}

TEST(a_call_without_a_row_is_unknown)
{
    assert_ptr_equal(api_find("cuSomethingNew"), &api_unknown);
    assert_ptr_equal(api_find("memcpy"), &api_unknown);
    assert_ptr_equal(api_find(""), &api_unknown);
    assert_int_equal(api_find("cuMemcpyNewKindAsync")->safety, SAFETY_UNKNOWN);
}

/* Only an older version of a symbol may be hidden, and it must then say the same. */
TEST(no_row_is_hidden_by_an_earlier_one)
{
    for (const struct api *row = api_rows; row < api_rows + api_row_count; row++) {
        if (is_pattern(row))
            continue;

        const struct api *found = api_find(row->name);
        if (is_pattern(found) || found->kind != row->kind || found->safety != row->safety)
            fail_msg("%s is hidden by %s\n", row->name, found->name);
        if (row->args[0] != ARG_END)
            assert_ptr_equal(api_find_symbol(row->name), row);
    }
}

TEST(a_row_with_arguments_is_no_pattern)
{
    for (const struct api *row = api_rows; row < api_rows + api_row_count; row++)
        assert_false(is_pattern(row) && row->args[0] != ARG_END);
}

/* Else the recorder would put its work into the default stream. */
TEST(a_known_driver_call_that_takes_a_stream_says_where)
{
    for (const struct api *row = api_rows; row < api_rows + api_row_count; row++) {
        bool is_synchronous = (row->kind == API_COPY || row->kind == API_MEMSET) && !row->async;
        if (row->safety == SAFETY_UNKNOWN || !api_enqueues(row->kind) || is_synchronous)
            continue;

        if (api_arg_index(row, ARG_STREAM) == API_NO_ARG &&
            api_arg_index(row, ARG_LAUNCH_CONFIG) == API_NO_ARG)
            fail_msg("%s has no stream\n", row->name);
    }
}

TEST(no_call_that_waits_or_asks_is_harmless)
{
    for (const struct api *row = api_rows; row < api_rows + api_row_count; row++) {
        bool can_tell = api_is_explicit_wait(row->kind) || api_is_query(row->kind) ||
                        api_may_hold_lock(row->kind) || row->kind == API_EVENT_ELAPSED ||
                        row->kind == API_TEARDOWN || row->kind == API_SHARE;
        if (can_tell && row->safety == SAFETY_HARMLESS)
            fail_msg("%s passes freely\n", row->name);
    }
}

TEST(an_async_upload_waits_only_beyond_the_staging_buffer)
{
    const struct api *copy = api_find("cudaMemcpyAsync");
    struct api_use use = {.direction = COPY_H2D, .memory = MEMORY_PAGEABLE, .bytes = 4096};

    assert_int_equal(api_waits_for(copy, &use, 4096), WAIT_NOTHING);
    assert_int_equal(api_waits_for(copy, &use, 4095), WAIT_STREAM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(suffixes_do_not_change_the_row),
        cmocka_unit_test(arguments_are_known_only_for_the_exact_symbol),
        cmocka_unit_test(a_call_without_a_row_is_unknown),
        cmocka_unit_test(no_row_is_hidden_by_an_earlier_one),
        cmocka_unit_test(a_row_with_arguments_is_no_pattern),
        cmocka_unit_test(a_known_driver_call_that_takes_a_stream_says_where),
        cmocka_unit_test(no_call_that_waits_or_asks_is_harmless),
        cmocka_unit_test(an_async_upload_waits_only_beyond_the_staging_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
