"""What the importer makes of PyTorch's traces."""

import json

import pytest
from foreign import (
    event,
    functions,
    noted,
    on_gpu,
    pick,
    refusal,
    runtime,
    trace,
    training_step,
    write_json,
)


@pytest.fixture
def imported(tmp_path):
    return lambda *events: trace(write_json(tmp_path, {"traceEvents": events}))


def test_a_training_step(tmp_path):
    t = trace(write_json(tmp_path, training_step()))
    assert pick(t, "pid", "rank", "waits_for_ranks", "end") == (40, 3, True, 1_000_000)
    assert pick(t, "api_records", "kernel_records") == (3, 1)
    assert not any(pick(t, "exited", "shows_start", "shows_results", "shows_arguments"))
    assert t["devices"] == [{"id": 1, "name": "Test GPU", "sms": 132, "threads_per_sm": 2048}]
    assert t["ranges"] == [{"start": 1000, "end": 991_000, "name": "ProfilerStep#1"}]

    launch, copy, wait = t["calls"]
    assert pick(launch, "start", "end", "thread_name") == (10_000, 15_250, "python3")
    assert pick(launch, "stream", "stream_kind") == (7, "legacy")
    (kernel,) = launch["ops"]
    assert pick(kernel, "start", "end", "name") == (20_000, 900_500, "müll<𝛂>")
    assert pick(kernel, "grid", "block", "shared", "registers") == ([4, 2, 1], [128, 1, 1], 64, 32)
    assert pick(copy, "direction", "memory", "bytes") == ("D2H", "pinned", 4)

    assert functions(launch) == ["aten::mul", "step"]
    assert [
        pick(f, "kind", "function", "file", "line", "line_is_first") for f in wait["stack"]
    ] == [
        ("operator", "aten::item", "", 0, False),
        ("python", "Tensor.item", "", 0, False),
        ("python", "step", "/w/train (2).py", 12, True),
    ]
    assert wait["stream"] is None
    assert noted(t, "enable_cuda_sync_events") and not noted(t, "with_stack")


def test_the_bare_array_of_2021(tmp_path):
    thread = {"tid": "3340707648"}
    stack = "torch/nn/functional.py(1753): linear;train.py(31): <module>;"
    kernel = {"ph": "X", "cat": "Kernel", "name": "gemm", "pid": 0, "tid": "stream 20"}
    events = [
        event("Operator", "ProfilerStep#5", 0, 100, {"Call stack": "old.py(1): f"}, **thread),
        event("Operator", "my label", 1, 98, {"Call stack": "train.py(30): <module>"}, **thread),
        event("Operator", "aten::linear", 5, 30, {"Call stack": stack}, **thread),
        event("Operator", "aten::addmm", 6, 20, {"Call stack": stack}, **thread),
        event("Runtime", "cudaLaunchKernel", 10, 5, {"correlation": 9}, **thread),
        {**kernel, "ts": 20, "dur": 3, "args": {"device": 0, "stream": 20, "correlation": 9}},
    ]
    t = trace(write_json(tmp_path, events))
    (call,) = t["calls"]
    assert pick(call, "thread", "stream", "stream_kind") == (3340707648, 20, "non-blocking")
    assert functions(call) == ["aten::addmm", "aten::linear", "linear", "<module>"]
    assert pick(call["stack"][-1], "file", "line", "line_is_first") == ("train.py", 31, False)
    assert [r["name"] for r in t["ranges"]] == ["ProfilerStep#5"]


@pytest.mark.parametrize(
    ("first", "second", "apart_ns"),
    [
        ("1712195495896244.501", "1712195495896244.503", 2),
        ("1712195495896244.50149", "1.712195495896245001e15", 500),
        ("-2.5", '"1E+1"', 12_500),
        ("0", "25e-3", 25),
    ],
)
def test_times_are_exact(tmp_path, first, second, apart_ns):
    path = write_json(tmp_path, [runtime("cudaFree", "A", 0, 1), runtime("cudaFree", "B", 0, 2)])
    path.write_text(path.read_text().replace('"A"', first).replace('"B"', second))
    assert [call["start"] for call in trace(path)["calls"]] == [0, apart_ns]


