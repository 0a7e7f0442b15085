"""The budget: each instant of the span counts once, as work or as idling with its cause."""

import pytest
from idle_loops import LINEAR, assert_adds_up, idle_ns, loop_with, near, timed_work
from made_up import (
    MS,
    US,
    Device,
    MiB,
    Program,
    either_side,
    findings,
    only,
)


def test_each_instant_counts_once_and_compute_first(report):
    p = Program()
    copies, collectives = p.stream(blocking=False), p.stream(blocking=False)
    p.launch("step", 10 * MS)
    p.copy_on_device(MiB, copies, ns=15 * MS)
    p.launch("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 22 * MS, collectives)
    p.sync()
    p.compute(8 * MS)
    p.launch("last", 10 * US)
    p.sync()

    found = report(p.save())
    parts = "span", "compute", "transfer", "communication", "idle", "unexplained"
    assert [round(found["budget"][f"{part}_ns"] / MS) for part in parts] == [30, 10, 5, 7, 8, 8]
    assert found["steps"] is None
    assert_adds_up(found["budget"])


def test_the_budget_of_several_gpus_is_their_mean(report):
    p = Program(devices=[Device(), Device()])
    p.launch("long", 30 * MS)
    p.set_device(1)
    p.launch("short", 10 * MS)
    p.set_device(0)
    p.sync()

    budget = report(p.save())["budget"]
    assert (budget["gpus"], budget["compute_ns"]) == (2, 20 * MS)
    assert [device["compute_ns"] for device in budget["devices"]] == [30 * MS, 10 * MS]
    assert_adds_up(budget)


def test_the_budget_of_a_job_is_the_mean_of_its_ranks(report, tmp_path):
    for rank, work_ns in enumerate([10 * MS, 30 * MS]):
        p = Program(rank=rank)
        timed_work(p, work_ns)
        p.save(tmp_path)

    budget = report(tmp_path)["budget"]
    assert budget["compute_ns"] == 20 * MS
    assert_adds_up(budget)


def test_a_pause_without_samples_is_unexplained_and_no_finding(report, whywait):
    run = loop_with(lambda p, _: p.compute(10 * MS))
    found = report(run)

    assert found["budget"]["unexplained_ns"] == near(200 * MS)
    assert not findings(found, "host-code")
    assert "no all-clear" in whywait("report", run).stdout


def test_the_terminal_opens_with_a_steps_time(whywait):
    run = loop_with(lambda p, _: p.sleep(30 * MS, at=5), steps=200)
    lines = whywait("report", run).stdout.splitlines()

    assert lines[1].startswith("A step takes 40 ms (201 steps; median ")
    assert lines[1].endswith("The GPU is idle for 75% of it.")
    assert lines[3].split() == ["kernels", "10", "ms", "25%", "█" * 6]
    assert lines[4].split() == ["idle:", "host-code", "30", "ms", "75%", "░" * 18, "main.cu:5"]


@pytest.mark.parametrize(("source", "limit_ns"), [("main.cu", 20 * US), ("train.py", 150 * US)])
@either_side("excess_ns", 0, 1)
def test_a_short_pause_is_the_way_to_the_next_launch(report, source, limit_ns, excess_ns, above):
    p = Program(source)
    for _ in range(10):
        p.launch("step", US)
        p.compute(limit_ns + excess_ns)
    p.launch("last", US)
    assert (report(p.save())["budget"]["unexplained_ns"] > 0) == above


@either_side("pause_ns", 990 * US, 1_010 * US)
def test_up_to_1_ms_inside_a_framework_is_the_way_to_the_next_launch(report, pause_ns, above):
    found = report(loop_with(lambda p, _: p.compute(pause_ns, at=5, via=LINEAR), "train.py"))
    assert (idle_ns(found, "host-code") > 0) == above


def test_a_sample_stands_for_the_pauses_like_its_own(report):
    found = report(loop_with(lambda p, _: p.compute(130 * US, at=5), steps=200, work_ns=100 * US))
    assert found["budget"]["unexplained_ns"] == 0
    assert only(found, "host-code")["saving_ns"] == near(200 * 130 * US)


def test_the_recorders_own_cost_is_overhead(report):
    budget = report(loop_with(lambda p, _: None))["budget"]
    assert budget["overhead_ns"] > 0
    entry = {"cause": "overhead", "ns": budget["overhead_ns"], "site": None, "source": None}
    assert entry in budget["idle"]


@pytest.mark.parametrize(("waits", "calls"), [(False, 10), (True, 1)])
def test_the_cost_beside_a_kernel_is_overhead_unless_a_wait_follows(report, waits, calls):
    """The recorder takes 1.4 µs a call, nine times while `long` runs, and once in the gap."""
    p = Program("train.py")
    p.launch("long", 100 * US)
    for _ in range(9):
        p.compute(5 * US)
        p.record_event()
    if waits:
        p.sync()
    p.compute(100 * US)
    p.launch("next", US)

    overhead_ns = report(p.save())["budget"]["overhead_ns"]
    assert calls * 1400 <= overhead_ns <= (calls + 1) * 1400


@either_side("pause_ns", 950 * US, 1050 * US)
def test_a_line_gets_its_own_entry_from_a_thousandth_of_the_span_on(report, pause_ns, above):
    p = Program()
    timed_work(p, 500 * MS)
    p.sleep(pause_ns, at=7)
    timed_work(p, 500 * MS)

    (entry,) = (e for e in report(p.save())["budget"]["idle"] if e["cause"] == "host-code")
    assert bool(entry["site"]) == above


@either_side("before_ns", 8 * MS, 12 * MS)
def test_less_than_a_step_before_the_first_is_no_start_up(whywait, before_ns, above):
    p = Program()
    p.compute(before_ns)
    for _ in range(20):
        timed_work(p, 10 * MS)

    assert ("of start-up" in " ".join(whywait("report", p.save()).stdout.split())) == above


def test_the_terminal_names_the_slowest_outliers(whywait):
    pauses_ns = {8: 30 * MS, 10: 40 * MS, 12: 50 * MS, 14: 90 * MS}
    run = loop_with(lambda p, step: p.sleep(pauses_ns.get(step, 0), at=5), steps=40)
    slow = " ".join(whywait("report", run).stdout.split())

    assert "took 100 ms" in slow and "took 50 ms" in slow
    assert "took 40 ms" not in slow and "and 1 more" in slow
