"""Made-up loops in which the GPU idles, and what their tests share."""

import pytest
from made_up import MS, Frame, Program

PACKAGES = "/env/lib/python3.12/site-packages"
LOADER = [Frame("__next__", f"{PACKAGES}/torch/utils/data/dataloader.py", 700)]
DYNAMO = [Frame("_compile", f"{PACKAGES}/torch/_dynamo/convert_frame.py", 900)]
LINEAR = [Frame("forward", f"{PACKAGES}/torch/nn/modules/linear.py", 125)]


def near(ns, within=0.03):
    return pytest.approx(ns, rel=within)


def idle_ns(found, cause):
    return sum(entry["ns"] for entry in found["budget"]["idle"] if entry["cause"] == cause)


def assert_adds_up(budget):
    work_ns = budget["compute_ns"] + budget["transfer_ns"] + budget["communication_ns"]
    explained_ns = sum(entry["ns"] for entry in budget["idle"])
    assert work_ns + budget["idle_ns"] == budget["span_ns"]
    assert explained_ns + budget["unexplained_ns"] == budget["idle_ns"]


def timed_work(p, ns):
    """Work whose wait must stay, so that no fix but the one under test gains anything."""
    p.launch("step", ns, at=20)
    p.sync(at=21)
    p.read_clock(at=22)


def loop_with(pause, source="main.cu", steps=20, work_ns=10 * MS):
    p = Program(source)
    for step in range(steps):
        timed_work(p, work_ns)
        pause(p, step)
    timed_work(p, work_ns)
    return p.save()
