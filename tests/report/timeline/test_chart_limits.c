/* The limits that only a chart of millions of events reaches. */
#include "unit.h"

#include "diagnose/chart_replays.h"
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

/* Of two charts with two runs each. */
static uint32_t fitting(uint32_t first_events, uint32_t second_events)
{
    struct chart first = {.events.count = first_events, .runs.count = 2};
    struct chart second = {.events.count = second_events, .runs.count = 2};
    struct chart *charts[] = {&first, &second};

    return charts_that_fit(&(chart_list){.at = charts, .count = COUNT_OF(charts)});
}

TEST(a_page_takes_12_million_events)
{
    assert_int_equal(fitting(3000000, 3000000), 2);
    assert_int_equal(fitting(3000000, 3000001), 1);
}

TEST(a_page_takes_the_first_chart_whatever_its_size)
{
    assert_int_equal(fitting(50000000, 1), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_chart_has_24_predicted_runs),
        cmocka_unit_test(predicted_runs_share_3_million_events),
        cmocka_unit_test(a_huge_chart_has_3_predicted_runs),
        cmocka_unit_test(a_page_takes_12_million_events),
        cmocka_unit_test(a_page_takes_the_first_chart_whatever_its_size),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
