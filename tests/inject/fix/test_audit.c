/* A made-up program, whose calls take one time with the queue and another without it. */
#include "inject/fix/pacing.h"
#include "unit.h"

enum { LAUNCH_NS = 2500, DIRECT_NS = 10000 };

struct program {
    struct pacing pacing;
    int64_t queued_ns;       /* for a call */
    unsigned calls_per_wait; /* 0 if it never waits */
    int64_t now_ns;
    uint64_t calls, direct_calls;
};

static struct program program_of(int64_t queued_ns, unsigned calls_per_wait)
{
    return (struct program){
        .pacing = {.is_on = true}, .queued_ns = queued_ns, .calls_per_wait = calls_per_wait};
}

static void call(struct program *p)
{
    if (p->calls_per_wait && p->calls % p->calls_per_wait == 0)
        audit_note_wait(&p->pacing.audit);
    if (p->pacing.is_on && audit_note_call(&p->pacing.audit))
        pacing_end_turn(&p->pacing, p->now_ns);

    p->calls++;
    if (pacing_allows_queueing(&p->pacing)) {
        p->now_ns += p->queued_ns;
        return;
    }

    p->now_ns += DIRECT_NS;
    p->direct_calls++;
    pacing_note_direct(&p->pacing, CLASS_LAUNCH, LAUNCH_NS);
}

/* Returns the calls that it took. */
static uint64_t finish_turn(struct program *p)
{
    enum audit_turn turn = p->pacing.audit.turn;
    uint64_t before = p->calls;

    while (p->pacing.audit.turn == turn)
        call(p);
    return p->calls - before;
}

/* Returns its rounds. */
static unsigned finish_audit(struct program *p)
{
    unsigned rounds = 0;

    do {
        finish_turn(p);
        rounds += p->pacing.audit.turn == TURN_DIRECT;
    } while (p->pacing.audit.turn != TURN_NONE);
    return rounds;
}

TEST(the_verdict_follows_the_times)
{
    static const struct {
        int saved_percent;
        unsigned rounds;
        bool wins;
    } cases[] = {
        {17, 1, true}, {16, 2, true}, {6, 8, true}, {5, 8, false}, {4, 3, false}, {-500, 3, false},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct program p = program_of(DIRECT_NS * (100 - cases[i].saved_percent) / 100, 1);
        assert_int_equal(finish_audit(&p), cases[i].rounds);
        assert_int_equal(p.pacing.is_on, cases[i].wins);
    }
}

TEST(after_one_good_round_it_takes_more_to_lose)
{
    for (int lost_percent = 11; lost_percent <= 12; lost_percent++) {
        struct program p = program_of(DIRECT_NS * 95 / 100, 1);
        for (int turn = 0; turn < 3; turn++)
            finish_turn(&p);

        p.queued_ns = DIRECT_NS * (100 + lost_percent) / 100;
        assert_int_equal(finish_audit(&p), lost_percent == 11 ? 5 : 4);
        assert_false(p.pacing.is_on);
    }
}

TEST(each_win_in_a_row_doubles_the_rest_three_times)
{
    struct program p = program_of(DIRECT_NS / 2, 1);
    finish_audit(&p);

    for (int wins = 1; wins <= 5; wins++) {
        int doublings = wins < 4 ? wins - 1 : 3;
        assert_int_equal(finish_turn(&p), 32 * 2 * 256 << doublings);
        finish_turn(&p);
        finish_turn(&p);
    }
}

TEST(a_round_scores_20_percent_at_most)
{
    for (int lost_percent = 20; lost_percent <= 30; lost_percent += 10) {
        struct program p = program_of(DIRECT_NS * (100 + lost_percent) / 100 + 10, 1);

        while (!p.pacing.audit.rounds)
            call(&p);
        assert_int_equal(p.pacing.audit.score, -20);
    }
}

TEST(a_stray_round_is_not_reported)
{
    for (int excess_ns = -1; excess_ns <= 0; excess_ns++) {
        struct program p = program_of(4 * DIRECT_NS + excess_ns, 1);
        finish_audit(&p);
        assert_int_equal(p.pacing.audit.direct_ns == 0, excess_ns == 0);
    }
}

TEST(a_program_that_outruns_the_driver_gets_no_direct_turn)
{
    for (int excess_ns = -1; excess_ns <= 0; excess_ns++) {
        struct program p = program_of(LAUNCH_NS + excess_ns, 1);
        assert_int_equal(finish_audit(&p), excess_ns == 0);
        assert_true(p.pacing.is_on);
    }
}

TEST(a_turn_ends_at_a_wait_or_else_in_overtime)
{
    struct program often = program_of(DIRECT_NS, 1);
    assert_int_equal(finish_turn(&often), 2048);
    assert_int_equal(finish_turn(&often), 256);

    struct program seldom = program_of(DIRECT_NS, 1000);
    finish_turn(&seldom);
    assert_int_equal(finish_turn(&seldom), 1000);

    struct program never = program_of(DIRECT_NS, 0);
    finish_turn(&never);
    assert_int_equal(finish_turn(&never), 256 + 1024);
}

/* The account sees none of this loss, since nothing is charged to it. */
TEST(a_long_run_is_almost_as_fast_as_the_better_way)
{
    for (int64_t queued_ns = DIRECT_NS / 2; queued_ns <= 2 * DIRECT_NS; queued_ns += 500) {
        struct program p = program_of(queued_ns, 100);
        while (p.calls < 500000)
            call(&p);

        int64_t best_ns = (queued_ns < DIRECT_NS ? queued_ns : DIRECT_NS) * (int64_t)p.calls;
        bool is_within_handicap = queued_ns == DIRECT_NS * 95 / 100;
        assert_in_range(p.now_ns, best_ns, best_ns * (is_within_handicap ? 106 : 103) / 100);
    }
}

TEST(a_queue_that_has_lost_is_tried_again)
{
    struct program p = program_of(2 * DIRECT_NS, 1);
    uint64_t audit_calls = 2 * 256 * finish_audit(&p);

    uint64_t before = p.calls;
    while (!p.pacing.is_on)
        call(&p);
    assert_int_equal(p.calls - before + 1, 32 * audit_calls);

    p.queued_ns = DIRECT_NS / 2;
    finish_audit(&p);
    assert_true(p.pacing.is_on);
}

TEST(a_pause_is_no_part_of_a_turn)
{
    struct program p = program_of(DIRECT_NS / 2, 1);
    finish_turn(&p);

    pacing_charge(&p.pacing, 1);
    assert_false(p.pacing.is_on);
    p.now_ns += INT32_MAX;

    assert_int_equal(finish_audit(&p), 1);
    assert_true(p.pacing.is_on);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_verdict_follows_the_times),
        cmocka_unit_test(after_one_good_round_it_takes_more_to_lose),
        cmocka_unit_test(each_win_in_a_row_doubles_the_rest_three_times),
        cmocka_unit_test(a_round_scores_20_percent_at_most),
        cmocka_unit_test(a_stray_round_is_not_reported),
        cmocka_unit_test(a_program_that_outruns_the_driver_gets_no_direct_turn),
        cmocka_unit_test(a_turn_ends_at_a_wait_or_else_in_overtime),
        cmocka_unit_test(a_long_run_is_almost_as_fast_as_the_better_way),
        cmocka_unit_test(a_queue_that_has_lost_is_tried_again),
        cmocka_unit_test(a_pause_is_no_part_of_a_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
