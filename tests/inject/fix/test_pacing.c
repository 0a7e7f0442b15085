/* When the queue is on, and when it stands aside. */
#include "inject/fix/pacing.h"
#include "unit.h"

enum { LAUNCH_NS = 2500 };
/* What a queued launch earns, and what a trial starts with. */
enum { EARNED_NS = LAUNCH_NS - 150, CREDIT_NS = 60000 };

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

    for (int trial = 0; trial <= 9; trial++) {
        assert_int_equal(wait_for_trial(&p), trial == 0 ? 256 : 32 << trial);
        lose_until_aside(&p);
    }
    assert_int_equal(wait_for_trial(&p), 32 << 9);
}

TEST(the_thread_is_woken_16_calls_before_a_trial)
{
    struct pacing p = {0};

    for (int call = 1; !pacing_note_direct(&p, CLASS_LAUNCH, LAUNCH_NS); call++)
        assert_int_equal(pacing_nears_trial(&p), call == 256 - 16);
    assert_false(pacing_nears_trial(&p));
}

TEST(runs_that_just_pay_keep_the_queue_on_and_others_do_not)
{
    const int64_t gain_ns = 10 * EARNED_NS - 8000;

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
    assert_int_equal(p.balance_ns, CREDIT_NS);
    pacing_end_run(&p, 0, true);
    assert_int_equal(p.balance_ns, CREDIT_NS - 1500);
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
        pacing_charge(&p, 2000000 + excess_ns);
        assert_int_equal(p.is_on, excess_ns == 0);
    }
}

TEST(a_wait_that_is_finished_at_once_earns_nothing)
{
    struct pacing p = {0};
    wait_for_trial(&p);

    pacing_note_deferred_wait(&p);
    assert_int_equal(p.balance_ns, CREDIT_NS + 5000);
    pacing_note_finished_wait(&p);
    assert_int_equal(p.balance_ns, CREDIT_NS);
}

TEST(a_call_earns_what_its_class_has_taken_unless_that_was_a_wait)
{
    for (int excess_ns = 0; excess_ns <= 1; excess_ns++) {
        struct pacing p = {0};
        while (!pacing_note_direct(&p, CLASS_EVENT, 15000 + excess_ns))
            continue;

        pacing_note_queued(&p, CLASS_EVENT);
        int64_t earned_ns = p.balance_ns - CREDIT_NS + 150;
        if (excess_ns)
            assert_int_equal(earned_ns, 0);
        else
            assert_in_range(earned_ns, 15000 * 3 / 4, 15000);

        pacing_note_queued(&p, CLASS_LAUNCH);
        assert_int_equal(p.balance_ns, CREDIT_NS + earned_ns + EARNED_NS - 150);
    }
}

TEST(launches_must_save_a_share_of_the_time_between_them)
{
    for (int excess_ns = 0; excess_ns <= 2000; excess_ns += 2000) {
        struct pacing p = {0};
        int64_t now_ns = 1;
        wait_for_trial(&p);

        for (int i = 0; i < 10000 && p.is_on; i++) {
            now_ns += 25 * EARNED_NS + excess_ns;
            pacing_note_queued(&p, CLASS_LAUNCH);
            if (pacing_owes_rent(&p))
                pacing_pay_rent(&p, now_ns);
        }
        assert_int_equal(p.is_on, excess_ns == 0);
    }
}

TEST(a_queued_upload_earns_a_nanosecond_for_10_bytes)
{
    struct pacing p = {0};

    pacing_note_bytes(&p, 1000);
    assert_int_equal(p.balance_ns, 100);
}

TEST(work_that_cannot_be_queued_costs_twice_as_much_as_adding_it)
{
    struct pacing p = {0};
    wait_for_trial(&p);

    pacing_note_direct(&p, CLASS_LAUNCH, LAUNCH_NS);
    assert_int_equal(p.balance_ns, CREDIT_NS - 300);
}

TEST(a_timed_call_moves_the_mean_by_a_sixteenth)
{
    struct pacing p = {0};

    pacing_note_direct(&p, CLASS_LAUNCH, LAUNCH_NS + 1600);
    assert_int_equal(p.call_ns[CLASS_LAUNCH], LAUNCH_NS + 100);
}

TEST(learning_begins_1024_calls_before_a_trial)
{
    struct pacing p = {.verdict_calls = 1025};

    assert_false(pacing_is_learning(&p));
    pacing_note_direct(&p, CLASS_LAUNCH, 0);
    assert_true(pacing_is_learning(&p));
}

TEST(rent_is_due_every_64_commands_and_is_400_us_at_most)
{
    struct pacing p = {.billed_at_ns = 1};

    for (int i = 0; i < 64; i++) {
        assert_false(pacing_owes_rent(&p));
        pacing_note_queued(&p, CLASS_LAUNCH);
    }
    assert_true(pacing_owes_rent(&p));

    pacing_pay_rent(&p, INT32_MAX);
    assert_int_equal(p.balance_ns, 64 * EARNED_NS - 400000);
}

/* Rounds of launches, of which each ends in a read-back. Returns the calls before a trial, or 0. */
static unsigned loop_until_trial(struct pacing *p, int launches, int64_t round_ns, int read_backs)
{
    static int64_t now_ns = 1;
    unsigned calls = 0;

    for (int round = 0; round < 10000; round++) {
        for (int i = 0; i < launches; i++) {
            now_ns += round_ns / launches;
            calls++;
            pacing_spare_tight_loop(p, now_ns);
            if (pacing_note_direct(p, CLASS_LAUNCH, LAUNCH_NS))
                return calls;
        }
        pacing_count_read_backs(p, read_backs);
    }
    return 0;
}

TEST(a_loop_of_under_5_launches_in_under_30_us_gets_no_trial)
{
    assert_int_equal(loop_until_trial(&(struct pacing){0}, 4, 29000, 1), 0);

    assert_int_equal(loop_until_trial(&(struct pacing){0}, 5, 29000, 1), 256);
    assert_int_equal(loop_until_trial(&(struct pacing){0}, 4, 31000, 1), 256);
    assert_int_equal(loop_until_trial(&(struct pacing){0}, 4, 29000, 0), 256);
}

TEST(a_look_judges_128_calls)
{
    struct pacing p = {0};
    unsigned calls = 0;

    for (; !pacing_spare_tight_loop(&p, 1); calls++) {
        pacing_note_direct(&p, CLASS_LAUNCH, LAUNCH_NS);
        pacing_count_read_backs(&p, 1);
    }
    assert_int_equal(calls, 128);
    assert_false(pacing_is_learning(&p));
}

TEST(a_trial_comes_soon_after_a_tight_loop_has_ended)
{
    struct pacing p = {0};

    loop_until_trial(&p, 1, 13000, 1);
    assert_in_range(loop_until_trial(&p, 100, 400000, 1), 2048 - 128, 2048 + 128);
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
        cmocka_unit_test(a_queued_upload_earns_a_nanosecond_for_10_bytes),
        cmocka_unit_test(work_that_cannot_be_queued_costs_twice_as_much_as_adding_it),
        cmocka_unit_test(a_timed_call_moves_the_mean_by_a_sixteenth),
        cmocka_unit_test(learning_begins_1024_calls_before_a_trial),
        cmocka_unit_test(rent_is_due_every_64_commands_and_is_400_us_at_most),
        cmocka_unit_test(a_loop_of_under_5_launches_in_under_30_us_gets_no_trial),
        cmocka_unit_test(a_look_judges_128_calls),
        cmocka_unit_test(a_trial_comes_soon_after_a_tight_loop_has_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
