"""A loop of which the GPU times only a part: nothing that happens in the rest is missed."""

import json
from pathlib import Path

import pytest
from made_up import MS, mentions, only
from paths import BUILD

LOOPS = BUILD / "tests/inject/record/loops"
SOURCE = Path(__file__).with_name("loops.c").read_text().splitlines()

pytestmark = pytest.mark.usefixtures("guest")


def line_of(mark):
    return next(n for n, line in enumerate(SOURCE, 1) if f"/* mark: {mark} */" in line)


@pytest.fixture
def run_loop(whywait, tmp_path):
    def run(scene, options=(), seconds=20):
        done = whywait("--json", "report.json", *options, LOOPS, scene, str(seconds))
        return done.stdout.split(), json.loads((tmp_path / "report.json").read_text())

    return run


def test_counted_launches_are_in_the_report(run_loop):
    (launches, mode), report = run_loop("plain")
    assert mode == "counted"
    assert report["counts"]["kernels"] == int(launches)
    assert report["complete"]
    assert mentions(report["notices"], "--time-all")


def test_a_copy_is_timed_after_a_long_row(run_loop):
    (_, mode), report = run_loop("copy")
    assert mode == "counted"
    assert report["budget"]["transfer_ns"] > 0


def test_time_all(run_loop):
    (launches, mode), report = run_loop("plain", options=["--time-all"], seconds=0.3)
    assert mode == "timed"
    assert report["counts"]["kernels"] == int(launches)
    assert not mentions(report["notices"], "--time-all")


# The slow launch is seen only if it falls into a timed stretch, as it can on a loaded machine.
@pytest.mark.parametrize(
    ("scene", "ms", "marks"), [("slow", 300, [None, "layer"]), ("new", 100, ["rare"])]
)
def test_a_slow_step_has_its_cause_and_never_a_wrong_line(run_loop, scene, ms, marks):
    _, report = run_loop(scene)
    slow = [o for o in report["steps"]["outliers"] if o["cause"] == "gpu-work"]
    outlier = max(slow, key=lambda o: o["ns"])
    assert outlier["ns"] >= ms * MS
    assert (outlier["site"] or {}).get("line") in [mark and line_of(mark) for mark in marks]


def test_a_refused_launch_has_its_line(run_loop):
    _, report = run_loop("refused")
    assert only(report, "launch-failed")["site"]["line"] == line_of("refused")


def test_a_fault_has_its_suspect(run_loop):
    _, report = run_loop("fault")
    assert only(report, "device-fault")["site"]["line"] == line_of("layer")


def test_a_no_wait_range_ends_the_counting(run_loop):
    """The program exits with 1 if kernels are still not timed at its end."""
    (_, mode), report = run_loop("no-wait")
    assert mode == "counted"
    assert only(report, "no-wait-violated")["site"]["line"] == line_of("wait")
