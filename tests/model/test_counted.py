"""Launches that the GPU did not time. Each program is also made up with all of them timed, and
the two reports must agree."""

import json

import pytest
from made_up import FOREVER, MS, PINNED, US, Program, either_side, findings, mentions, only

COST = 33
OF_COUNTED = 1
ILLEGAL_ADDRESS = 700


def loop(step, counts=True, steps=40, first_counted=8):
    """Of every 20 steps, the first 8 are timed."""
    p = Program()
    p.recording.add(COST, "qqII", 1, 0, 1, 1)
    for i in range(steps):
        step(p, i, counts and i % 20 >= first_counted)
    return p


def layers(p, counted, last_ns=50 * US, stream=None):
    for _ in range(5):
        p.launch("norm", 5 * US, stream, takes=10 * US, counted=counted, at=1)
        p.launch("attend", 8 * US, stream, takes=10 * US, counted=counted, at=2)
    p.launch("head", last_ns, stream, takes=10 * US, counted=counted, at=3)


def decode(p, _, counted):
    layers(p, counted)
    p.sync(at=4)
    p.compute(15 * US)


def frees(p, _, counted):
    p.launch("work", 2 * MS, counted=counted, at=1)
    p.free(at=2)
    p.compute(MS, at=3)


def reads_back(p, _, counted):
    layers(p, counted, last_ns=400 * US)
    p.download(4, at=4)
    p.compute(MS, at=5)


def copies_beside(p, i, counted):
    if i == 0:
        p.main, p.side = p.stream(blocking=False), p.stream(blocking=False)
        p.host = p.malloc(1 << 20, PINNED)
    p.upload(1 << 20, p.side, host=p.host, ns=300 * US, at=5)
    p.stream_wait(p.main, p.record_event(p.side, at=6), at=7)
    layers(p, counted, stream=p.main)
    p.stream_wait(p.side, p.record_event(p.main, at=8), at=9)
    p.download(4, p.side, host=p.host, at=10)
    p.sync(p.side, at=11)


def two_branches(p, i, counted):
    if i == 0:
        p.main, p.side = p.stream(blocking=False), p.stream(blocking=False)
    p.stream_wait(p.side, p.record_event(p.main, at=5), at=6)
    p.launch("branch", 60 * US, p.side, grid=8, takes=10 * US, counted=counted, at=7)
    layers(p, counted, stream=p.main)
    p.stream_wait(p.main, p.record_event(p.side, at=8), at=9)
    p.download(4, p.main, at=10)
    p.compute(200 * US, at=11)


@pytest.mark.parametrize("step", [decode, frees, reads_back, copies_beside, two_branches])
def test_the_report_is_that_of_the_timed_run(report, step):
    timed, counted = (report(loop(step, counts, steps=120).save()) for counts in (False, True))
    close = pytest.approx(0, abs=timed["budget"]["span_ns"] / 50)

    assert counted["counts"] == timed["counts"]
    assert counted["steps"]["count"] == timed["steps"]["count"]
    assert counted["steps"]["site"] == timed["steps"]["site"]
    assert counted["steps"]["outliers"] == []
    for part in "span_ns", "compute_ns", "transfer_ns", "unexplained_ns":
        assert counted["budget"][part] - timed["budget"][part] == close
    assert counted["predicted_saving_ns"] - timed["predicted_saving_ns"] == close

    def verdicts(found):
        return [(f["cause"], f["severity"], f["site"]) for f in found["findings"]]

    assert verdicts(counted) == verdicts(timed)
    assert mentions(counted["notices"], "--time-all")
    assert not mentions(timed["notices"], "--time-all")


def test_a_run_that_begins_counted_takes_the_later_times(report):
    p = loop(lambda p, i, _: frees(p, i, i < 30))
    assert report(p.save())["budget"]["compute_ns"] == pytest.approx(40 * 2 * MS, rel=0.01)


def test_a_window_without_timed_work_takes_the_first_runs(report):
    p = loop(lambda p, i, _: decode(p, i, True))
    assert report(p.save())["gpu_busy_ns"] == 40 * 115 * US


def test_slices_without_timed_work_have_all_kernels(whywait):
    path = loop(lambda p, i, _: decode(p, i, i >= 10), steps=1000).save()
    whole, sliced = (
        json.loads(whywait("report", "--json", "-", path, env={"WHYWAIT_SLICE": size}).stdout)
        for size in (0, 2000)
    )
    assert sliced["counts"] == whole["counts"]
    assert sliced["gpu_busy_ns"] == whole["gpu_busy_ns"] == 1000 * 115 * US
    assert sliced["budget"]["unexplained_ns"] == 0


def test_a_slice_estimates_from_the_runs_that_were_timed_last_before_it(report):
    """One kernel takes another time at each line, and after each timed stretch."""

    def step(p, i, _):
        counted = i % 1000 >= 20
        for line, ns in (1, 2 * US), (2, (4 if i < 1000 else 7) * US):
            p.launch("merge", ns, takes=10 * US, counted=counted, at=line)

    path = loop(step, steps=2000).save()
    whole, sliced = (report(path, env={"WHYWAIT_SLICE": size}) for size in (0, 400))

    assert sliced["gpu_busy_ns"] == whole["gpu_busy_ns"] == 1000 * (6 + 9) * US


