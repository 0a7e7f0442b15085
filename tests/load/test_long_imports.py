"""Another profiler's long trace gives the same report in slices as it does whole."""

import random

import pytest
from foreign import Export, event, on_gpu, runtime, write_json

STEPS, LAUNCHES, STEP_US = 150, 8, 1000
SLICE = 100


def pytorch_step(number):
    """Launches, and a wait for a value. The lengths vary, so that percentiles do."""
    at, first = 1000 + number * STEP_US + number % 7, 1 + number * (LAUNCHES + 2)
    yield event("user_annotation", f"ProfilerStep#{number}", at, STEP_US - 10)
    yield event("python_function", "train.py(12): step", at + 1, 800, {"Python id": first})
    for i in range(LAUNCHES):
        yield runtime("cudaLaunchKernel", at + 5 + 10 * i, 5, first + i)
        yield on_gpu("kernel", "work", at + 15 + 80 * i, 79, first + i)
    copy = first + LAUNCHES
    yield event("cpu_op", "aten::item", at + 95, 600, {"External id": copy})
    yield runtime("cudaMemcpyAsync", at + 100, 5, copy)
    yield on_gpu("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", at + 660, 2, copy, bytes=4)
    yield runtime("cudaStreamSynchronize", at + 110, 560, copy + 1)
    yield on_gpu("cuda_sync", "Stream Sync", at + 110, 560, copy + 1)


def pytorch_events():
    """As PyTorch writes them: one category after another."""
    events = [e for number in range(STEPS) for e in pytorch_step(number)]
    whole_run = event("python_function", "train.py(1): <module>", 900, STEPS * STEP_US + 200)
    return sorted([whole_run, *events], key=lambda e: e["cat"])


@pytest.fixture
def both(report, tmp_path):
    def read(content, **env):
        path = write_json(tmp_path, {"traceEvents": content}) if type(content) is list else content
        return [report(path, env={"WHYWAIT_SLICE": size, **env}) for size in (0, SLICE)]

    return read


def assert_agree(whole, cut):
    assert cut != whole  # in slices, a percentile is the mean of a narrow class
    for field in "counts", "notices", "complete", "wall_ns", "host_wait_ns", "gpu_busy_ns":
        assert cut[field] == whole[field], field
    assert cut["budget"]["idle_ns"] == whole["budget"]["idle_ns"]
    assert cut["steps"]["count"] == whole["steps"]["count"]

    def findings(report):
        fields = "cause", "stack", "count", "blocked_ns"
        return [[f[field] for field in fields] for f in report["findings"] if f["blocked_ns"]]

    assert findings(cut) == findings(whole) != []
    savings = [[f["saving_ns"] for f in r["findings"]] for r in (whole, cut)]
    assert savings[1] == pytest.approx(savings[0], rel=0.1)


def test_pytorch(both):
    assert_agree(*both(pytorch_events()))


def test_what_is_missing_is_counted_once_for_the_run(both):
    lost = {1 + step * (LAUNCHES + 2) for step in (20, 70, 120)}
    events = [
        e for e in pytorch_events() if e["cat"] != "kernel" or e["args"]["correlation"] not in lost
    ]
    whole, cut = both(events)

    assert cut != whole and cut["notices"] == whole["notices"]
    assert any("no kernel record for 3 of" in notice for notice in cut["notices"])


def test_a_graphs_capture_may_outlast_a_slice(both):
    captured = [runtime("cudaLaunchKernel", 100 + i, 0.5, 10_001 + i) for i in range(700)]
    begin = runtime("cudaStreamBeginCapture", 90, 1, 10_000)
    end = runtime("cudaStreamEndCapture", 850, 1, 11_000)
    whole, cut = both([begin, *captured, end, *pytorch_events()])

    assert cut != whole and cut["complete"] and cut["notices"] == whole["notices"]


def test_nsight(both, tmp_path):
    export = Export()
    for number in range(STEPS):
        at, first = number * STEP_US * 1000 + number**2 % 997, 1 + number * (LAUNCHES + 1)
        for i in range(LAUNCHES):
            export.call("cudaLaunchKernel", at + 10_000 * i, at + 10_000 * i + 5000, first + i)
            start = at + 15_000 + 80_000 * i
            export.on_gpu("KERNEL", start, start + 79_000, first + i)
        export.call("cudaFree", at + 100_000, at + 660_000, first + LAUNCHES)

    assert_agree(*both(export.write(tmp_path / "trace.sqlite")))


def with_shifted_gpu(events):
    return [{**e, "ts": e["ts"] - 500 * (e["pid"] == 1)} for e in events]


def with_other_clock(events):
    return [*events, runtime("cudaLaunchKernel", 1e10, 5, 99_999)]


def with_second_process(events):
    return [*events, runtime("cudaDeviceSynchronize", 5000, 5, 99_999, pid=41, tid=41)]


def with_lost_kernels(events):
    return [e for e in events if e["cat"] != "kernel" or e["args"]["correlation"] % 10 != 1]


@pytest.mark.parametrize(
    "flawed", [with_shifted_gpu, with_other_clock, with_second_process, with_lost_kernels]
)
def test_a_flawed_trace_is_taken_whole(flawed, both):
    whole, cut = both(flawed(pytorch_events()))
    assert cut == whole


@pytest.mark.parametrize(("steps", "is_whole"), [(60, False), (600, True)])
def test_so_is_one_in_no_order_of_time(steps, is_whole, both):
    """Each slice would read the whole file, and the longer one has too many slices for that."""
    events = [e for number in range(steps) for e in pytorch_step(number)]
    random.Random(1).shuffle(events)
    whole, cut = both(events)

    assert (cut == whole) == is_whole


def test_and_one_that_finds_no_room_in_tmpdir(both, tmp_path):
    whole, cut = both(pytorch_events(), TMPDIR=tmp_path / "missing")
    assert cut == whole