def test_records_without_valid_times_are_counted_and_left_out(imported):
    now = 1_700_000_000_000_000
    t = imported(
        runtime("cudaLaunchKernel", now, 5, 1),
        on_gpu("kernel", "never started", 0, now, 1),
        on_gpu("kernel", "wrapped around", now, 18446744073709551, 1),
        runtime("cudaFree", None, 5, 2),
        event("cpu_op", "aten::add", now, "N/A"),
    )
    assert pick(t, "api_records", "kernel_records", "dropped_records", "end") == (2, 2, 3, 5000)
    assert noted(t, "no valid times for 4") and noted(t, "no kernel record for 1")


def test_sync_records_name_streams_and_events(imported):
    def waits_for(record):
        return {"wait_on_stream": 20, "wait_on_cuda_event_record_corr_id": record}

    t = imported(
        runtime("cudaEventRecord", 1, 1, 1),
        runtime("cudaStreamWaitEvent", 3, 1, 2),
        on_gpu("cuda_sync", "Stream Wait Event", 3, 1, 2, 7, **waits_for(1)),
        runtime("cudaEventSynchronize", 5, 1, 3),
        on_gpu("cuda_sync", "Event Sync", 5, 1, 3, -1, **waits_for(1)),
        runtime("cudaStreamSynchronize", 7, 1, 4),
        on_gpu("cuda_sync", "Stream Sync", 7, 1, 4, 20),
        runtime("cudaDeviceSynchronize", 9, 1, 5),
        on_gpu("cuda_sync", "Context Sync", 9, 1, 5, 4294967295),
    )
    assert [call["stream"] for call in t["calls"]] == [20, 7, None, 20, None]
    assert [call["object"] for call in t["calls"]] == [1, 1, 1, 0, 0]
    assert t["shows_arguments"]


def test_an_event_recorded_before_the_trace_is_unknown(imported):
    t = imported(
        runtime("cudaEventSynchronize", 5, 1, 3),
        on_gpu("cuda_sync", "Event Sync", 5, 1, 3, -1, wait_on_cuda_event_record_corr_id=1),
    )
    assert t["calls"][0]["object"] == 0
    assert noted(t, "inferred") and not noted(t, "enable_cuda_sync_events")


@pytest.mark.parametrize(
    ("name", "direction", "memory"),
    [
        ("HtoD (Pageable -> Device)", "H2D", "pageable"),
        ("HtoA (Pinned -> Array)", "H2D", "pinned"),
        ("DtoH (Device -> Pageable)", "D2H", "pageable"),
        ("DtoH (Device -> Unknown)", "D2H", "unknown"),
        ("HtoH (Pinned -> Pageable)", "H2H", "pageable"),
        ("PtoP (Device -> Device)", "D2D", "device"),
    ],
)
def test_copies(imported, name, direction, memory):
    t = imported(
        runtime("cudaMemcpyAsync", 1, 1, 1), on_gpu("gpu_memcpy", f"Memcpy {name}", 2, 1, 1)
    )
    assert pick(t["calls"][0], "direction", "memory") == (direction, memory)


def test_calls_named_invalid_go_by_their_number(imported):
    t = imported(
        *(event("cuda_runtime", "INVALID", n, 1, {"cbid": n, "correlation": n}) for n in (430, 999))
    )
    assert [call["name"] for call in t["calls"]] == ["cudaLaunchKernelExC", "CUDA call 999"]


def test_graphs(imported):
    t = imported(
        runtime("cudaStreamBeginCapture", 1, 1, 1),
        runtime("cudaLaunchKernel", 3, 1, 2, tid=41),
        runtime("cudaStreamEndCapture", 5, 1, 3),
        runtime("cudaGraphLaunch", 7, 1, 4),
        *(on_gpu("kernel", "node", 10 + n, 1, 4) for n in range(3)),
    )
    assert [call["captured"] for call in t["calls"]] == [False, True, False, False]
    assert len(t["calls"][3]["ops"]) == 3
    assert not noted(t, "no kernel record")


def test_a_trace_that_starts_mid_run(imported):
    t = imported(on_gpu("kernel", "early", 1, 50, 5), runtime("cudaDeviceSynchronize", 9, 45, 9))
    assert [call["unseen"] for call in t["calls"]] == [True, False]
    assert t["api_records"] == 1 and noted(t, "no launch record for 1")


