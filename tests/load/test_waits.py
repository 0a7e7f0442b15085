"""Waits in imported traces: polling, several GPUs, and the calls of a newer CUDA."""

import json

import pytest
from foreign import Export, event, on_gpu, runtime, write_json
from idle_loops import idle_ns
from made_up import MS, US, either_side, only


def kernel(name, ts, dur, correlation, device=0, stream=None):
    stream = stream or 7 + 10 * device
    args = dict(device=device, context=device + 1, stream=stream, correlation=correlation)
    return event("kernel", name, ts, dur, args, pid=device, tid=stream)


def launch(name, at, ts, dur, **place):
    """The time of the call serves as its correlation."""
    return [runtime("cudaLaunchKernel", at, 5, at), kernel(name, ts, dur, at, **place)]


def peer_copy(api, at, ts, to_device):
    args = dict(stream=7, correlation=at, bytes=1 << 20, inDevice=0, inContext=1)
    args.update(fromDevice=0, toDevice=to_device)
    copy = event("gpu_memcpy", "Memcpy PtoP (Device -> Device)", ts, 20, args, pid=0, tid=7)
    return [runtime(api, at, 5, at), copy]


@pytest.fixture
def read(report, tmp_path):
    return lambda *events: report(write_json(tmp_path, list(events)))


def waited_ms(found):
    return round(found["host_wait_ns"] / 1e6)


def awaited(found):
    return {work["name"] for f in found["findings"] for work in f["waited_for"]}


def queries(api, start, stop, every):
    return [runtime(api, at, 2, at) for at in range(start, stop, every)]


@pytest.mark.parametrize("api", ["cudaEventQuery", "cudaStreamQuery"])
@pytest.mark.parametrize("every", [10, 1000])
def test_queries_that_stop_when_the_work_ends_are_a_wait(read, api, every):
    found = read(*launch("step", 1, 10, 10_000), *queries(api, 20, 10_030, every))
    assert waited_ms(found) == 10


@pytest.mark.parametrize(
    "rows",
    [range(20, 5000, 10), range(9600, 10_030, 2), range(20, 12_030, 3000), range(20, 15_000, 10)],
    ids=["gave up", "too short", "works in between", "went on"],
)
def test_other_queries_are_none(read, rows):
    events = queries("cudaEventQuery", rows.start, rows.stop, rows.step)
    assert read(*launch("step", 1, 10, 10_000), *events)["host_wait_ns"] == 0


@pytest.mark.parametrize("api", ["cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaFree"])
@pytest.mark.parametrize("other_us", [10, 30_000])
def test_a_wait_after_a_launch_on_another_gpu(read, api, other_us):
    found = read(
        *launch("step", 1, 10, 10_000),
        *launch("other", 20, 30, other_us, device=1),
        runtime(api, 100, 9915, 100),
    )
    assert waited_ms(found) == 10 and "other" not in str(awaited(found))


def test_a_slow_wait_is_not_put_down_to_work_that_ended_long_before(read):
    found = read(
        *launch("step", 1, 10, 9000),
        *launch("other", 20, 30, 10, device=1),
        runtime("cudaDeviceSynchronize", 100, 9915, 100),
    )
    assert waited_ms(found) == 0


def test_a_copy_between_peers_is_in_the_stream_that_ran_it(read):
    found = read(
        *launch("step", 1, 10, 10_000),
        *peer_copy("cudaMemcpyPeerAsync", 20, 10_012, to_device=1),
        runtime("cudaDeviceSynchronize", 40, 10_000, 40),
    )
    assert waited_ms(found) == 10 and "step" in str(awaited(found))


