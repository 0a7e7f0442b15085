"""What the threads of an imported trace did between their CUDA calls."""

import json

import pytest
from foreign import Export, event, functions, global_id, noted, on_gpu, runtime, trace, write_json
from idle_loops import idle_ns, near
from made_up import MS, either_side, only

LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"


def python(name, ts, dur, **place):
    return event("python_function", name, ts, dur, **place)


def pytorch(folder, *events, length=1000):
    calls = [runtime("cudaMalloc", 0, 1, 1), runtime("cudaMalloc", length - 1, 1, 2)]
    return trace(write_json(folder, [*calls, *events]))


def samples(t, unit=1):
    return [
        (s["start"] / unit, s["end"] / unit, s["state"], "<".join(functions(s)))
        for s in t["samples"]
    ]


def test_each_sample_covers_the_time_in_which_a_span_was_innermost(tmp_path):
    t = pytorch(
        tmp_path,
        event("user_annotation", "ProfilerStep#3", 5, 900),
        python("train.py(1): step", 10, 800),
        event("cpu_op", "aten::mul", 100, 50),
        runtime("cudaLaunchKernel", 110, 20, 3),
        event("cpu_op", "inside the call", 112, 2),
        python("worker.py(1): no_cuda", 10, 800, tid=41),
    )
    assert samples(t, 1000) == [
        (10, 100, "running", "step"),
        (100, 112, "running", "aten::mul<step"),
        (114, 150, "running", "aten::mul<step"),
        (150, 810, "running", "step"),
    ]
    assert t["samples"][1]["stack"] == t["calls"][1]["stack"]
    assert [r["name"] for r in t["ranges"]] == ["ProfilerStep#3"]


def test_an_annotation_outlives_the_function_that_opens_it(tmp_path):
    t = pytorch(
        tmp_path,
        python("dataloader.py(1): __next__", 10, 100),
        python("profiler.py(1): __enter__", 20, 10),
        event("user_annotation", LOADER, 25, 70),
        python("<built-in method poll of select.poll object at 0x7f>", 40, 40),
        python("profiler.py(9): __exit__", 90, 10),
    )
    assert samples(t, 1000) == [
        (10, 20, "running", "__next__"),
        (20, 25, "running", "__enter__<__next__"),
        (25, 30, "poll", f"{LOADER}<__enter__<__next__"),
        (30, 40, "poll", f"{LOADER}<__next__"),
        (40, 80, "poll", f"select.poll.poll<{LOADER}<__next__"),
        (80, 90, "poll", f"{LOADER}<__next__"),
        (90, 95, "running", f"__exit__<{LOADER}<__next__"),
        (95, 100, "running", "__exit__<__next__"),
        (100, 110, "running", "__next__"),
    ]


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("function sleep", "sleeping"),
        ("method acquire of _thread.lock object at 0x7f", "lock"),
        ("method acquire of _multiprocessing.SemLock object at 0x7f", "poll"),
        ("function select", "poll"),
        ("method select of type object at 0x7f", "running"),
        ("method read of _io.BufferedReader object at 0x7f", "io"),
        ("method read of _io.BytesIO object at 0x7f", "running"),
    ],
)
def test_a_built_in_shows_the_state(tmp_path, name, state):
    (sample,) = pytorch(tmp_path, python(f"<built-in {name}>", 10, 100))["samples"]
    assert sample["state"] == state


def test_a_collection_includes_the_finalizers_that_it_runs(tmp_path):
    spans = [python("a.py(1): f", 10, 90), python("Python GC", 20, 50)]
    t = pytorch(tmp_path, *spans, python("a.py(5): __del__", 30, 10))
    assert [s["in_gc"] for s in t["samples"]] == [False, True, True, True, False]


def test_numbered_ranges_share_a_frame(tmp_path):
    names = ["batch 1", "batch 2", "layer1", "7"]
    t = pytorch(tmp_path, *(event("user_annotation", n, 10 * i, 5) for i, n in enumerate(names, 1)))
    assert [functions(s) for s in t["samples"]] == [["batch"], ["batch"], ["layer1"], ["7"]]