def test_overhead_goes_to_the_call_that_contains_it(imported):
    t = imported(
        runtime("cudaLaunchKernel", 0, 100, 1),
        runtime("cudaEventSynchronize", 5, 500, 2, tid=41),
        runtime("cudaEventQuery", 8, 3, 3, tid=42),
        runtime("cudaLaunchKernel", 200, 100, 4),
        event("overhead", "Command Buffer Full", 10, 80, pid=-1, tid=0),
        event("overhead", "Lazy Function Loading", 210, 80, pid=-1, tid=0),
    )
    assert [call["queue_full"] for call in t["calls"]] == [True, False, False, False]
    assert [call["loaded"] for call in t["calls"]] == [False, False, False, True]


def test_stacks_survive_rounded_times_and_keep_to_their_thread(imported):
    t = imported(
        event("cpu_op", "inner", 10, 10, {"External id": 3}),
        event("cpu_op", "outer", 10, 10, {"External id": 2}),
        event("python_function", "<built-in function run>", 10, 10, {"Python id": 9}),
        event("cpu_op", "before", 5, 6, {"External id": 1}),
        event("cpu_op", "elsewhere", 0, 99, tid=-41),
        runtime("cudaFree", 10, 11, 1),
        runtime("cudaFree", 30, 1, 2),
    )
    assert [functions(call) for call in t["calls"]] == [["inner", "outer", "run"], []]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (b'"a\tb\nc"', "a\tb\nc"),
        (rb'"C:\Users\u12"', r"C:\Users\u12"),
        (b'"say "hi" now"', 'say "hi" now'),
        (rb'"\"\\\/\ud83d\ude00\ud83d\u0000."', '"\\/\U0001f600\ufffd\ufffd.'),
        (b'"caf\xe9"', "caf\ufffd"),
        (b'"' + b"x" * 1_000_000 + b'"', "x" * 1_000_000),
    ],
    ids=["controls", "backslashes", "quotes", "escapes", "latin-1", "long"],
)
def test_strings_as_pytorch_writes_them(tmp_path, written, read):
    path = write_json(tmp_path, [event("cpu_op", "N", 0, 9), runtime("cudaFree", 1, 1, 1)])
    path.write_bytes(path.read_bytes().replace(b'"N"', written))
    assert functions(trace(path)["calls"][0]) == [read]


@pytest.mark.parametrize("value", ["N/A", "inf", "-nan", "", "[1, ]", '{"a": [{}], }'])
def test_values_that_are_not_json(tmp_path, value):
    path = write_json(tmp_path, training_step())
    expected = trace(path)
    path.write_text(path.read_text().replace('"cbid": 1', f'"rate": {value}'))
    assert trace(path) == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ([runtime("hipLaunchKernel", 1, 1, 1)], "AMD's HIP"),
        ([event("cpu_op", "aten::add", 1, 1)], "CPU-only PyTorch"),
        ([{"ph": "X", "name": "aten::add", "pid": "CPU functions"}], "CPU-only PyTorch"),
        ([on_gpu("kernel", "k", 1, 1, 1)], "GPU work but no CUDA calls"),
        ({"traceEvents": [event("v8", "Compile", 1, 1)]}, "Chrome trace from something other"),
        ({"findings": []}, "JSON, but not a trace"),
        ([1, 2], "JSON, but not a trace"),
        ([runtime("cudaFree", 1712195495896244501, 1, 1)], "in microseconds"),
        ([runtime("cudaFree", 1, 1, 1, pid=pid) for pid in (1, 2)], "each rank's own file"),
    ],
)
def test_what_is_no_cuda_trace_is_named(tmp_path, content, words):
    assert words in refusal(write_json(tmp_path, content))


def test_damage_is_placed(tmp_path):
    path = tmp_path / "comma.json"
    text = json.dumps(training_step()).replace("5.25", "5,25")
    path.write_text(text)
    assert f"damaged JSON at byte {text.index('5,25') + 2}" in refusal(path)
    path.write_text(json.dumps(training_step()) * 2)
    assert "more follows" in refusal(path)
