"""One problem is one finding, on however many lines."""

import pytest
from idle_loops import loop_with, near
from made_up import (
    MS,
    US,
    Frame,
    Program,
    either_side,
    findings,
    only,
)


def making_calls(*calls):
    """Each call takes 1 ms in every step, on lines 1, 2 and so on."""

    def pause(p, _):
        for line, (name, *via) in enumerate(calls, 1):
            p.call(name, takes=MS, at=line, via=via)

    return loop_with(pause)


CUBLAS = "/usr/lib/libcublas.so.13"


@pytest.mark.parametrize(
    "calls",
    [
        [["cuGraphInstantiateWithFlags"], ["cuGraphDestroy"], ["cuGraphExecDestroy"]],
        [["cuEventCreate"], ["cuEventDestroy_v2"]],
        [["cuTexObjectCreate"], ["cuTexObjectDestroy"]],
        [
            ["cuDeviceGetAttribute", Frame("cublasCreate_v2", module=CUBLAS)],
            ["cuEventDestroy_v2", Frame("cublasDestroy_v2", module=CUBLAS)],
        ],
    ],
    ids=["graph", "event", "texture", "handle"],
)
def test_making_and_destroying_an_object_is_one_finding(report, calls):
    lead, *parts = findings(report(making_calls(*calls)), "slow-call")

    assert (lead["severity"], lead["site"]["line"]) == ("warning", 1)
    assert lead["saving_ns"] == near(len(calls) * 20 * MS)
    assert [(f["saving_ns"], f["part_of"]) for f in parts] == [(0, lead["id"])] * (len(calls) - 1)


def test_a_module_that_each_step_unloads_is_no_start_up(report):
    lead, part = findings(
        report(making_calls(["cuModuleLoadData"], ["cuModuleUnload"])), "module-load"
    )

    assert (lead["severity"], lead["site"]["line"], part["part_of"]) == ("warning", 1, lead["id"])
    assert lead["saving_ns"] == near(2 * 19 * MS)  # one load and one unload stay
    assert not only(report(making_calls(["cuModuleLoadData"])), "module-load")["saving_ns"]


def test_objects_of_two_kinds_are_two_findings(report):
    run = making_calls(["cuEventCreate"], ["cuGraphExecDestroy"], ["cuMemGetInfo"])
    slow = sorted(findings(report(run), "slow-call"), key=lambda f: f["site"]["line"])

    assert [f["saving_ns"] for f in slow] == [near(20 * MS)] * 3
    assert "builds an event" in slow[0]["message"]
    assert "destroys a graph" in slow[1]["message"]


def test_waits_that_only_pay_together_are_one_finding(report, whywait):
    p = Program()
    for _ in range(10):
        for line in range(1, 9):
            p.launch("part", MS, at=20)
            p.free(at=line)
        p.launch("short", US, at=21)
        p.compute(8 * MS)
    p.launch("last")
    p.sync()
    run = p.save()

    lead, *parts = findings(report(run), "free")
    assert (lead["severity"], lead["site"]["line"]) == ("warning", 1)
    assert lead["saving_ns"] == near(80 * MS)
    assert [(f["severity"], f["saving_ns"], f["part_of"]) for f in parts] == [("note", 0, 1)] * 7

    text = whywait("report", run).stdout
    assert (text.count("warning["), text.count(". and[free]")) == (1, 7)
    assert "together with the 7 lines below" in text


@either_side("first_ns", 2_400 * US, 2_600 * US)
def test_the_first_line_leads_if_it_waits_a_quarter_of_the_longest(report, first_ns, above):
    p = Program()
    for line, ns in [(1, first_ns), (2, 10 * MS)]:
        p.launch("part", ns, at=20)
        p.free(at=line)
    p.compute(2 * MS)
    p.launch("last")
    p.free(at=1)
    p.compute(20 * MS)
    p.launch("last")
    p.sync()

    (lead,) = [f for f in findings(report(p.save()), "free") if not f["part_of"]]
    assert lead["site"]["line"] == (1 if above else 2)
