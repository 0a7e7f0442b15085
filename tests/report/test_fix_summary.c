/* Why the summary of --fix says that a remedy did nothing. */
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "report/fix_summary.h"
#include "wire/environment.h"

static bool summary_says(const char *words, const char *name, struct queue_stats queue)
{
    char *remedy = (char *)name, *text = NULL;
    struct fixes fixes = {.remedies = {&remedy, 1, 1}, .queue = queue};
    size_t bytes = 0;
    struct screen screen = {.out = open_memstream(&text, &bytes), .width = SIZE_MAX};

    print_fixes(&screen, &fixes, true);
    fclose(screen.out);

    bool is_said = strstr(text, words);
    free(text);
    return is_said;
}

static bool is_said_to_gain_nothing(const char *name, struct queue_stats queue)
{
    return summary_says("gained too little", name, queue);
}

TEST(under_100_waits_are_too_few_to_judge)
{
    struct queue_stats queue = {.kept_waits = 99, .trials = 2};
    assert_false(is_said_to_gain_nothing(FIX_SYNC, queue));

    queue.kept_waits++;
    assert_true(is_said_to_gain_nothing(FIX_SYNC, queue));
}

TEST(a_queue_that_lost_its_first_comparison_was_tried)
{
    struct queue_stats queue = {.queued_launches = 4000, .direct_launches = 5000, .trials = 1};
    assert_false(is_said_to_gain_nothing(FIX_LAUNCH, queue));

    queue.audited_direct_ns = queue.audited_queued_ns = 1000;
    assert_true(is_said_to_gain_nothing(FIX_LAUNCH, queue));
}

TEST(a_tight_loop_is_named_if_it_put_most_trials_off)
{
    struct queue_stats queue = {.direct_launches = 5000, .trials = 2, .spared_trials = 2};
    assert_true(is_said_to_gain_nothing(FIX_LAUNCH, queue));

    queue.spared_trials++;
    assert_true(summary_says("reads a result back after every few calls", FIX_LAUNCH, queue));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(under_100_waits_are_too_few_to_judge),
        cmocka_unit_test(a_queue_that_lost_its_first_comparison_was_tried),
        cmocka_unit_test(a_tight_loop_is_named_if_it_put_most_trials_off),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
