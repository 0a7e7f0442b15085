"""The Perfetto export, held to the rules by which Perfetto reads Chrome's trace format."""

import json
import random
import sys
from bisect import bisect_right
from collections import defaultdict

import pytest
from made_up import MS, either_side
from paths import DATA, ROOT
from runs import Run, many_waits, taking_turns

sys.path += [str(ROOT / "tests/job"), str(ROOT / "tests/load")]
import foreign
import made_up_job


def assert_nested(slices):
    """Perfetto drops a slice that partly overlaps another. Each gets its `depth`."""
    around = []
    for one in sorted(slices, key=lambda one: (one["start"], -one["end"])):
        while around and around[-1]["end"] <= one["start"]:
            around.pop()
        assert not around or one["end"] <= around[-1]["end"]
        one["depth"] = len(around)
        around.append(one)


class Export:
    """Checks what must hold of every export. Times are nanoseconds."""

    def __init__(self, text):
        self.events = json.loads(text)["traceEvents"]
        self.tracks, self.names, ends = defaultdict(list), {}, defaultdict(dict)
        for event in self.events:
            event["start"] = round(event.get("ts", 0) * 1000)
            if event["ph"] == "X":
                event["end"] = event["start"] + round(event["dur"] * 1000)
                if event["cat"] != "resumption":
                    self.tracks[event["pid"], event["tid"]].append(event)
            elif event["ph"] == "M":
                self.names[event["pid"], event.get("tid")] = event["args"]["name"]
            elif event["ph"] in "sf":
                assert event["ph"] not in ends[event["id"]]
                ends[event["id"]][event["ph"]] = event
        for (pid, tid), slices in self.tracks.items():
            assert (pid, tid) in self.names and (pid, None) in self.names
            assert (tid, None) not in self.names
            assert all(0 <= one["start"] <= one["end"] for one in slices)
            assert_nested(slices)
        resumptions = {(e["tid"], e["end"]): e for e in self.slices("resumes")}
        assert all(self.around(e)["end"] == e["end"] for e in resumptions.values())
        for flow in ends.values():
            target = self.around(flow["f"])
            if flow["f"]["name"] == "wait":
                target = resumptions[target["tid"], target["end"]]
            # Perfetto would turn the flow round if its target started first.
            assert flow["s"]["start"] < target["start"] <= flow["f"]["start"]
        self.flows = [
            (f["s"]["name"], self.around(f["s"]), self.around(f["f"])) for f in ends.values()
        ]

    def around(self, event):
        """The outermost slice around an event."""
        slices = self.tracks[event["pid"], event["tid"]]
        found = slices[bisect_right(slices, event["start"], key=lambda one: one["start"]) - 1]
        assert found["start"] <= event["start"] < max(found["end"], found["start"] + 1)
        return found

    def slices(self, name):
        found = (event for event in self.events if event["ph"] == "X" and event["name"] == name)
        return sorted(found, key=lambda event: event["start"])

    def depths(self):
        return [event["args"]["operations"] for event in self.events if event["ph"] == "C"]


@pytest.fixture
def export(whywait, tmp_path):
    def of(*traces):
        files = [
            trace.write(tmp_path / f"{i}.json") if isinstance(trace, Run) else trace
            for i, trace in enumerate(traces)
        ]
        return Export(whywait("report", "--perfetto", "-", *files).stdout)

    return of


def test_flows_run_from_launch_to_kernel_to_wait(export):
    x = export(taking_turns())
    launches, kernels, waits = map(x.slices, ["cudaLaunchKernel", "relax", "cudaFree"])
    expected = [("launch", *pair) for pair in zip(launches, kernels, strict=True)]
    expected += [("wait", *pair) for pair in zip(kernels, waits, strict=True)]
    assert len(x.flows) == len(expected) == 20
    assert all(flow in x.flows for flow in expected)
    assert {kernel["dur"] for kernel in kernels} == {20_000}
    assert waits[0]["args"] == {
        "site": "train.py:15",
        "cause": "free",
        "finding": 1,
        "waited_ns": pytest.approx(20e6, rel=0.001),
    }


def test_the_counter_follows_the_queue(export):
    run = Run()
    for _ in range(5):
        run.launch("queued", 1000)
    run.wait()
    assert export(run).depths() == [1, 2, 3, 4, 5, 4, 3, 2, 1, 0]


def test_overlapping_slices_get_as_few_lanes_as_they_need(export):
    run, pick = Run(), random.Random(1)
    run.call("cudaGraphLaunch", 5)
    spans = [(1010 + pick.randrange(2000), 1 + pick.randrange(60)) for _ in range(300)]
    for start, length in spans:
        run.kernel("node", start, length, stream=7)
        run.add("user_annotation", "phase", start, length)
    run.wait()
    x = export(run)
    deepest = max(sum(s <= at < s + n for s, n in spans) for at, _ in spans)
    for name in ("node", "phase"):
        assert sorted(one["dur"] for one in x.slices(name)) == sorted(n for _, n in spans)
    assert len({one["tid"] for one in x.slices("node")}) == deepest > 3
    assert sum(kind == "launch" for kind, _, _ in x.flows) == 300


