"""A report suggests `launch` and `sync` only where they would gain."""

import re

import pytest
from made_up import MS, PINNED, QUEUE_FULL, US, Program, either_side, only


def launch_in_rows(rows, length):
    p = Program()
    for _ in range(rows):
        for _ in range(length):
            p.compute(4 * US)
            p.launch("step", ns=US, at=10)
        p.download(4, at=11)
    return p


def wait_after_each(launches, *, pinned=False):
    p = Program()
    if pinned:
        p.malloc(64, PINNED)
    for _ in range(launches):
        p.compute(4 * US)
        p.launch("step", ns=10 * US, at=10)
        p.sync(at=11)
    p.launch("step", ns=US, at=10)
    p.download(4, at=12)
    return p


def suggests_fix(finding):
    return "--fix --no-record" in (finding["command"] or "")


def told_gain_ms(finding):
    return float(re.search(r"--fix should save about (\S+) ms", finding["details"][-1])[1])


def expected_of_fix(found):
    (finding,) = filter(suggests_fix, found["findings"])
    return told_gain_ms(finding)


@pytest.mark.parametrize(
    ("rows", "length", "gains"), [(22, 100, 1), (19, 100, 0), (600, 7, 1), (600, 5, 0)]
)
def test_launch_takes_many_launches_in_long_rows(report, rows, length, gains):
    found = report(launch_in_rows(rows, length).save())["findings"]
    assert sum(map(suggests_fix, found)) == gains


def test_a_row_gains_no_more_than_the_gpu_idled_during_it(report):
    p = Program()
    for kernel_ns in [US] * 20 + [100 * US] * 5:
        for _ in range(104):
            p.compute(20 * US)
            p.launch("step", ns=kernel_ns, at=10)
        p.download(4, at=11)

    assert 5.5 <= told_gain_ms(only(report(p.save()), "launch-bound")) <= 6.1


def test_waits_count_though_their_line_has_to_stay(report):
    p = Program()
    for _ in range(800):
        for _ in range(3):
            p.launch("step", ns=US, at=10)
            p.sync(at=11)
        p.download(4, at=12)

    assert sum(map(suggests_fix, report(p.save())["findings"])) == 1


@pytest.mark.parametrize(("launches", "gains"), [(2010, 1), (1990, 0)])
def test_sync_takes_many_waits(report, launches, gains):
    assert sum(map(suggests_fix, report(wait_after_each(launches).save())["findings"])) == gains


def test_sync_is_not_suggested_beside_pinned_memory(report):
    found = report(wait_after_each(2010, pinned=True).save())["findings"]
    assert not any(suggests_fix(finding) for finding in found)


@pytest.mark.parametrize("is_queued", [True, False])
def test_work_that_starts_late_from_the_queue_is_launch_bound(report, is_queued):
    p = Program(modules=["/opt/whywait/libwhywait-fix.so"])
    for _ in range(100):
        p.launch("step", ns=US, at=10, takes=0 if is_queued else US, delay=1000 * US)
        p.download(4, at=11)

    found = report(p.save())
    budget = found["budget"]
    assert (budget["unexplained_ns"] < budget["idle_ns"] / 10) == is_queued
    assert ("looked free" not in str(found)) == is_queued


def test_a_deferred_wait_saves_5_us_and_a_queued_launch_3_after_the_first_five(report):
    p = Program()
    for _ in range(250):
        for _ in range(10):
            p.compute(15 * US)
            p.launch("step", ns=10 * US, at=10)
            p.sync(at=11)
        p.launch("step", ns=US, at=10)
        p.download(4, at=12)

    gain_ms = expected_of_fix(report(p.save()))
    assert gain_ms == pytest.approx(250 * (10 * 5 + (11 - 5) * 3) / 1000, abs=0.5)


@either_side("kernel_ns", 4_500 * US, 5_000 * US)
def test_the_queue_must_gain_5_percent(report, kernel_ns, above):
    """A row takes 1 ms besides, and gains 0.29 ms."""
    p = Program()
    for _ in range(25):
        for _ in range(100):
            p.compute(8 * US)
            p.launch("step", ns=US, at=10)
        p.launch("long", ns=kernel_ns, at=11)
        p.download(4, at=12)

    assert any(map(suggests_fix, report(p.save())["findings"])) != above


def behind_a_full_stream(host_work_ns):
    """10,000 kernels of 8 µs, which a stream runs 1.5 µs apart."""
    p = Program()
    for _ in range(10_000):
        room_ns = p.legacy.ready_at() - 1000 * 9_500 - p.now
        full = {"takes": room_ns, "mark": QUEUE_FULL} if room_ns > 2 * US else {}
        p.launch("step", ns=8 * US, at=10, delay=1_500, **full)
    p.compute(host_work_ns)
    p.launch("sum", at=11)
    p.download(4, at=12)
    return p


def test_a_graph_closes_the_gaps_behind_a_full_stream(report):
    graph = only(report(behind_a_full_stream(0).save()), "launch-bound")
    assert graph["saving_ns"] == pytest.approx(15 * MS, rel=0.05)
    assert "--fix should save about 15 ms" in graph["details"][-1]


@either_side("between_ns", 3 * US, 4 * US)
def test_gaps_close_only_if_the_program_outruns_the_driver(report, between_ns, above):
    """A launch takes 3.6 µs without the recorder. The GPU is slower, but its stream never fills."""
    p = Program()
    for _ in range(20):
        for _ in range(500):
            p.compute(between_ns)
            p.launch("step", ns=8 * US, at=10, takes=5 * US, delay=1_500)
        p.download(4, at=11)

    assert any(map(suggests_fix, report(p.save())["findings"])) != above


def test_a_full_queue_that_holds_up_other_work_keeps_its_saving(report):
    found = report(behind_a_full_stream(40 * MS).save())
    assert only(found, "queue-full")["saving_ns"] == pytest.approx(30 * MS, rel=0.1)


def test_slices_with_too_few_calls_of_their_own_add_up(report):
    path = wait_after_each(3000).save()
    whole, cut = (report(path, env={"WHYWAIT_SLICE": launches}) for launches in (0, 1000))

    assert expected_of_fix(cut) == pytest.approx(expected_of_fix(whole), abs=1)


def test_one_finding_tells_the_gain_of_all_slices(report):
    """Each third of the run has another line that saves most."""
    p = Program()
    for line in 11, 12, 13:
        for _ in range(4000):
            p.compute(4 * US)
            p.launch("step", ns=10 * US, at=10)
            p.sync(at=line)
    p.launch("step", ns=US, at=10)
    p.download(4, at=30)
    path = p.save()
    whole, cut = (report(path, env={"WHYWAIT_SLICE": launches}) for launches in (0, 5000))

    assert expected_of_fix(cut) == pytest.approx(expected_of_fix(whole), abs=1)
