"""Counted steps under the real CUPTI, which must bear being switched inside a call."""

import json

import pytest


@pytest.mark.parametrize(("scene", "counts"), [("launches", True), ("replays", False)])
def test_it_agrees_with_timing_every_kernel(scene, counts, program, whywait, tmp_path):
    def record(*options):
        done = whywait("--json", "report.json", *options, program("decode"), scene)
        return done.stdout.splitlines()[-1], json.loads((tmp_path / "report.json").read_text())

    (timed_total, timed), (counted_total, counted) = record("--time-all"), record()

    assert counted_total == timed_total
    assert any("--time-all" in notice for notice in counted["notices"]) == counts
    assert counted["complete"]
    assert counted["counts"]["kernels"] == timed["counts"]["kernels"]
    assert counted["steps"]["count"] == pytest.approx(timed["steps"]["count"], abs=5)
    assert counted["budget"]["compute_ns"] == pytest.approx(timed["budget"]["compute_ns"], rel=0.2)
    assert counted["budget"]["transfer_ns"] == pytest.approx(
        timed["budget"]["transfer_ns"], rel=0.2
    )

    # A kernel that is new is timed, so its step has a line.
    slow = [o for o in counted["steps"]["outliers"] if o["cause"] == "gpu-work" and o["site"]]
    assert len(slow) >= 2
