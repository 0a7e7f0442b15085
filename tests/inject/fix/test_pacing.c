/* When the queue is on, and when it stands aside. */
#include "inject/fix/pacing.h"
#include "unit.h"

enum { LAUNCH_NS = 2500 };

/* Returns how many calls went straight to the driver before the next trial. */
static unsigned wait_for_trial(struct pacing *p)
{
    unsigned calls = 1;
    while (!pacing_note_direct(p, CLASS_LAUNCH, LAUNCH_NS))
        calls++;
    return calls;
}

static void run(struct pacing *p, int launches, int64_t waited_ns)
{
    for (int i = 0; i < launches; i++)
        pacing_note_queued(p, CLASS_LAUNCH);
    pacing_end_run(p, waited_ns, false);
}

static void lose_until_aside(struct pacing *p)
{
    while (p->is_on)
        run(p, 1, LAUNCH_NS);
}

TEST(a_wait_after_every_launch_doubles_the_pause_up_to_a_limit)
{
    struct pacing p = {0};

    for (int trial = 0; trial <= MAX_DOUBLINGS; trial++) {
        assert_int_equal(wait_for_trial(&p), FIRST_PAUSE_CALLS << trial);
        lose_until_aside(&p);
    }
    assert_int_equal(wait_for_trial(&p), FIRST_PAUSE_CALLS << MAX_DOUBLINGS);
}

TEST(the_thread_is_woken_16_calls_before_a_trial)
{
    struct pacing p = {0};

    for (int call = 1; !pacing_note_direct(&p, CLASS_LAUNCH, LAUNCH_NS); call++)
        assert_int_equal(pacing_nears_trial(&p), call == FIRST_PAUSE_CALLS - 16);
    assert_false(pacing_nears_trial(&p));
}

TEST(runs_that_just_pay_keep_the_queue_on_and_others_do_not)
{
    const int64_t gain_ns = 10 * (LAUNCH_NS - ADDING_NS) - HAND_OVER_NS;

    for (int excess_ns = 0; excess_ns <= 100; excess_ns += 100) {
        struct pacing p = {0};
        wait_for_trial(&p);
        for (int i = 0; i < 1000 && p.is_on; i++)
            run(&p, 10, gain_ns + excess_ns);
        assert_int_equal(p.is_on, excess_ns == 0);
    }
}

TEST(a_relayed_call_costs_less_than_a_hand_over_but_even_after_no_run)
{
    struct pacing p = {0};
    wait_for_trial(&p);

    pacing_end_run(&p, 0, false);
    assert_int_equal(p.balance_ns, TRIAL_CREDIT_NS);
    pacing_end_run(&p, 0, true);
    assert_int_equal(p.balance_ns, TRIAL_CREDIT_NS - RELAY_NS);
}

TEST(first_launches_fail_no_trial)
{
    struct pacing p = {0};
    wait_for_trial(&p);

    for (int i = 0; i < 1000; i++) {
        run(&p, 1, LAUNCH_NS);
        pacing_note_new_launch(&p);
    }
    assert_true(p.is_on);
}

TEST(earlier_savings_cover_a_loss_only_up_to_the_cap)
{
    for (int excess_ns = 0; excess_ns <= 1; excess_ns++) {
        struct pacing p = {0};
        wait_for_trial(&p);
        run(&p, 100000, 0);
        pacing_charge(&p, MAX_BALANCE_NS + excess_ns);
        assert_int_equal(p.is_on, excess_ns == 0);
    }
}

TEST(a_wait_that_is_finished_at_once_earns_nothing)
{
    struct pacing p = {0};
    wait_for_trial(&p);

    pacing_note_deferred_wait(&p);
    pacing_note_finished_wait(&p);
    assert_int_equal(p.balance_ns, TRIAL_CREDIT_NS);
}

TEST(a_call_earns_what_its_class_has_taken_unless_that_was_a_wait)
{
    for (int excess_ns = 0; excess_ns <= 1; excess_ns++) {
        struct pacing p = {0};
        while (!pacing_note_direct(&p, CLASS_EVENT, SLOWEST_CALL_NS + excess_ns))
            continue;

        pacing_note_queued(&p, CLASS_EVENT);
        int64_t earned_ns = p.balance_ns - TRIAL_CREDIT_NS + ADDING_NS;
        if (excess_ns)
            assert_int_equal(earned_ns, 0);
        else
            assert_in_range(earned_ns, SLOWEST_CALL_NS * 3 / 4, SLOWEST_CALL_NS);

        pacing_note_queued(&p, CLASS_LAUNCH);
        assert_int_equal(p.balance_ns, TRIAL_CREDIT_NS + earned_ns + LAUNCH_NS - 2 * ADDING_NS);
    }
}

TEST(launches_must_save_a_share_of_the_time_between_them)
{
    for (int excess_ns = 0; excess_ns <= 2000; excess_ns += 2000) {
        struct pacing p = {0};
        int64_t now_ns = 1;
        wait_for_trial(&p);

        for (int i = 0; i < 10000 && p.is_on; i++) {
            now_ns += RENT_SHARE * (LAUNCH_NS - ADDING_NS) + excess_ns;
            pacing_note_queued(&p, CLASS_LAUNCH);
            if (pacing_owes_rent(&p))
                pacing_pay_rent(&p, now_ns);
        }
        assert_int_equal(p.is_on, excess_ns == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_after_every_launch_doubles_the_pause_up_to_a_limit),
        cmocka_unit_test(the_thread_is_woken_16_calls_before_a_trial),
        cmocka_unit_test(runs_that_just_pay_keep_the_queue_on_and_others_do_not),
        cmocka_unit_test(a_relayed_call_costs_less_than_a_hand_over_but_even_after_no_run),
        cmocka_unit_test(first_launches_fail_no_trial),
        cmocka_unit_test(earlier_savings_cover_a_loss_only_up_to_the_cap),
        cmocka_unit_test(a_wait_that_is_finished_at_once_earns_nothing),
        cmocka_unit_test(a_call_earns_what_its_class_has_taken_unless_that_was_a_wait),
        cmocka_unit_test(launches_must_save_a_share_of_the_time_between_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
