"""Finding the loop, setting warm-up apart, and explaining slow steps."""

import pytest
from idle_loops import LINEAR, PACKAGES
from made_up import MS, SECOND, US, Frame, MiB, Program, either_side


def step(p, ns=2 * MS):
    p.launch("forward", ns, at=10)
    p.download(4, at=11)


def loop(lengths_ns, start_up_ns=0):
    p = Program()
    p.compute(start_up_ns)
    for ns in lengths_ns:
        step(p, ns)
    return p


def steps_of(report, p):
    return report(p.save())["steps"]


def test_the_steps_of_a_plain_loop(report):
    steps = steps_of(report, loop([10 * MS] * 18 + [15 * MS] * 2, start_up_ns=SECOND))

    assert (steps["count"], steps["warm_up"], steps["outliers"]) == (20, 0, [])
    assert (steps["median_ns"] // MS, steps["p95_ns"] // MS) == (10, 15)
    assert steps["start_up_ns"] == SECOND
    assert steps["site"]["line"] == 10


@either_side("rounds", 2, 3)
def test_a_loop_has_three_rounds(report, rounds, above):
    assert (steps_of(report, loop([2 * MS] * rounds)) is not None) == above


@either_side("rounds", 99, 100)
@pytest.mark.parametrize("place", [{"via": LINEAR}, {"at": []}], ids=["framework", "no_line"])
def test_a_loop_that_may_be_a_models_layers_has_100_rounds(report, place, rounds, above):
    p = Program("model.py")
    for _ in range(rounds):
        p.launch("layer", MS, **place)
    p.sync()
    assert (steps_of(report, p) is not None) == above


def time_loop(p, rounds, streams=(None,)):
    """2 ms a round."""
    for number in range(rounds):
        stream = streams[number % len(streams)]
        p.launch("forces", 1500 * US, stream, at=10)
        p.launch("move", 500 * US, stream, at=11)


@either_side("rounds", 9, 10)
def test_a_time_loop_that_only_launches_has_10_rounds(report, rounds, above):
    p = Program()
    p.upload(MiB)
    time_loop(p, rounds)
    p.download(MiB)

    steps = steps_of(report, p)
    assert (steps and (steps["count"], steps["median_ns"])) == ((10, 2 * MS) if above else None)


@either_side("rounds", 44, 46)
@pytest.mark.parametrize("rest_is_first", [False, True])
def test_a_short_time_loop_fills_nine_tenths_of_the_time(report, rest_is_first, rounds, above):
    p = Program()
    p.upload(4096, ns=10 * MS if rest_is_first else US)
    time_loop(p, rounds)
    p.download(4096, ns=US if rest_is_first else 10 * MS)
    assert (steps_of(report, p) is not None) == above


def test_a_short_time_loop_does_not_hide_the_loading_before_it(report):
    p = Program()
    for _ in range(20):
        p.upload(256 * MiB, ns=25 * MS, at=1)
        p.compute(25 * MS, at=2)
    time_loop(p, 30)
    p.download(4)

    assert report(p.save())["budget"]["span_ns"] > SECOND


def test_a_short_loop_over_streams_is_no_time_loop(report):
    p = Program()
    time_loop(p, 61, [p.stream(), p.stream()])
    p.sync()
    assert steps_of(report, p) is None


def test_steps_are_timed_by_the_gpu_where_the_host_runs_ahead(report):
    p = Program()
    for _ in range(200):
        p.launch("step", MS)
    p.sync()
    assert steps_of(report, p)["median_ns"] == MS


@either_side("first_ns", 190 * MS, 210 * MS)
def test_a_loop_that_queues_for_longer_than_it_runs_is_not_the_main_one(report, first_ns, above):
    p = Program()
    p.launch("first", first_ns, at=1)
    for _ in range(200):
        p.launch("step", MS, at=2)
    p.sync()
    assert (steps_of(report, p) is None) == above


def load_weights(p):
    for _ in range(300):
        p.upload(64 * MiB, at=3)


@pytest.mark.parametrize("rounds", [1, 5])
def test_uploading_the_weights_is_no_loop_of_steps(report, rounds):
    p = Program()
    p.launch("seed", US, at=2)
    load_weights(p)
    for _ in range(rounds):
        step(p)

    steps = steps_of(report, p)
    assert (steps and (steps["count"], steps["site"]["line"])) == (None if rounds == 1 else (5, 10))


def test_uploads_that_no_kernel_follows_are_the_steps(report):
    p = Program()
    load_weights(p)
    assert steps_of(report, p)["count"] == 300


def test_copies_both_ways_are_the_steps_though_a_kernel_follows(report):
    p = Program()
    for _ in range(30):
        p.upload(MiB, at=3)
        p.download(MiB, at=4)
    step(p, 10 * US)
    assert steps_of(report, p)["count"] == 30


def test_two_uploads_from_one_line_mark_steps_though_a_kernel_comes_as_often(report):
    p = Program()
    for _ in range(30):
        for _ in range(2):
            p.upload(4096, at=3)
        for _half in range(2):
            for _layer in range(8):
                p.launch("layer", 100 * US, at=4)
            p.launch("pool", 100 * US, at=5)
        p.launch("update", 100 * US, at=6)
    assert steps_of(report, p)["count"] == 30


@pytest.mark.parametrize("is_one_kernel", [False, True])
def test_a_few_waits_are_steps_only_if_a_kernel_repeats_between_them(report, is_one_kernel):
    p = Program()
    for n in range(5):
        p.launch("step" if is_one_kernel else f"phase_{n}", MS, at=2)
        p.sync(at=3)
    assert (steps_of(report, p) is not None) == is_one_kernel


def test_of_nested_loops_the_step_is_the_batch(report):
    p = Program()
    for _epoch in range(4):
        for _batch in range(25):
            p.upload(4096)
            for _layer in range(12):
                p.launch("layer", 100 * US)
            p.launch("update", 100 * US)
        p.download(4)
    assert steps_of(report, p)["count"] == 100


def busy_phase(p, ns, line):
    """No loop, and most of the program's calls and kernels."""
    for number in range(200):
        p.launch(f"kernel{line}_{number}", ns // 200, at=line)
    p.sync(at=line)


def test_a_loop_that_is_called_from_several_places_is_one(report):
    p = Program()
    for caller in (50, 51, 52):
        for _ in range(20):
            p.launch("forward", MS, at=[p.line(10), p.line(caller)])
            p.download(4, at=[p.line(11), p.line(caller)])

    assert steps_of(report, p)["count"] == 60


@either_side("round_ns", 1100 * US, 1400 * US)
def test_a_loop_that_larger_phases_interrupt_needs_a_quarter_to_itself(report, round_ns, above):
    p = Program()
    for phase in range(3):
        for _ in range(10):
            step(p, round_ns)
        if phase < 2:
            busy_phase(p, 51 * MS, 20 + phase)

    assert (steps_of(report, p) or {}).get("count") == (30 if above else None)


@pytest.mark.parametrize("first_call_works", [False, True])
def test_the_time_that_a_loop_must_reach_over_begins_with_the_first_work(report, first_call_works):
    p = Program()
    if first_call_works:
        p.launch("probe", US, at=1)
    p.sync(at=2)
    p.compute(10 * SECOND)
    for phase in range(3):
        for _ in range(10):
            step(p)
        if phase < 2:
            busy_phase(p, 51 * MS, 20 + phase)

    assert (steps_of(report, p) or {}).get("count") == (None if first_call_works else 30)


def test_a_loop_beside_larger_phases_is_not_the_programs(report):
    p = loop([MS] * 30)
    busy_phase(p, 50 * MS, 20)

    assert steps_of(report, p) is None


DO_BENCH = [Frame("do_bench", f"{PACKAGES}/triton/testing.py", 150)]
AUTOTUNER = [Frame("_bench", f"{PACKAGES}/triton/runtime/autotuner.py", 160)]


def benchmark(p, via=DO_BENCH, autograd=None):
    """200 rounds in 100 ms. With `autograd`, that thread runs a backward() of the user's."""
    for _ in range(200):
        p.launch("clear", 100 * US, at=5, via=via)
        if autograd:
            autograd.join(p)
            autograd.launch("backward", 400 * US, at=30)
            p.join(autograd)
        else:
            p.launch("timed", 400 * US, at=[p.line(30), *via, p.line(5)])
    p.sync(at=5, via=via)


def slow_input(p, rounds, round_ns):
    for _ in range(rounds):
        step(p, 100 * US)
        p.compute(round_ns - 100 * US)


@either_side("round_ns", 4_900 * US, 5_100 * US)
@pytest.mark.parametrize("is_backward", [False, True])
def test_a_benchmark_gives_way_to_a_loop_that_takes_longer(report, is_backward, round_ns, above):
    p = Program("train.py")
    benchmark(p, autograd=p.thread("pt_autograd_0") if is_backward else None)
    slow_input(p, 21, round_ns)
    assert steps_of(report, p)["count"] == (21 if above else 200)


@either_side("rounds", 9, 10)
def test_a_benchmark_gives_way_to_a_loop_of_10_rounds(report, rounds, above):
    p = Program("train.py")
    for _ in range(rounds):
        p.compute(50 * MS)
        step(p, 100 * US)
    benchmark(p)
    assert steps_of(report, p)["count"] == (rounds if above else 200)


def test_a_benchmark_alone_is_the_loop(report):
    p = Program("bench.py")
    benchmark(p)
    assert steps_of(report, p)["count"] == 200


def test_a_backward_function_of_the_users_that_an_autotuner_repeats_is_not_the_loop(report):
    p = Program("train.py")
    benchmark(p, DO_BENCH + AUTOTUNER, p.thread("pt_autograd_0"))
    slow_input(p, 20, MS)
    assert steps_of(report, p)["count"] == 20


def test_a_second_phase_is_an_outlier(report):
    p = loop([2 * MS] * 30)
    for _ in range(5):
        p.launch("validate", 4 * MS, at=20)
    for _ in range(30):
        step(p)

    steps = steps_of(report, p)
    (outlier,) = steps["outliers"]
    assert steps["count"] == 60
    assert (outlier["step"], outlier["cause"], outlier["site"]["line"]) == (30, "gpu-work", 20)


def test_prefill_is_start_up_to_decoding(report):
    p = Program()
    p.launch("prefill", 30 * MS, at=1)
    for _ in range(40):
        step(p)

    steps = steps_of(report, p)
    assert steps["count"] == 40 and steps["start_up_ns"] // MS == 30


def test_ranges_mark_the_steps(report):
    p = Program()
    for number in range(4):
        with p.range(f"step {number}"):
            for _ in range(10):
                step(p)
    assert steps_of(report, p)["count"] == 4


def test_a_range_around_a_part_of_each_round_marks_no_step(report):
    p = Program()
    for _ in range(10):
        step(p, 9 * MS)
        with p.range("optimizer.step"):
            p.compute(MS)
    assert steps_of(report, p)["site"]["line"] == 10


@either_side("marked_ns", 4_900 * US, 5_100 * US)
def test_ranges_mark_the_steps_if_they_fill_half_of_those_after_the_first(report, marked_ns, above):
    p = Program()
    for number in range(100):
        step(p, 10 * MS - marked_ns)
        with p.range("optimizer.step"):
            p.compute(marked_ns if number else 10 * SECOND)
    assert (steps_of(report, p)["site"] is None) == above


@either_side("slow_step", 5, 6)
def test_a_slow_step_among_the_first_five_is_warm_up(report, slow_step, above):
    lengths_ns = [2 * MS] * 30
    lengths_ns[slow_step - 1] = 9 * MS

    steps = steps_of(report, loop(lengths_ns))
    assert (steps["warm_up"], steps["outlier_count"]) == ((0, 1) if above else (5, 0))


def test_warm_up_is_a_third_of_the_steps_at_most(report):
    assert steps_of(report, loop([9 * MS] * 5 + [2 * MS] * 7))["warm_up"] == 4


@either_side("slow_ns", 19_900 * US, 20_100 * US)
def test_an_outlier_takes_twice_the_median(report, slow_ns, above):
    steps = steps_of(report, loop([10 * MS] * 10 + [slow_ns] + [10 * MS] * 10))
    assert steps["outlier_count"] == above


@either_side("slow_ns", 1_090 * US, 1_110 * US)
def test_an_outlier_takes_1_ms_more_than_the_median(report, slow_ns, above):
    steps = steps_of(report, loop([100 * US] * 10 + [slow_ns] + [100 * US] * 10))
    assert steps["outlier_count"] == above


def test_the_ten_slowest_outliers_are_listed_in_order(report):
    lengths_ns = [2 * MS] * 200
    for index in range(1, 13):
        lengths_ns[index * 10] = (10 + index) * MS

    steps = steps_of(report, loop(lengths_ns))
    assert steps["outlier_count"] == 12
    assert [outlier["step"] for outlier in steps["outliers"]] == list(range(31, 122, 10))


def test_an_outlier_has_the_cause_of_its_idling(report, whywait):
    p = loop([2 * MS] * 20)
    p.sleep(50 * MS, at=30)
    for _ in range(20):
        step(p)
    run = p.save()

    (outlier,) = report(run)["steps"]["outliers"]
    assert (outlier["cause"], outlier["site"]["line"]) == ("host-code", 30)
    assert "step 20 took 52 ms (host-code at main.cu:30)" in whywait("report", run).stdout


def test_the_last_step_does_not_reach_into_the_next_phase(report):
    p = loop([10 * MS] * 16)
    for _ in range(7):
        p.compute(SECOND)
        p.sync(at=30)
    steps = steps_of(report, p)

    assert (steps["count"], steps["outliers"]) == (16, [])


def test_a_program_that_is_slow_for_longer_than_five_steps_has_outliers(report):
    steps = steps_of(report, loop([9 * MS] * 17 + [2 * MS] * 100))
    assert (steps["warm_up"], steps["outlier_count"]) == (5, 12)


@either_side("uploads", 4, 5)
def test_a_line_that_uploads_up_to_four_arrays_makes_its_loop_the_step(report, uploads, above):
    p = Program()
    for batch in range(200):
        for _ in range(uploads):
            p.upload(4096, at=5)
        for line in range(10, 70):
            p.launch("operator", 10 * US, at=line)
        if batch % 10 == 0:
            p.download(4, at=6)
    assert steps_of(report, p)["count"] == (20 if above else 200)


@either_side("lines", 10, 11)
def test_a_kernel_that_only_some_sizes_get_does_not_begin_the_step(report, lines, above):
    p = Program()
    for _sample in range(5):
        for length in range(40):
            p.upload(8, at=5)
            for line in range(10, 10 + lines):
                p.launch("operator", 100 * US, at=line)
            p.launch("long" if length >= 8 else "short", 100 * US, at=6)
            p.launch("long" if length >= 8 else "short", 100 * US, at=7)
            if length >= 8:
                p.download(4, at=8)
    assert steps_of(report, p)["count"] == (200 if above else 160)


def test_steps_that_take_turns_between_two_kernels_count_singly(report):
    p = Program()
    for number in range(60):
        p.launch("along_x" if number % 2 else "along_y", MS, at=5 + number % 2)
        step(p)
    assert steps_of(report, p)["count"] == 60


def test_two_uploads_for_each_graph_are_one_step(report):
    p = Program()
    for _epoch in range(10):
        for _batch in range(110):
            for _ in range(2):
                p.upload(4096, at=5)
            p.launch("update", MS, at=6)
        p.download(4, at=7)
    assert steps_of(report, p)["count"] == 1100


@either_side("rounds", 9, 10)
def test_an_outer_loop_with_work_of_its_own_is_the_step_from_10_rounds_on(report, rounds, above):
    p = Program()
    for _ in range(rounds):
        for _ in range(5):
            step(p)
        p.download(4, at=20)
    assert steps_of(report, p)["count"] == (rounds if above else 5 * rounds)


@either_side("inner", 49, 50)
def test_an_outer_loop_is_the_step_if_it_has_1_percent_of_the_calls(report, inner, above):
    p = Program()
    for _ in range(10):
        for _ in range(inner):
            step(p)
        p.download(4, at=20)
    assert steps_of(report, p)["count"] == (10 * inner if above else 10)


@either_side("extra", 10, 11)
def test_lines_whose_counts_differ_by_a_tenth_are_in_one_loop(report, extra, above):
    """The launch comes first, and so begins the round if it is in the wait's loop."""
    p = Program()
    for number in range(100 + extra):
        p.launch("forward", MS, at=10)
        if number < 100:
            p.download(4, at=11)
    assert steps_of(report, p)["site"]["line"] == (11 if above else 10)


@either_side("rounds", 7, 8)
def test_a_line_of_two_rounds_in_five_belongs_to_the_last_step(report, rounds, above):
    p = Program()
    for left in reversed(range(20)):
        step(p)
        if left < rounds:
            p.download(4, takes=US if left else 20 * MS, at=20)
    assert steps_of(report, p)["outlier_count"] == above
