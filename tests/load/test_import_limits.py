"""Each limit and threshold of the importers, from just inside and from just outside."""

import gzip
import json

import pytest
from foreign import Export, dump, event, functions, on_gpu, refusal, runtime, trace, write_json

MIB = 1 << 20
CALL = json.dumps(runtime("cudaFree", 1, 1, 1)).encode()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "input"


def after_one_call(path, value):
    """A PyTorch trace whose array of events has one call, and then the given bytes."""
    path.write_bytes(b"[" + CALL + b"," + value + b"]")
    return path


def test_json_may_nest_200_deep(path):
    assert trace(after_one_call(path, b"[" * 199 + b"]" * 199))["api_records"] == 1
    assert "nested deeper" in refusal(after_one_call(path, b"[" * 200 + b"]" * 200))


def test_a_string_in_json_may_have_16_mib(path):
    assert trace(after_one_call(path, b'"' + b"x" * 15 * MIB + b'"'))["api_records"] == 1
    too_long = b'"' + b"x" * 17 * MIB + b'"'
    assert "longer than the limit of 16 MiB" in refusal(after_one_call(path, too_long))


def test_a_string_in_an_export_may_have_16_mib(tmp_path):
    def with_kernel_name(mib):
        x = Export()
        x.launch(0, 1, "k" * mib * MIB)
        return x.write(tmp_path / str(mib), page_size=4096)

    assert json.loads(dump("--brief", with_kernel_name(15)).stdout)["kernel_records"] == 1
    assert "limit of 16 MiB" in refusal(with_kernel_name(17))


def padded_gzip(mib, ratio):
    """A trace that is mostly spaces. Empty members bring it down to the given ratio."""
    spaces, empty = gzip.compress(b" " * 4 * MIB), gzip.compress(b"")
    piece = spaces + empty * ((4 * MIB // ratio - len(spaces)) // len(empty))
    return gzip.compress(b"[" + CALL) + piece * (mib // 4) + gzip.compress(b"]")


@pytest.mark.parametrize(
    ("accepted", "refused"),
    [((124, 900), (132, 900)), ((132, 470), (132, 530))],
    ids=["size", "ratio"],
)
def test_past_128_mib_gzip_may_unpack_to_500_times_its_size(path, accepted, refused):
    path.write_bytes(padded_gzip(*accepted))
    assert trace(path)["api_records"] == 1

    path.write_bytes(padded_gzip(*refused))
    assert "limit of 500 times its size" in refusal(path)
    assert "limit of 500 times its size" in refusal("/dev/stdin", input=path.read_bytes())


def test_an_export_may_have_4096_processes(tmp_path):
    def with_processes(count):
        x = Export()
        for pid in range(count):
            x.call("cudaFree", 0, 1, 1, pid=pid)
        return x.write(tmp_path / str(count), page_size=4096)

    assert dump("--brief", with_processes(4096)).stdout.count(b'"pid"') == 4096
    assert "more than the limit of 4096 processes" in refusal(with_processes(4097))


def test_a_command_keeps_256_words(path):
    x = Export()
    x.launch(0, 1)
    for n in range(300):
        x.add("META_DATA_CAPTURE", name=f"PROCESS_0:ARGUMENT_{n}", value=str(n))
    assert trace(x.write(path))["command"].split() == [str(n) for n in range(256)]


def test_a_stack_keeps_its_outer_4096_spans(tmp_path):
    spans = [event("cpu_op", f"op{n}", n, 2 * (5000 - n)) for n in range(4100)]
    (call,) = trace(write_json(tmp_path, [*spans, runtime("cudaFree", 5000, 1, 1)]))["calls"]
    assert functions(call) == [f"op{n}" for n in reversed(range(4096))]


@pytest.mark.parametrize(("minutes", "kernels"), [(59, 1), (61, 0)])
def test_a_kernel_that_starts_at_0_an_hour_before_any_call_is_dropped(tmp_path, minutes, kernels):
    now = minutes * 60_000_000
    events = [runtime("cudaLaunchKernel", now, 5, 1), on_gpu("kernel", "k", 0, now + 9, 1)]
    (call,) = trace(write_json(tmp_path, events))["calls"]
    assert len(call["ops"]) == kernels


def full_queue(start, duration):
    return event("overhead", "Command Buffer Full", start, duration, pid=-1, tid=0)


@pytest.mark.parametrize(("overhang", "belongs"), [(2, True), (2.001, False)])
def test_overhead_may_end_2_microseconds_after_its_call(tmp_path, overhang, belongs):
    events = [runtime("cudaLaunchKernel", 0, 100, 1), full_queue(10, 90 + overhang)]
    assert trace(write_json(tmp_path, events))["calls"][0]["queue_full"] == belongs


@pytest.mark.parametrize(("others", "belongs"), [(63, True), (64, False)])
def test_overhead_looks_64_calls_back_for_its_own(tmp_path, others, belongs):
    events = [runtime("cudaLaunchKernel", 0, 1000, 1), full_queue(500, 400)]
    events += [runtime("cudaFree", 2 * n + 1, 1, n + 2, tid=41) for n in range(others)]
    assert trace(write_json(tmp_path, events))["calls"][0]["queue_full"] == belongs


@pytest.mark.parametrize(("time", "calls"), [("5e+0001", 2), ("5e+00001", 1)])
def test_an_exponent_may_have_5_characters(path, time, calls):
    second = json.dumps(runtime("cudaFree", "TIME", 1, 2)).replace('"TIME"', time)
    assert len(trace(after_one_call(path, second.encode()))["calls"]) == calls
