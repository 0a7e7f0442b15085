"""Programs to cut into slices, and what their two reports must have in common."""

import pytest
from made_up import US

ADDRESSES = 38

# Each cut may move a saving by about what one step has to win, and there is one in 50 steps or so.
SAVING_TOLERANCE = 0.03


def place(entry):
    return entry["cause"], (entry["site"] or {}).get("line")


def by_place(report):
    return {place(finding): finding for finding in report["findings"]}


def assert_same_budget(whole, cut):
    """Where a cut splits a gap, the recorder's microsecond is taken out of either half."""
    for field in "span_ns", "compute_ns", "transfer_ns", "communication_ns", "idle_ns", "devices":
        assert cut["budget"][field] == whole["budget"][field], field

    idle = [{place(entry): entry["ns"] for entry in r["budget"]["idle"]} for r in (whole, cut)]
    for entry in idle[0].keys() | idle[1].keys():
        assert idle[1].get(entry, 0) == pytest.approx(idle[0].get(entry, 0), abs=30 * US), entry


def assert_same_totals(whole, cut):
    for field in "wall_ns", "judged_ns", "host_wait_ns", "gpu_busy_ns", "complete", "counts":
        assert cut[field] == whole[field], field
    assert_same_budget(whole, cut)

    if whole["steps"]:
        for field in "median_ns", "p95_ns":
            assert cut["steps"].pop(field) == pytest.approx(whole["steps"].pop(field), rel=0.004)
    assert cut["steps"] == whole["steps"]


def assert_same(whole, cut):
    assert_same_totals(whole, cut)
    assert cut["predicted_saving_ns"] == about(whole["predicted_saving_ns"])
    assert by_place(cut).keys() == by_place(whole).keys()

    for key, finding in by_place(whole).items():
        other = by_place(cut)[key]
        for field in "severity", "blocked_ns", "part_of", "waited_for":
            assert other.get(field) == finding.get(field), (key, field)
        assert other["saving_ns"] == about(finding["saving_ns"]), key

        # A cut may leave a hidden wait with nothing to hide it.
        slack = 0.02 if finding["cause"] != "launch-bound" and not finding["blocked_ns"] else 0
        assert other["count"] == pytest.approx(finding["count"], rel=slack), key


def about(ns):
    return pytest.approx(ns, rel=SAVING_TOLERANCE, abs=100 * US)


def plain_step(p, ns=300 * US):
    for _ in range(3):
        p.launch("layer", ns, at=10)
    p.download(4, at=11)
    p.compute(200 * US)


def plain_loop(p, steps):
    for _ in range(steps):
        plain_step(p)


def finish(p):
    p.launch("last", at=98)
    p.sync(at=99)
    return p.save()


def launch_with(p, buffer, ns, **options):
    key = buffer.address | 1
    p.recording.add(ADDRESSES, "QIIQ", key, 0, 1, buffer.address)
    p.launch("step", ns, operands=(key, 0, 0, 0), **options)
