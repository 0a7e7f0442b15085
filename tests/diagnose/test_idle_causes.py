"""The causes for which the GPU waits for the host."""

import pytest
from idle_loops import (
    DYNAMO,
    LINEAR,
    LOADER,
    PACKAGES,
    assert_adds_up,
    idle_ns,
    loop_with,
    near,
    timed_work,
)
from made_up import (
    GIL,
    IO,
    MS,
    POLL,
    RUNNING,
    SECOND,
    SLEEPING,
    US,
    Frame,
    MiB,
    Program,
    either_side,
    findings,
    only,
)

# host-code


@pytest.mark.parametrize(
    ("state", "words"),
    [(RUNNING, "computes"), (SLEEPING, "sleeps"), (GIL, "the GIL"), (IO, "reads or writes")],
)
def test_host_code_is_a_note_with_its_line_and_state(report, state, words):
    found = report(loop_with(lambda p, _: p.compute(5 * MS, at=5, state=state)))
    host = only(found, "host-code")

    assert (host["severity"], host["site"]["line"], host["count"]) == ("note", 5, 20)
    assert words in host["message"]
    assert host["saving_ns"] == near(100 * MS)
    assert found["predicted_saving_ns"] == 0
    assert_adds_up(found["budget"])


def test_host_code_is_blamed_on_the_line_that_leaves_the_loop(report):
    def pause(p, _):
        p.compute(5 * MS, at=[Frame("table", p.source, 90), p.line(5)])

    host = only(report(loop_with(pause)), "host-code")
    assert host["site"]["line"] == 5
    assert host["details"] == ["of that time, 100% is in table at main.cu:90"]


def test_a_thread_that_only_follows_does_not_double_a_lines_time(report):
    p = Program()
    watchdog = p.thread("watchdog")
    for _ in range(20):
        p.launch("step", MS, at=3)
        p.sync(at=4)
        p.sleep(30 * MS, at=5)
        for pause in 15 * MS, 16 * MS:
            watchdog.sleep(pause, at=5)
            watchdog.call("cuEventQuery")
    host = only(report(p.save()), "host-code")

    assert host["evidence"] == "29 ms a step, while the GPU has nothing to do"


def test_unexplained_delays_are_not_promised_to_a_faster_host(report):
    p = Program()
    for _ in range(20):
        p.launch("step", 2 * MS, delay=25 * MS)
        p.compute(30 * MS, at=5)
        p.launch("next", 2 * MS)
        p.compute(10 * MS, at=5)

    found = report(p.save())
    explained_ns = found["budget"]["idle_ns"] - found["budget"]["unexplained_ns"]
    assert found["budget"]["unexplained_ns"] > explained_ns
    assert 0 < only(found, "host-code")["saving_ns"] <= explained_ns


def test_host_code_beside_a_busy_gpu_is_no_finding(report):
    p = Program()
    for _ in range(20):
        p.launch("step", 10 * MS)
        p.compute(8 * MS, at=5)
        p.download(4)
    assert not findings(report(p.save()), "host-code")


@either_side("pause_ns", 9 * MS, 11 * MS)
def test_idling_is_a_finding_from_1_percent_on(report, pause_ns, above):
    run = loop_with(lambda p, _: p.sleep(pause_ns, at=5), work_ns=950 * MS)
    assert bool(findings(report(run), "host-code")) == above


@either_side("pause_ns", 19 * MS, 23 * MS)
def test_the_largest_loss_is_shown_from_2_percent_on(whywait, pause_ns, above):
    run = loop_with(lambda p, _: p.sleep(pause_ns, at=5), work_ns=980 * MS)
    assert ("note[host-code]" in whywait("report", run).stdout) == above


@either_side("pause_ns", 9 * MS, 11 * MS)
def test_other_host_code_is_shown_from_10_percent_on(whywait, pause_ns, above):
    def pause(p, _):
        p.sleep(80 * MS, at=5)
        p.sleep(pause_ns, at=6)

    assert whywait("report", loop_with(pause)).stdout.count("note[host-code]") == 1 + above