@pytest.mark.parametrize("api", ["cudaMemcpyPeer", "cudaMemcpyPeerAsync"])
def test_only_a_blocking_peer_copy_is_ordered_with_both_gpus(whywait, tmp_path, api):
    events = [
        *launch("source", 1, 10, 1000, stream=8),
        *launch("target", 20, 30, 980, device=2),
        *peer_copy(api, 1040, 1050, to_device=2),
        *launch("after", 1100, 1110, 100, stream=9),
        *launch("reader", 1120, 1130, 100, device=2, stream=28),
        *launch("bystander", 1140, 1150, 100, device=1),
    ]
    path = write_json(tmp_path, events)

    def is_ordered(first, second):
        done = whywait("order", "--json", "-", path, first, second)
        (answer,) = next(v for v in json.loads(done.stdout).values() if isinstance(v, list))
        return answer["ordered"]

    pairs = [("source", "reader"), ("target", "after"), ("source", "bystander")]
    blocks = api == "cudaMemcpyPeer"
    assert [is_ordered(*pair) for pair in pairs] == [blocks, blocks, False]


def test_an_event_of_a_whole_context(report, tmp_path):
    x = Export()
    x.call("cudaLaunchKernel", 0, 5000, 1)
    x.on_gpu("KERNEL", 10_000, 10_010_000, 1, 13, demangledName=x.string("step"))
    x.call("cudaExecutionCtxRecordEvent_v13010", 20_000, 22_000, 2)
    x.on_gpu("CUDA_EVENT", 0, 0, 2, None, eventId=4)
    x.call("cudaEventSynchronize", 30_000, 10_015_000, 3)
    x.on_gpu("SYNCHRONIZATION", 30_000, 10_015_000, 3, None, eventId=4)
    assert waited_ms(report(x.write(tmp_path / "t.sqlite"))) == 10


def test_a_wait_of_the_newest_cuda_is_explained(read):
    found = read(
        *launch("step", 1, 10, 10_000), runtime("cudaExecutionCtxSynchronize", 20, 9995, 2)
    )
    assert waited_ms(found) == 10 and "unexplained" not in [f["cause"] for f in found["findings"]]
    assert "knows the calls" not in str(found["notices"])


def test_an_unknown_call_is_named(read):
    found = read(*launch("step", 1, 10, 100), runtime("cudaTeleportAsync", 20, 5, 2))
    assert "but not cudaTeleportAsync;" in str(found["notices"])


@pytest.mark.parametrize(
    ("api", "cause"), [("cudaGetDevice", "needless-sync"), ("cudaNew", "sync")]
)
def test_the_wait_after_an_unknown_call_is_not_needless(read, api, cause):
    events = []
    for at in range(1, 200_000, 20_000):
        events += launch("step", at, at + 10, 10_000)
        events += [runtime(api, at + 10, 5, at + 1)]
        events += [runtime("cudaDeviceSynchronize", at + 20, 9995, at + 2)]
    assert max(read(*events)["findings"], key=lambda f: f["count"])["cause"] == cause


@pytest.mark.parametrize(("long_ns", "counted"), [(590_000, 199), (600_000, 0)])
def test_short_waits_count_where_they_are_most_of_the_loss(report, tmp_path, long_ns, counted):
    x, at = Export(), 0
    for step in range(200):
        end = at + 5000 + (long_ns if step == 100 else 3000)
        x.call("cudaLaunchKernel", at, at + 4000, 2 * step + 1)
        x.on_gpu("KERNEL", at + 5000, end, 2 * step + 1, demangledName=x.string("step"))
        x.call("cudaMemcpy", at + 5000, end + 3000, 2 * step + 2)
        copy = dict(bytes=4, copyKind=2, srcKind=2, dstKind=0)
        x.on_gpu("MEMCPY", end + 500, end + 1500, 2 * step + 2, **copy)
        at = end + 4000
    findings = report(x.write(tmp_path / "t.sqlite"))["findings"]
    (readback,) = [f for f in findings if f["cause"] == "readback"]
    assert readback["blocked_ns"] == long_ns + counted * 3000
    assert readback["count"] > counted


def in_operator(name, at, *calls):
    """Calls of 10 ms each, from `at` on, inside an operator of PyTorch's."""
    events = [runtime(api, at + 1 + i * 10_000, 9_990, at + 1 + i) for i, api in enumerate(calls)]
    return [event("cpu_op", name, at, 10_000 * len(calls) + 2), *events]