def test_ranks_keep_apart_and_share_their_findings(export):
    x = export(taking_turns(rank=0), taking_turns(rank=1, kernel_us=5000))
    processes = {name for (_, tid), name in x.names.items() if tid is None}
    assert processes == {"rank 0: host", "rank 0: GPU", "rank 1: host", "rank 1: GPU"}
    assert [wait["args"]["finding"] for wait in x.slices("cudaFree")] == [1] * 20
    assert len(x.flows) == 40
    for _, source, target in x.flows:
        assert x.names[source["pid"], None][:6] == x.names[target["pid"], None][:6]


def test_operators_stack_up_under_their_callers(export):
    x = export(DATA / "training.json.gz")
    operators = [event for event in x.events if event.get("cat") == "operator"]
    assert {"aten::item", "aten::addmm"} <= {operator["name"] for operator in operators}

    item = max(x.slices("aten::item"), key=lambda one: one["dur"])
    assert item["depth"] > 0 and x.names[item["pid"], item["tid"]].endswith(", stack")
    assert any(item["start"] <= w["start"] < item["end"] for w in x.slices("cudaStreamSynchronize"))


def test_steps_and_the_causes_of_idling(export, report, tmp_path):
    x, found = export(taking_turns()), report(tmp_path / "0.json")

    steps = [event for event in x.events if event.get("cat") == "step"]
    assert [step["name"] for step in steps] == [f"step {n}" for n in range(1, 11)]
    assert sum(step["end"] - step["start"] for step in steps) == found["budget"]["span_ns"]

    # Each wait leaves the GPU idle for as long as the host then computes.
    longest = found["budget"]["idle"][0]
    gaps = [gap for gap in x.slices(longest["cause"]) if gap["cat"] == "idle"]
    assert sum(gap["end"] - gap["start"] for gap in gaps) == pytest.approx(longest["ns"], rel=0.01)
    assert {x.names[gap["pid"], None][-3:] for gap in gaps} == {"GPU"}


@pytest.mark.parametrize(
    ("on_gpu", "name", "kind"),
    [(False, "MPI_Allreduce", "collective"), (True, "ncclDevKernel_AllReduce", "nccl")],
)
def test_ranks_leave_a_collective_together(export, on_gpu, name, kind):
    """The made-up ranks' clocks are seconds apart."""
    x = export(*made_up_job.training(on_gpu, sleeps={2: 8 * MS}).save())
    ends = defaultdict(list)
    for collective in x.slices(name):
        assert collective["cat"] == kind
        ends[collective["pid"]].append(collective["end"])

    assert [len(of_rank) for of_rank in ends.values()] == [made_up_job.STEPS] * 4
    assert all(max(one) - min(one) < 5000 for one in zip(*ends.values(), strict=True))


@either_side("later_s", 86_399, 86_401)
def test_processes_that_never_meet_keep_their_own_clocks(export, later_s, above):
    runs = Run(), Run()
    runs[1].now += later_s * 1e6
    for run in runs:
        run.launch("solve", 100)
        run.wait()

    first, second = export(*runs).slices("solve")
    assert second["start"] - first["start"] == (0 if above else later_s * 10**9)


def test_nsight_exports_count_from_their_sessions_starts(export, tmp_path):
    for name, start_ns in ("a.sqlite", 10**18), ("b.sqlite", 10**18 + 7000):
        session = foreign.Export()
        session.launch(100, 1)
        session.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=start_ns)
        session.write(tmp_path / name)

    first, second = export(tmp_path / "a.sqlite", tmp_path / "b.sqlite").slices("work")
    assert second["start"] - first["start"] == 7000


def test_several_streams(export):
    x = export(many_waits(steps=20, sites=2, launches=30))
    waits = [(work, wait) for kind, work, wait in x.flows if kind == "wait"]
    assert len(waits) == 21
    assert all(0 < wait["end"] - work["end"] < 10_000 for work, wait in waits)
    assert min(x.depths()) == x.depths()[-1] == 0


def test_real_recordings(export):
    x = export(DATA / "scenes", *DATA.glob("random_*.wwt"))
    pairs = {(kind, source["cat"], target["cat"]) for kind, source, target in x.flows}
    assert {("wait", "untimed", "call"), ("wait", "kernel", "held")} <= pairs
    assert {source for kind, source, _ in pairs if kind == "launch"} == {"call"}
    assert max(x.depths()) > 700  # the full queue


def test_names_stay_text(export):
    name = '</script>"\\\n\u2028é'
    assert len(export(taking_turns(span=name)).slices(name)) == 10
