/* How far each figure may be from the model's before it is said to depart. */
#include "unit.h"

#include "tools/probe/compare.h"

static bool departs_at(enum figure figure, int64_t value)
{
    static struct probe probe;

    probe.main_run.figures[figure] = value;
    return figure_departs(&probe, figure);
}

/* A figure may be `within` times the model's or that fraction of it, but not `beyond` times. */
static void assert_tolerance(enum figure figure, double within, double beyond)
{
    double model = (double)figure_in_model(figure);

    assert_false(departs_at(figure, (int64_t)(model * within)));
    assert_false(departs_at(figure, (int64_t)(model / within)));
    assert_true(departs_at(figure, (int64_t)(model * beyond)));
    assert_true(departs_at(figure, (int64_t)(model / beyond)));
}

TEST(counts_may_differ_by_a_tenth)
{
    assert_tolerance(FIGURE_QUEUE, 1.08, 1.12);
    assert_tolerance(FIGURE_KERNELS, 1.08, 1.12);
}

TEST(copies_may_differ_by_half)
{
    assert_tolerance(FIGURE_STAGING, 1.45, 1.55);
    assert_tolerance(FIGURE_UPLOAD, 1.45, 1.55);
    assert_tolerance(FIGURE_DOWNLOAD, 1.45, 1.55);
}

TEST(a_launch_may_differ_by_a_factor_of_two_and_a_half)
{
    assert_tolerance(FIGURE_LAUNCH, 2.4, 2.6);
}

TEST(a_yes_or_no_must_be_the_same)
{
    assert_false(departs_at(FIGURE_ASYNCHRONOUS, true));
    assert_true(departs_at(FIGURE_ASYNCHRONOUS, false));

    assert_false(departs_at(FIGURE_EXIT_WAITS, false));
    assert_true(departs_at(FIGURE_EXIT_WAITS, true));
}

TEST(what_either_side_lacks_never_departs)
{
    assert_false(departs_at(FIGURE_QUEUE, UNMEASURED));
    assert_false(departs_at(FIGURE_STARTUP, INT64_MAX));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_may_differ_by_a_tenth),
        cmocka_unit_test(copies_may_differ_by_half),
        cmocka_unit_test(a_launch_may_differ_by_a_factor_of_two_and_a_half),
        cmocka_unit_test(a_yes_or_no_must_be_the_same),
        cmocka_unit_test(what_either_side_lacks_never_departs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