def causes(found):
    return {f["cause"] for f in found["findings"]}


@pytest.mark.parametrize("bursts", [1, 2])
def test_the_streams_that_a_library_makes_in_one_go_are_its_set_up(read, bursts):
    events = launch("first", 1, 10, 10)
    for at in range(100, 100_000 * bursts, 100_000):
        events += in_operator("aten::conv2d", at, *["cudaStreamCreateWithFlags"] * 4)
        events += launch("conv", at + 50_000, at + 50_010, 10)

    assert ("slow-call" in causes(read(*events))) == (bursts > 1)


@pytest.mark.parametrize("operator", ["aten::empty", "aten::max_pool2d"])
def test_an_operators_first_allocation_repeats_no_other(read, operator):
    found = read(
        *launch("first", 1, 10, 10),
        *in_operator("aten::empty", 100, "cudaMalloc", "cudaFree"),
        *in_operator(operator, 30_000, "cudaMalloc"),
        *launch("last", 50_000, 50_010, 10),
    )
    assert ("slow-alloc" in causes(found)) == (operator == "aten::empty")


def test_an_operators_first_frees_set_a_library_up(read):
    found = read(
        *launch("first", 1, 10, 10),
        *in_operator("aten::conv2d", 100, "cudaFree", "cudaFree"),
        *launch("conv", 30_000, 30_010, 10),
        *in_operator("aten::conv2d", 40_000, "cudaFree"),
        *launch("conv", 60_000, 60_010, 10),
    )
    assert only(found, "module-load")["count"] == 2
    assert idle_ns(found, "module-load") == 2 * 9_990 * US


@pytest.mark.parametrize("operator", ["aten::conv2d", "aten::empty"])
def test_an_allocation_does_not_repeat_what_a_librarys_set_up_freed(read, operator):
    found = read(
        *launch("first", 1, 10, 10),
        *in_operator("aten::empty", 100, "cudaMalloc"),
        *in_operator(operator, 20_000, "cudaFree"),
        *in_operator("aten::empty", 40_000, "cudaMalloc"),
        *launch("conv", 60_000, 60_010, 10),
    )
    assert ("slow-alloc" in causes(found)) == (operator == "aten::empty")


@either_side("loop_us", 490, 510)
def test_queries_without_results_are_a_loop_from_500_us_on(read, loop_us, above):
    events = queries("cudaEventQuery", 10_020 - loop_us, 10_021, 10)
    assert (read(*launch("step", 1, 10, 10_000), *events)["host_wait_ns"] > 0) == above


@either_side("wake_us", 199, 201)
def test_a_wait_for_another_gpu_returns_within_200_us(read, wake_us, above):
    found = read(
        *launch("step", 1, 10, 10_000),
        *launch("other", 20, 30, 10, device=1),
        runtime("cudaDeviceSynchronize", 100, 9910 + wake_us, 100),
    )
    assert (waited_ms(found) == 0) == above


def later_kernels(count, device):
    """Another thread launches them during the wait. They end just after the first kernel."""
    return [
        event
        for at in range(200, 200 + count)
        for event in (
            runtime("cudaLaunchKernel", at, 0.5, at, tid=41),
            kernel("later", 9000, 1011, at, device, stream=at),
        )
    ]


@either_side("later", 63, 64)
def test_the_gpu_of_a_wait_is_sought_among_the_last_64_kernels_to_end(read, later, above):
    found = read(
        *launch("step", 1, 10, 10_000),
        *launch("other", 20, 30, 10, device=1),
        runtime("cudaDeviceSynchronize", 100, 9915, 100),
        *later_kernels(later, device=2),
    )
    assert (waited_ms(found) == 0) == above


