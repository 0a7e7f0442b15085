"""Tracing is switched on and off under threads that never rest."""

import pytest


@pytest.mark.parametrize(("options", "windows"), [("--paused", 40), ("--no-report --keep 0.1", 6)])
def test_threads_are_recorded_after_many_switches(
    options, windows, whywait, report, build, standin, tmp_path
):
    whywait("-o", "trace", *options.split(), build / "tests/inject/record/switching", windows)
    assert len(list(tmp_path.glob("earlier.*.wwt"))) == windows - 1

    found = report(*tmp_path.glob("last.*.wwt"))
    assert found["complete"]
    assert found["counts"]["kernels"] >= 4 * 4
    assert [f for f in found["findings"] if f["severity"] == "error"] == []


def test_a_child_can_close_its_window_whatever_was_locked_at_the_fork(whywait, build, standin):
    done = whywait("--paused", build / "tests/inject/record/forking")
    closed, forks = map(int, done.stdout.split())

    # Among the locks are those of the buffers, the files, the allocations and the switch.
    assert closed == forks >= 4
