"""The numbers that decide how much a finding matters, and what the summary says of the run."""

import pytest
from made_up import MS, SECOND, US, Program, either_side, mentions, only


def lose(p, ns, wait=Program.free, **options):
    """A wait that leaves the GPU idle for `ns`, all of which a fix would win back."""
    p.launch("before", 2 * ns)
    wait(p, **options)
    p.compute(ns)
    p.launch("after")


def run_that_loses(ns, length_ns):
    p = Program()
    lose(p, ns)
    p.launch("rest", length_ns - p.now)
    p.sync()
    return p.save()


@either_side("saving_ns", 19_900 * US, 20_100 * US)
def test_a_saving_of_2_percent_is_a_warning_and_fails_the_gate(report, saving_ns, above):
    run = run_that_loses(saving_ns, SECOND)
    free = only(report(run, "--fail-on", "warning", status=1 if above else 0), "free")
    assert free["severity"] == ("warning" if above else "note")


@either_side("saving_ns", 980 * US, 1020 * US)
def test_a_warning_saves_1_ms_however_short_the_run(report, saving_ns, above):
    run = run_that_loses(saving_ns, 5 * MS)
    free = only(report(run, "--fail-on", "warning", status=1 if above else 0), "free")
    assert free["severity"] == ("warning" if above else "note")


@either_side("saving_ns", 3_950 * US, 4_050 * US)
def test_with_a_range_the_2_percent_are_of_that_range(report, saving_ns, above):
    p = Program()
    p.compute(10 * SECOND)
    with p.range("steady"):
        lose(p, saving_ns)
        p.sync()
        p.compute_until(10 * SECOND + 200 * MS)

    found = report(p.save(), "--range", "steady", "--fail-on", "warning", status=1 if above else 0)
    assert found["judged_ns"] == 200 * MS


@either_side("saving_ns", 4_950 * US, 5_050 * US)
def test_half_a_percent_of_the_run_is_worth_fixing(whywait, saving_ns, above):
    text = whywait("report", run_that_loses(saving_ns, SECOND)).stdout
    assert ("can be saved" in text) == above


@either_side("saving_ns", 980 * US, 1020 * US)
def test_1_ms_is_worth_fixing_however_short_the_run(whywait, saving_ns, above):
    text = whywait("report", run_that_loses(saving_ns, 5 * MS)).stdout
    assert ("can be saved" in text) == above


@either_side("wait_ns", 100 * US, 100 * US + 1)
def test_the_longest_wait_is_shown_if_it_exceeds_100_us(whywait, wait_ns, above):
    p = Program()
    p.launch("step", wait_ns)
    p.sync()
    assert ("waiting for step()" in whywait("report", p.save()).stdout) == above


@either_side("readback_ns", 9_800 * US, 10_200 * US)
def test_the_total_is_an_upper_bound_if_a_tenth_of_it_is(whywait, readback_ns, above):
    p = Program()
    lose(p, 100 * MS - readback_ns, at=1)
    p.sync(at=2)
    p.read_clock()  # so this wait stays, and keeps the two savings apart
    lose(p, readback_ns, Program.download, size=4, at=3)
    p.sync()

    headline = whywait("report", p.save()).stdout.splitlines()[0]
    assert ("; up to " if above else "; about ") in headline


@either_side("busy_ns", 89 * MS, 91 * MS)
def test_an_all_clear_needs_a_gpu_that_idles_for_a_tenth_at_most(whywait, busy_ns, above):
    p = Program()
    with p.range("steady"):
        p.launch("step", busy_ns)
        p.compute(100 * MS)
    p.sync()

    text = whywait("report", "--range", "steady", p.save()).stdout
    assert ("No wait is worth fixing" in text) == above
    assert ("no all-clear: the GPU was idle for 11%" in text) != above


@either_side("saving_ns", 19 * MS, 21 * MS)
def test_start_up_does_not_drown_a_saving(report, saving_ns, above):
    p = Program("train.py")
    p.compute(10 * SECOND)
    lose(p, saving_ns)
    p.launch("rest", 11 * SECOND - p.now)
    p.sync()
    assert only(report(p.save()), "free")["severity"] == ("warning" if above else "note")


# Doubts about the savings.


@either_side("error_ns", 1_950 * US, 2_050 * US)
def test_a_replay_that_misses_by_2_percent_is_a_doubt(report, error_ns, above):
    p = Program()
    p.compute(10 * MS)
    p.launch("step", 10 * MS, delay=-error_ns)  # a skewed clock: it starts before its launch
    p.sync()
    p.compute_until(100 * MS)

    found = report(p.save())
    assert found["replay_error_ns"] == pytest.approx(error_ns, abs=10 * US)
    assert mentions(found["doubts"], "an unchanged replay misses") == above


@either_side("delay_ns", 5 * MS, 5 * MS + 1)
def test_work_that_starts_late_for_5_percent_of_the_run_is_a_doubt(report, delay_ns, above):
    p = Program()
    p.launch("step", delay=delay_ns)
    p.sync()
    p.compute_until(100 * MS)
    assert mentions(report(p.save())["doubts"], "another process may share it") == above


@either_side("lost", 10, 11)
def test_launches_without_a_gpu_record_are_a_doubt_above_1_percent(report, lost, above):
    p = Program()
    for index in range(lost + 1000):
        p.launch("step", US, recorded=index >= lost)
    p.sync()
    assert mentions(report(p.save())["doubts"], "no GPU record") == above


@either_side("idle_ns", 45 * MS, 55 * MS)
def test_a_short_run_is_said_to_have_no_fix_that_gains_1_ms(whywait, idle_ns, above):
    p = Program()
    p.launch("first", US)
    p.compute(idle_ns)
    p.launch("second", US)
    p.sync()

    least = "2%" if above else "1 ms in all"
    assert f"No fix was found that gains {least}," in whywait("report", p.save()).stdout