@either_side("later", 63, 64)
def test_what_ended_a_loop_is_sought_among_the_last_64_kernels_to_end(read, later, above):
    events = queries("cudaEventQuery", 25, 10_026, 1000)
    found = read(*launch("step", 1, 10, 10_000), *events, *later_kernels(later, device=0))
    assert (waited_ms(found) == 0) == above


@pytest.mark.parametrize("sign", [None, "a migration", "a copy"])
def test_managed_memory_that_no_call_allocates_keeps_the_waits(report, tmp_path, sign):
    x = Export()
    for n in range(20):
        at = n * MS
        x.call("cudaLaunchKernel_v7000", at, at + 5 * US, 2 * n + 1)
        x.on_gpu("KERNEL", at + 10 * US, at + 500 * US, 2 * n + 1, demangledName=x.string("step"))
        x.call("cudaDeviceSynchronize_v3020", at + 8 * US, at + 505 * US, 2 * n + 2)

    if sign == "a migration":
        x.on_gpu("MEMCPY", 600 * US, 610 * US, 0, copyKind=12, bytes=4096)
    if sign == "a copy":
        x.call("cudaMemcpyToSymbol_v3020", 600 * US, 650 * US, 99)
        x.on_gpu("MEMCPY", 620 * US, 630 * US, 99, copyKind=1, srcKind=0, dstKind=6, bytes=4)

    assert ("needless-sync" in causes(report(x.write(tmp_path / "t.sqlite")))) == (sign is None)


@pytest.mark.parametrize("kinds_are_named", [False, True])
@pytest.mark.parametrize("target", ["Device", "Managed"])
def test_managed_memory_as_the_target_of_an_upload_keeps_the_waits(read, target, kinds_are_named):
    if kinds_are_named:
        upload = on_gpu("gpu_memcpy", f"Memcpy HtoD (Pageable -> {target})", 620, 9, 99)
    else:
        kinds = {"copy kind": "HtoD", "src kind": "pageable", "dst kind": target.lower()}
        upload = on_gpu("gpu_memcpy", "Memcpy", 620, 9, 99, **kinds)

    events = [runtime("cudaMemcpy", 600, 50, 99), upload]
    for at in range(1000, 21_000, 1000):
        events += launch("step", at, at + 10, 490)
        events.append(runtime("cudaDeviceSynchronize", at + 8, 497, at + 1))

    assert ("needless-sync" in causes(read(*events))) == (target == "Device")


@pytest.mark.parametrize("has_optimizer", [False, True])
def test_without_copies_or_waits_an_optimizer_tells_steps_from_layers(read, has_optimizer):
    events = []
    for at in range(0, 20_000, 1000):
        for layer in range(8):
            events += launch("layer", at + 1 + 100 * layer, at + 10 + 100 * layer, 50)
        events += launch("update", at + 900, at + 910, 50)
        if has_optimizer:
            events.append(event("user_annotation", "Optimizer.step#SGD.step", at + 890, 20))

    assert read(*events)["steps"]["count"] == (20 if has_optimizer else 160)


@pytest.mark.parametrize("orders", [False, True])
def test_a_wait_for_the_second_of_two_events_is_taken_to_end_a_timer(report, tmp_path, orders):
    x = Export()
    for n in range(20):
        at, number = n * MS, 5 * n
        x.call("cudaEventRecord_v3020", at, at + 500, number + 1)
        if orders:
            x.call("cudaStreamWaitEvent_v3020", at + US, at + US + 500, number + 5)
        x.call("cudaLaunchKernel_v7000", at + 2 * US, at + 5 * US, number + 2)
        x.on_gpu("KERNEL", at + 10 * US, at + 500 * US, number + 2, demangledName=x.string("step"))
        x.call("cudaEventRecord_v3020", at + 6 * US, at + 7 * US, number + 3)
        x.call("cudaEventSynchronize_v3020", at + 8 * US, at + 505 * US, number + 4)

    found = report(x.write(tmp_path / "t.sqlite"))
    assert ("needless-sync" in causes(found)) == orders
    assert any("ends a timer" in f["message"] for f in found["findings"]) != orders