def test_slices_share_one_measurement_of_what_timing_costs(report):
    """Only the first slice has timed launches, and too few counted ones to compare them with."""
    p = Program()
    p.recording.add(COST, "qqII", 2 * US, 7 * US, 1, 1)
    p.recording.add(COST, "qqII", US, 0, 1, 1, flags=OF_COUNTED)
    for launch in range(3000):
        counted = launch >= 700
        p.compute(10 * US)
        p.launch("step", US, takes=(5 if counted else 8) * US, counted=counted, at=1)
    path = p.save()

    whole, sliced = (report(path, env={"WHYWAIT_SLICE": size})["budget"] for size in (0, 400))
    assert sliced["overhead_ns"] == pytest.approx(whole["overhead_ns"], rel=0.01)


def test_the_latest_twins_with_the_same_grid_count(report):
    def step(p, i, counted):
        for grid in 1, 3:
            p.launch("work", grid * (MS if i < 20 else 2 * MS), grid=grid, counted=counted, at=1)
            p.compute(7 * MS)

    p = loop(step)
    p.sync()
    process = report(p.save())
    assert process["gpu_busy_ns"] == 20 * 4 * MS + 20 * 8 * MS


@pytest.mark.parametrize("wait", ["sync", "download"])
def test_a_wait_that_returns_late_shows_more_work(report, wait):
    def step(p, i, counted):
        layers(p, counted, last_ns=20 * MS if i == 30 else 50 * US)
        p.sync(at=4) if wait == "sync" else p.download(4, at=4)

    found = report(loop(step).save())
    (outlier,) = found["steps"]["outliers"]
    assert (outlier["step"], outlier["cause"], outlier["site"]) == (31, "gpu-work", None)
    assert found["budget"]["unexplained_ns"] == 0


def test_a_wait_that_returns_early_shows_less_work(report):
    def step(p, _, counted):
        p.launch("work", MS if counted else 5 * MS, counted=counted, at=1)
        p.sync(at=2)
        p.compute(4 * MS, at=3)

    found = report(loop(step).save())
    assert found["gpu_busy_ns"] == pytest.approx(16 * 5 * MS + 24 * MS, rel=0.01)
    assert found["doubts"] == []


def test_a_long_row_that_is_expected_a_little_too_long_keeps_its_work(report):
    """Kernels of 5 µs follow each other every 5.5 µs, so without the usual gap of 1 µs."""
    p = Program()
    p.recording.add(COST, "qqII", 1, 0, 1, 1)
    for i in range(10_000):
        p.launch("step", 5 * US, takes=5_500, counted=i >= 100, at=1)
    p.sync()

    budget = report(p.save())["budget"]
    assert 0.8 < budget["compute_ns"] / budget["span_ns"] < 0.92


def test_a_row_that_is_expected_longer_than_the_run_shrinks_evenly(report):
    p = Program()
    p.recording.add(COST, "qqII", 1, 0, 1, 1)
    for i in range(1005):
        p.launch("step", 100 * US if i >= 5 else 5 * MS, counted=i >= 5, at=1)
    p.sync()

    assert report(p.save())["steps"]["median_ns"] == pytest.approx(100 * US, rel=0.05)


def test_a_slow_host_in_a_counted_step_has_its_line(report):
    def step(p, i, counted):
        decode(p, i, counted)
        if i == 30:
            p.compute(20 * MS, at=9)

    (outlier,) = report(loop(step).save())["steps"]["outliers"]
    assert (outlier["cause"], outlier["site"]["line"]) == ("host-code", 9)


def test_no_estimate_makes_a_kernel_that_hangs_look_finished(report):
    p = loop(decode)
    p.launch("head", FOREVER, counted=True, at=3)
    p.sync(at=4)
    p.compute(500 * MS)
    p.kill()
    (work,) = only(report(p.save()), "hang")["waited_for"]
    assert work["name"] == "head"


def test_nor_one_that_faults(report):
    p = loop(decode)
    p.launch("head", counted=True, at=3)
    p.sync(result=ILLEGAL_ADDRESS, at=4)
    assert only(report(p.save()), "device-fault")["site"]["line"] == 3


@either_side("exit_after_us", 20, 80)
def test_work_at_exit_is_pending_for_as_long_as_it_usually_takes(report, exit_after_us, above):
    p = loop(decode)
    p.launch("head", 50 * US, counted=True, at=3)
    p.compute(exit_after_us * US)
    assert bool(findings(report(p.save()), "exit-pending")) != above