def host_lines(report, second_line, source="main.cu", between=lambda p: None):
    def pause(p, _):
        p.compute(4 * MS, at=40)
        between(p)
        p.compute(6 * MS, at=second_line)

    found = findings(report(loop_with(pause, source)), "host-code")
    return {f["site"]["line"]: f["saving_ns"] for f in found}


@either_side("second_line", 48, 49)
def test_compiled_lines_up_to_8_apart_are_one_loss(report, second_line, above):
    apart = {40: near(80 * MS), second_line: near(120 * MS)}
    assert host_lines(report, second_line) == (apart if above else {second_line: near(200 * MS)})


def test_lines_of_a_script_or_around_a_launch_are_losses_of_their_own(report):
    assert set(host_lines(report, 42, "train.py")) == {40, 42}
    assert set(host_lines(report, 42, between=lambda p: p.launch("other", US, at=41))) == {40, 42}


@either_side("inner_ms", 9, 10)
def test_a_function_with_a_tenth_of_a_lines_time_is_named(report, inner_ms, above):
    def pause(p, _):
        for function, ms in ("decode", inner_ms), ("augment", 100 - inner_ms):
            p.compute(ms * MS, at=[Frame(function, "/work/data.cu", ms), p.line(7)])

    host_code = only(report(loop_with(pause, steps=4, work_ns=MS - 4100)), "host-code")
    assert ("decode" in str(host_code["details"])) == above


@either_side("hidden_ns", 1_900 * US, 2_100 * US)
def test_host_code_is_called_all_idle_from_90_percent_on(whywait, hidden_ns, above):
    def pause(p, _):
        p.launch("beside", hidden_ns, at=6)
        p.compute(20 * MS, at=7)

    text = whywait("report", loop_with(pause)).stdout
    assert ("while the GPU has nothing to do" in text) != above


# input-bound, gc-pause and compile


def test_input_that_the_loop_prepares_itself(report):
    run = loop_with(lambda p, _: p.compute(30 * MS, at=5, via=LOADER), "train.py")
    loader = only(report(run), "input-bound")

    assert (loader["severity"], loader["site"]["line"]) == ("warning", 5)
    assert loader["saving_ns"] == near(600 * MS)
    assert "num_workers" in loader["fix"]
    assert "4 workers would keep up" in loader["details"]


def test_an_image_processor_of_transformers_prepares_input(report):
    processor = Frame("__call__", f"{PACKAGES}/transformers/image_processing_utils.py", 42)
    run = loop_with(lambda p, _: p.compute(30 * MS, at=5, via=[processor]), "classify.py")
    finding = only(report(run), "input-bound")

    assert (finding["site"]["line"], finding["saving_ns"]) == (5, near(600 * MS))


def test_taking_batches_over_from_workers_is_not_mended_by_more_of_them(report):
    receive = Frame("_try_get_data", LOADER[0].file, 1250)
    run = loop_with(lambda p, _: p.compute(30 * MS, at=5, via=[receive, *LOADER]), "train.py")
    loader = only(report(run), "input-bound")

    assert "receives each batch from the loader's workers" in loader["message"]
    assert "pin_memory" in loader["fix"] and "num_workers" not in loader["fix"]
    assert not any("would keep up" in detail for detail in loader["details"])


def test_where_workers_set_the_pace_another_fix_is_promised_nothing(report):
    p = Program("train.py")
    for step in range(30):
        p.sleep((step + 1) * 40 * MS - p.now, POLL, at=5, via=LOADER)
        p.upload(64 * MiB, ns=10 * MS, at=6)
        timed_work(p, 5 * MS)

    found = report(p.save())
    loader = only(found, "input-bound")
    assert "workers cannot keep up" in loader["message"]
    assert loader["saving_ns"] == near(29 * 25 * MS, within=0.05)
    assert only(found, "slow-copy")["saving_ns"] < 20 * MS


