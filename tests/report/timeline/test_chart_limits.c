/* The limits that only a large run or a large job reaches. */
#include "unit.h"

#include "diagnose/chart_replays.h"
#include "diagnose/clips.h"
#include "report/timeline/html.h"

TEST(a_small_chart_has_24_predicted_runs)
{
    assert_int_equal(max_predicted_runs(10), 24);
    assert_int_equal(max_predicted_runs(124999), 24);
}

TEST(predicted_runs_share_3_million_events)
{
    assert_int_equal(max_predicted_runs(125000), 23);
    assert_int_equal(max_predicted_runs(299999), 10);
}

TEST(a_huge_chart_has_3_predicted_runs)
{
    assert_int_equal(max_predicted_runs(749999), 4);
    assert_int_equal(max_predicted_runs(50000000), 3);
}

TEST(a_process_has_200000_events)
{
    assert_int_equal(clip_allowance(0), 200000);
    assert_int_equal(clip_allowance(3), 200000);
}

TEST(a_job_shares_600000_events)
{
    assert_int_equal(clip_allowance(4), 150000);
    assert_int_equal(clip_allowance(149), 4026);
}

TEST(each_rank_of_a_huge_job_has_4000_events)
{
    assert_int_equal(clip_allowance(151), 4000);
}

TEST(a_page_takes_8_megabytes_of_timelines)
{
    assert_true(page_has_room(6000000, 2000000));
    assert_false(page_has_room(6000000, 2000001));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_chart_has_24_predicted_runs),
        cmocka_unit_test(predicted_runs_share_3_million_events),
        cmocka_unit_test(a_huge_chart_has_3_predicted_runs),
        cmocka_unit_test(a_process_has_200000_events),
        cmocka_unit_test(a_job_shares_600000_events),
        cmocka_unit_test(each_rank_of_a_huge_job_has_4000_events),
        cmocka_unit_test(a_page_takes_8_megabytes_of_timelines),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