@either_side("launches", 500, 501)
def test_what_timing_costs_is_measured_from_500_strides_of_each_kind(whywait, launches, above):
    """The recorder guesses 9 µs for a timed launch. In truth it takes 3 more than a counted one."""
    p = Program()
    p.recording.add(COST, "qqII", 2 * US, 7 * US, 1, 1)
    p.recording.add(COST, "qqII", US, 0, 1, 1, flags=OF_COUNTED)
    for counted in False, True:
        for _ in range(launches):
            p.compute(10 * US)
            p.launch("step", US, takes=(5 if counted else 8) * US, counted=counted, at=1)
    p.compute(MS)

    (process,) = json.loads(whywait("replay", "--json", "-", p.save()).stdout)["processes"]
    timed_ns = 4 * US if above else 9 * US
    assert process["unchanged_ns"] - process["before_ns"] == launches * (timed_ns + US)


@pytest.mark.parametrize(
    ("latest_ms", "expected_ms"), [([1, 1, 3, 3, 2], 2), ([3, 3, 1, 1, 2], 2), ([1, 3, 3, 1, 1], 1)]
)
@pytest.mark.parametrize("older_ms", [1, 3])
def test_a_counted_kernel_takes_the_median_of_its_last_five_runs(
    report, older_ms, latest_ms, expected_ms
):
    timed_ms = [older_ms] * 3 + latest_ms

    def step(p, i, counted):
        p.launch("work", (0 if counted else timed_ms[i]) * MS, counted=counted, at=1)
        p.compute(7 * MS)

    p = loop(step, steps=9)
    p.sync()
    assert report(p.save())["gpu_busy_ns"] == (sum(timed_ms) + expected_ms) * MS


def test_a_counted_kernel_starts_2_us_after_its_launch(report):
    """Each overlaps a timed kernel by 1 µs, and by less if it starts later."""

    def step(p, i, counted):
        if i == 0:
            p.side = p.stream(blocking=False)
        p.launch("beside", 5 * US, p.side, at=1)
        p.launch("work", 100 * US, counted=counted, delay=2 * US, at=2)
        p.compute(MS)

    p = loop(step)
    p.sync()
    assert report(p.save())["gpu_busy_ns"] == 40 * 104 * US


@either_side("strides", 2, 3)
def test_a_pair_of_lines_needs_three_strides_to_show_what_timing_costs(whywait, strides, above):
    p = Program()
    p.recording.add(COST, "qqII", 2 * US, 7 * US, 1, 1)
    p.recording.add(COST, "qqII", US, 0, 1, 1, flags=OF_COUNTED)
    for counted in False, True:
        for line in list(range(300)) * strides:
            p.compute(10 * US)
            p.launch("step", US, takes=(5 if counted else 8) * US, counted=counted, at=1 + line)
    p.compute(MS)

    (process,) = json.loads(whywait("replay", "--json", "-", p.save()).stdout)["processes"]
    timed_ns = 4 * US if above else 9 * US
    assert process["unchanged_ns"] - process["before_ns"] == 300 * strides * (timed_ns + US)


def cost_taken_out_ns(whywait, p):
    (process,) = json.loads(whywait("replay", "--json", "-", p.save()).stdout)["processes"]
    return process["unchanged_ns"] - process["before_ns"]


@either_side("stride_ns", 200 * US, 201 * US)
def test_strides_over_200_us_do_not_measure_what_timing_costs(whywait, stride_ns, above):
    p = Program()
    p.recording.add(COST, "qqII", 2 * US, 7 * US, 1, 1)
    p.recording.add(COST, "qqII", US, 0, 1, 1, flags=OF_COUNTED)
    for counted in False, True:
        for _ in range(600):
            p.compute(stride_ns - 5 * US)
            p.launch("step", US, takes=(5 if counted else 8) * US, counted=counted, at=1)
    p.compute(MS)

    timed_ns = 9 * US if above else 4 * US
    assert cost_taken_out_ns(whywait, p) == 600 * (timed_ns + US)


@either_side("events", 600, 601)
def test_a_timed_launch_does_not_stand_for_more_events_than_launches(whywait, events, above):
    """The recorder's mean is 2 µs. A counted launch takes 1, and a timed one 3 more."""
    p = Program()
    p.recording.add(COST, "qqII", 2 * US, 0, 1, 1)
    p.recording.add(COST, "qqII", US, 0, 1, 1, flags=OF_COUNTED)
    for counted in False, True:
        for _ in range(600):
            p.compute(10 * US)
            p.launch("step", US, takes=(5 if counted else 8) * US, counted=counted, at=1)
    for _ in range(events):
        p.compute(10 * US)
        p.record_event(at=2)
    p.compute(MS)

    each_ns = 2 * US if above else 4 * US
    assert cost_taken_out_ns(whywait, p) == 600 * US + (600 + events) * each_ns


def test_the_cost_that_a_quick_call_cannot_hold_comes_out_of_the_others(whywait):
    p = Program()
    p.recording.add(COST, "qqII", 3 * US, 0, 1, 1)
    for _ in range(100):
        p.launch("step", US, takes=10 * US, at=1)
        p.record_event(takes=US, at=2)
    p.compute(MS)

    assert cost_taken_out_ns(whywait, p) == 200 * 3 * US