def test_collections_are_one_finding_at_the_line_that_sets_off_the_most(report):
    def pause(p, step):
        p.compute(12 * MS if step % 2 else 4 * MS, at=5 if step % 2 else 6, in_gc=True)

    collector = only(report(loop_with(pause, "train.py")), "gc-pause")
    assert (collector["severity"], collector["site"]["line"]) == ("warning", 5)
    assert collector["saving_ns"] == near(160 * MS)


def test_compiling_counts_only_after_warm_up(report):
    def pause(p, step):
        if step in (0, 19, 39):
            p.compute(200 * MS, at=5, via=DYNAMO)

    found = report(loop_with(pause, "train.py", steps=60))
    compiling = only(found, "compile")

    assert (compiling["site"]["line"], compiling["count"]) == (5, 2)
    assert compiling["saving_ns"] == near(400 * MS)
    assert [(o["step"], o["cause"]) for o in found["steps"]["outliers"]] == [
        (20, "compile"),
        (40, "compile"),
    ]


def test_without_a_loop_compiling_is_in_the_budget_and_no_finding(report):
    run = loop_with(lambda p, _: p.compute(50 * MS, at=5, via=DYNAMO), "train.py", steps=1)
    found = report(run)
    assert idle_ns(found, "compile") == near(50 * MS) and not findings(found, "compile")


@either_side("loading_ms", 31, 33)
def test_more_than_32_workers_are_not_advised(report, loading_ms, above):
    def pause(p, _):
        p.compute(loading_ms * MS, at=5, via=LOADER)

    loader = only(report(loop_with(pause, "train.py", work_ns=MS)), "input-bound")
    assert ("more than a GPU has cores" in str(loader["details"])) == above


@either_side("period", 32, 33)
def test_workers_set_the_pace_if_they_are_waited_for_within_32_steps(report, period, above):
    p = Program("train.py")
    for step in range(6 * period):
        if step % period == 0:
            p.sleep(300 * MS, POLL, at=5, via=LOADER)
        p.upload(64 * MiB, ns=10 * MS, at=6)
        timed_work(p, 5 * MS)

    assert (only(report(p.save()), "slow-copy")["saving_ns"] > SECOND) == above


# launch-bound


def rows_of_launches(length, kernel_ns=2 * US, rounds=100, source="main.cu", **options):
    p = Program(source)
    for _ in range(rounds):
        for line in range(length):
            p.launch("small", kernel_ns, at=5 if line else 4, **options)
            p.compute(18 * US)
        p.sync(at=6)
        p.read_clock(at=7)
    return p.save()


def test_launch_bound_names_the_line_that_launches_the_most(report):
    found = report(rows_of_launches(50))
    launches = only(found, "launch-bound")

    assert (launches["severity"], launches["site"]["line"]) == ("warning", 5)
    assert launches["evidence"].startswith("50 launches a step, one every ")
    assert 0.8 < launches["saving_ns"] / found["budget"]["span_ns"] < 0.85
    assert found["predicted_saving_ns"] == launches["saving_ns"]


@either_side("length_ns", 3_900, 4_100)
def test_a_graph_spares_a_kernel_of_up_to_4_us_150_ns(report, length_ns, above):
    def saving_ns(kernel_ns):
        run = rows_of_launches(1000, kernel_ns, rounds=4)
        return only(report(run), "launch-bound")["saving_ns"] / 4000

    spared_ns = saving_ns(length_ns) - saving_ns(10 * US) - (10 * US - length_ns)
    assert spared_ns == pytest.approx(0 if above else 150, abs=20)


def test_launch_bound_is_advised_in_the_frameworks_terms(report):
    run = rows_of_launches(10, source="train.py", via=LINEAR)
    assert "torch.compile" in only(report(run), "launch-bound")["fix"]


