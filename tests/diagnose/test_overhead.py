"""whywait's own cost is `overhead`: once, wherever it shows, and no finding or change."""

import pytest
from idle_loops import assert_adds_up, near
from made_up import GIL, LOCK, MS, PROFILER, RUNNING, SLEEPING, US, Kind, Program, findings

COST_NS = 1400  # of a call, where the recording does not say


def overhead_ns(found):
    assert_adds_up(found["budget"])
    return found["budget"]["overhead_ns"]


def test_a_gap_that_begins_after_its_launch_has_returned(report):
    """Each launch comes 6 µs after the last, and its kernel starts 3 µs after it has returned."""
    p = Program()
    for _ in range(1000):
        p.compute(4 * US)
        p.launch("small", 3 * US, delay=3 * US, at=1)

    assert overhead_ns(report(p.save())) == near(1000 * COST_NS)


def test_a_call_that_spans_two_gaps_counts_once(report):
    p = Program()
    for _ in range(1000):
        p.compute(5 * US)
        p.upload(4, at=1, takes=10 * US)

    assert overhead_ns(report(p.save())) == near(1000 * COST_NS)


def read_upload(thread, ns):
    """The recorder's marked work after a call."""
    thread._add(Kind.MARK, "qqII", thread.now, thread.now + ns, PROFILER, 0)
    thread.compute(ns, at=30)


def test_marked_work_between_two_calls(report):
    p = Program("train.py")
    for step in range(200):
        p.upload(4, at=10)
        if step < 100:
            read_upload(p, 2 * MS)
        p.launch("step", 3 * MS, at=11)
        p.download(4, at=12)

    found = report(p.save())
    assert overhead_ns(found) == near(100 * 2 * MS)
    assert not findings(found, "host-code")
    assert found["steps"]["change"] is None


def loop_beside_reader(state_of_step):
    """In its first half, each step of the script pauses while a worker reads an upload."""
    p = Program("train.py")
    worker = p.thread()
    for step in range(200):
        # Calls that overlap: the two threads do not take turns.
        worker.join(p)
        worker.record_event(at=20)
        p.record_event(at=10)
        if step < 100:
            read_upload(worker, 2 * MS)
            p.sleep(2 * MS, state_of_step(step), at=11)
        worker.record_event(at=21)
        p.launch("step", 3 * MS, at=12)
        p.download(4, at=13)
    return p.save()


@pytest.mark.parametrize("state", [LOCK, GIL, RUNNING, SLEEPING])
def test_marked_work_holds_up_only_threads_that_wait_for_a_thread(report, state):
    found = report(loop_beside_reader(lambda _: state))
    is_held_up = state in (LOCK, GIL)

    assert (overhead_ns(found) > 190 * MS) == is_held_up
    assert bool(findings(found, "host-code")) != is_held_up
    assert (found["steps"]["change"] is None) == is_held_up


@pytest.mark.parametrize(("waiting_steps", "is_held_up"), [(50, False), (51, True)])
def test_most_of_a_threads_samples_must_show_it_waiting(report, waiting_steps, is_held_up):
    found = report(loop_beside_reader(lambda step: LOCK if step < waiting_steps else RUNNING))
    assert (overhead_ns(found) > 190 * MS) == is_held_up