@pytest.mark.parametrize("beside", ["launches", "a wait", "an upload"])
def test_small_operators_beside_a_wait_or_an_upload_are_host_code(report, tmp_path, beside):
    events = [runtime("cudaLaunchKernel", 0, 5, 1), on_gpu("kernel", "k", 10, 10, 1)]
    if beside == "a wait":
        events.append(runtime("cudaStreamSynchronize", 6, 19, 2))

    events += [event("cpu_op", "aten::mul", at, 100) for at in range(30, 20_030, 100)]

    if beside == "an upload":
        events.append(runtime("cudaMemcpyAsync", 20_030, 5, 3))
        events.append(on_gpu("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 20_040, 5, 3, bytes=4))
    events += [runtime("cudaLaunchKernel", 20_040, 5, 4), on_gpu("kernel", "k", 20_050, 10, 4)]

    # The first and the last millisecond are the way from one call and to the next.
    expected_ns = 0 if beside == "launches" else 18 * MS
    assert idle_ns(report(write_json(tmp_path, events)), "host-code") == near(expected_ns)


def test_a_loader_gets_pytorchs_advice_without_stacks(report, tmp_path):
    events = []
    for n, at in enumerate(range(0, 50_000, 10_000)):
        events.append(event("user_annotation", LOADER, at, 9000))
        events += [
            runtime("cudaLaunchKernel", at + 9010, 5, n),
            on_gpu("kernel", "k", at + 9020, 900, n),
        ]

    assert "num_workers" in only(report(write_json(tmp_path, events)), "input-bound")["fix"]


@either_side("pause_us", 900, 1100)
def test_a_tenth_of_the_time_without_samples_gets_a_notice(report, tmp_path, pause_us, above):
    work_us = (10_000 - pause_us) // 2
    at = work_us + pause_us
    events = [runtime("cudaLaunchKernel", 0, 5, 1), on_gpu("kernel", "k", 5, work_us, 1)]
    events += [runtime("cudaLaunchKernel", at, 5, 2), on_gpu("kernel", "k", at + 5, work_us, 2)]

    assert noted(report(write_json(tmp_path, events)), "no samples of that time") == above


def add_chain(x, table, chain, *symbols):
    for depth, symbol in enumerate(symbols):
        frame = dict(symbol=x.string(symbol), module=x.string("app"), originalIP=len(symbol))
        x.add(table, id=chain, stackDepth=depth, **frame)


def sampled_run(**first_call):
    x = Export()
    x.call("cudaMalloc", 0, 100, 1, **first_call)
    x.call("cudaFree", 900, 1000, 2)
    for name, start, end in [("read input", 110, 400), ("solve", 500, 700), ("exit", 950, None)]:
        x.add(
            "NVTX_EVENTS",
            start=start,
            end=end,
            eventType=59,
            text=name,
            globalTid=global_id(50, 50),
        )

    x.on_host("OSRT_API", "ioctl", 10, 90, callchainId=0)
    x.on_host("OSRT_API", "fread", 200, 300, callchainId=1)
    x.on_host("OSRT_API", "mmap", 210, 220, callchainId=0, nestingLevel=1)
    x.on_host("OSRT_API", "usleep", 420, 480, callchainId=0)
    x.on_host("OSRT_API", "pthread_cond_timedwait", 800, 850, callchainId=2)
    x.on_host("OSRT_API", "poll", 0, 1000, callchainId=0, tid=51)
    add_chain(x, "OSRT_CALLCHAINS", 1, "fread", "main")
    add_chain(x, "OSRT_CALLCHAINS", 2, "pthread_cond_timedwait", "take_gil", "main")

    for chain, (at, cycles) in enumerate([(50, 1), (250, 1), (600, 1), (650, 0), (750, 1)]):
        row = dict(id=chain, start=at, threadState=1, cpuCycles=cycles)
        x.add("COMPOSITE_EVENTS", **row, globalTid=global_id(50, 50))
        add_chain(x, "SAMPLING_CALLCHAINS", chain, "relax()", "main")
    return x


def test_nsight_gives_each_time_to_the_source_that_tells_most(tmp_path):
    t = trace(sampled_run().write(tmp_path / "t.sqlite"))
    assert samples(t) == [
        (110, 200, "running", "read input"),
        (200, 300, "io", "fread<main<read input"),
        (300, 400, "running", "read input"),
        (420, 480, "sleeping", "usleep"),
        (600, 600, "running", "relax<main<solve"),
        (750, 750, "running", "relax<main"),
        (800, 850, "gil", "pthread_cond_timedwait<take_gil<main"),
        (950, 1000, "running", "exit"),
    ]
    assert noted(t, "no call stacks")


def test_native_chains_share_their_outer_frames_with_the_calls(tmp_path):
    x = sampled_run(callchainId=1)
    add_chain(x, "CUDA_CALLCHAINS", 1, "cudaMalloc", "main")
    t = trace(x.write(tmp_path / "t.sqlite"))
    native = [s["stack"][-1] for s in t["samples"] if s["stack"][0]["kind"] == "native"]
    assert native == [t["calls"][0]["stack"][-1]] * 4


def add_python_sample(x, at, *frames, state="Running", by_id=False):
    """Each frame is a function and its line, innermost first."""
    frames = [{"Function": x.string(f), "File": x.string("a.py"), "Line": n} for f, n in frames]
    sample = {"Thread state": state, "Frames count": len(frames), "Frames": frames}
    text = json.dumps({"Python Periodic Sampling": sample})
    payload = {"jsonText": None, "jsonTextId": x.string(text)} if by_id else {"jsonText": text}
    x.add("NVTX_EVENTS", start=at, eventType=34, globalTid=global_id(50, 50), **payload)


def test_nsights_python_samples_replace_its_native_ones(tmp_path):
    x = sampled_run()
    add_python_sample(x, 450, ("fetch", 3), ("train", 9), state="Interruptible")
    add_python_sample(x, 760, ("parse", 5), ("train", 10), by_id=True)
    add_python_sample(x, 780, ("train", 11), state="Uninterruptible")
    t = trace(x.write(tmp_path / "t.sqlite"))
    assert [s for s in samples(t) if 400 < s[0] < 800] == [
        (420, 480, "sleeping", "usleep<fetch<train"),
        (500, 700, "running", "solve"),
        (760, 760, "running", "parse<train"),
        (780, 780, "unknown", "train"),
    ]
    (parsing,) = [s for s in t["samples"] if s["start"] == 760]
    assert [(f["file"], f["line"]) for f in parsing["stack"]] == [("a.py", 5), ("a.py", 10)]


@pytest.mark.parametrize(
    "text",
    ["", "[" * 1000, '{"other": 1}', '{"Python Periodic Sampling": {"Frames": [{"Line": 1},'],
    ids=["empty", "deep", "other", "cut"],
)
def test_other_and_damaged_payloads_are_no_samples(tmp_path, text):
    x = sampled_run()
    expected = samples(trace(x.write(tmp_path / "plain.sqlite")))
    x.add("NVTX_EVENTS", start=760, eventType=34, globalTid=global_id(50, 50), jsonText=text)
    assert samples(trace(x.write(tmp_path / "t.sqlite"))) == expected