@either_side("length", 3, 4)
def test_a_graph_is_advised_for_four_launches_in_a_row(report, length, above):
    assert bool(findings(report(rows_of_launches(length)), "launch-bound")) == above


@either_side("gap_ns", 2_700, 3_100)
def test_launch_bound_needs_5_percent_beyond_the_recorders_cost(report, gap_ns, above):
    run = rows_of_launches(1000, kernel_ns=30 * US - gap_ns, rounds=4, takes=12 * US)
    assert bool(findings(report(run), "launch-bound")) == above


@either_side("waits", 2, 3)
def test_a_step_with_more_than_two_waits_does_not_fit_one_graph(report, waits, above):
    p = Program()
    for _ in range(20):
        for part in range(waits):
            for _ in range(20):
                p.compute(10 * US)
                p.launch("tiny", 2 * US, at=10 + part)
            p.download(4, at=20 + part)

    details = only(report(p.save()), "launch-bound")["details"]
    assert ("a graph cannot hold a wait" in str(details)) == above


# slow-call and slow-copy


def test_a_slow_call_in_a_loop(report):
    run = loop_with(lambda p, _: p.call("cuMemGetInfo", takes=2 * MS, at=5))
    call = only(report(run), "slow-call")
    assert (call["severity"], call["site"]["line"], call["count"]) == ("warning", 5, 20)
    assert call["saving_ns"] == near(40 * MS)


@either_side("calls", 2, 3)
def test_a_slow_call_repeats_three_times(report, calls, above):
    run = loop_with(lambda p, _: p.call("cuMemGetInfo", takes=2 * MS, at=5), steps=calls)
    assert bool(findings(report(run), "slow-call")) == above


@either_side("once_ns", 160 * MS, 180 * MS)
def test_a_call_that_is_slow_once_is_no_slow_call(report, once_ns, above):
    def pause(p, step):
        p.call("cuMemGetInfo", takes=once_ns if step == 10 else MS, at=5)

    assert bool(findings(report(loop_with(pause)), "slow-call")) != above


def test_a_slow_call_under_pytorch_is_not_blamed_on_its_allocator(report):
    run = loop_with(lambda p, _: p.call("cuMemGetInfo", takes=2 * MS, at=5, via=LINEAR), "train.py")
    assert only(report(run), "slow-call")["fix"].startswith("make the call once")


@either_side("call_ns", 1_900, 2_100)
def test_a_slow_call_takes_2_us(report, call_ns, above):
    def pause(p, _):
        for _ in range(200):
            p.call("cuMemGetInfo", takes=call_ns, at=5)

    assert bool(findings(report(loop_with(pause)), "slow-call")) == above


def test_a_large_pageable_copy_that_waits_for_nothing(report):
    run = loop_with(lambda p, _: p.upload(64 * MiB, ns=10 * MS, at=5))
    copy = only(report(run), "slow-copy")

    assert (copy["severity"], copy["site"]["line"]) == ("warning", 5)
    assert "pageable" in copy["message"]
    assert 150 * MS < copy["saving_ns"] < 180 * MS  # pinned, each still takes over a millisecond


@either_side("size", 1 << 16, (1 << 16) + 1)
def test_rows_of_uploads_are_many_and_small_up_to_64_kib(report, size, above):
    def pause(p, _):
        for _ in range(100):
            p.upload(size, ns=8 * US, at=5)

    slow = only(report(loop_with(pause)), "slow-copy")
    assert ("pageable" in slow["message"]) == above


@either_side("waiting_ns", 3_600, 4_400)
def test_a_slow_copy_may_wait_for_a_tenth_as_long_as_it_works(report, waiting_ns, above):
    p = Program()
    for _ in range(200):
        p.launch("step", waiting_ns, at=6)
        p.download(MiB, ns=40 * US, at=7)

    assert bool(findings(report(p.save()), "slow-copy")) != above
