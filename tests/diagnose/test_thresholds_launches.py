"""The numbers that judge a launch: narrow shapes, refusals, and CUDA Fortran's temporaries."""

import pytest
from made_up import MS, US, Device, Program, either_side, findings, mentions, only

INVALID_VALUE, SHUTTING_DOWN = 1, 4


def narrow_launches(report, ns=20 * MS, *, times=1, sms=128, **shape):
    p = Program(devices=[Device(sms=sms)])
    for _ in range(times):
        p.launch("step", ns, **shape)
    p.sync()
    return findings(report(p.save()), "narrow-launch")


@either_side("wait_ns", 10 * MS - 1, 10 * MS)
def test_a_narrow_kernel_counts_if_the_host_waits_10_ms_for_it(report, wait_ns, above):
    assert bool(narrow_launches(report, wait_ns, grid=1)) == above


@either_side("kernel_ns", 100 * US - 1, 100 * US)
def test_a_narrow_kernel_counts_if_each_launch_runs_100_us(report, kernel_ns, above):
    assert bool(narrow_launches(report, kernel_ns, times=400, grid=1)) == above


@either_side("threads", 8, 9)
def test_a_block_of_up_to_8_threads_is_narrow(report, threads, above):
    assert bool(narrow_launches(report, block=threads)) != above


@either_side("blocks", 10, 11)
def test_a_grid_for_up_to_a_16th_of_the_multiprocessors_is_narrow(report, blocks, above):
    assert bool(narrow_launches(report, grid=blocks, sms=160)) != above


@either_side("blocks", 1, 2)
def test_a_single_block_is_narrow_on_the_smallest_gpu(report, blocks, above):
    assert bool(narrow_launches(report, grid=blocks, sms=4)) != above


@either_side("blocks", 255, 256)
def test_threads_are_regrouped_if_they_fill_a_block_of_256(report, blocks, above):
    """Fewer are spread over the GPU, with 4 blocks for each multiprocessor."""
    (finding,) = narrow_launches(report, grid=blocks, block=1, sms=100)
    assert ("<<<1, 256>>>" if above else "<<<400, 256>>>") in finding["fix"]


# Refused launches.


def refusal(report, **shape):
    p = Program()
    p.launch("step", result=INVALID_VALUE, **shape)
    return only(report(p.save()), "launch-failed")


def test_too_large_a_block_is_cut_into_blocks_of_256(report):
    assert "<<<8, 256>>>" in refusal(report, grid=1, block=2048)["fix"]


@pytest.mark.parametrize("result", [3, SHUTTING_DOWN, 5])
def test_a_launch_refused_because_the_program_is_ending_is_no_error(report, result):
    p = Program()
    p.launch("step", result=result)
    assert bool(findings(report(p.save()), "launch-failed")) == (result != SHUTTING_DOWN)


@either_side("depth", 64, 65)
def test_a_block_may_be_64_deep(report, depth, above):
    assert mentions(refusal(report, block=(1, 1, depth))["details"], "deep in z") == above


@pytest.mark.parametrize(("axis", "limit"), [(0, 2**31 - 1), (1, 65_535), (2, 65_535)])
@either_side("excess", 0, 1)
def test_each_side_of_a_grid_has_its_limit(report, axis, limit, excess, above):
    grid = [1, 1, 1]
    grid[axis] = limit + excess
    assert mentions(refusal(report, grid=grid)["details"], "a grid may have") == above


@either_side("between", 31, 32)
def test_a_refusal_is_no_error_if_a_smaller_launch_is_among_the_next_32_calls(
    report, between, above
):
    p = Program()
    p.launch("step", block=2048, result=INVALID_VALUE, at=1)
    p.queries(between)
    p.launch("step", block=1024, at=1)
    p.sync()
    assert bool(findings(report(p.save()), "launch-failed")) == above


# CUDA Fortran.


@either_side("size", 512, 513)
def test_an_upload_of_up_to_512_bytes_at_a_launch_is_a_descriptor(report, size, above):
    p = Program("main.cuf")
    descriptor = p.malloc(size, at=1)
    p.upload(size, at=1)
    p.launch("step", MS, at=1)
    p.free(descriptor, at=1)
    assert mentions(only(report(p.save()), "free")["details"], "passes a descriptor") != above


@either_side("size", 512, 513)
def test_a_larger_upload_and_a_copy_back_are_an_array_section(report, size, above):
    p = Program("main.cuf")
    p.upload(size, at=1)
    p.launch("step", MS, at=1)
    p.copy_on_device(size, at=1)
    p.free(at=1)
    assert mentions(only(report(p.save()), "free")["details"], "non-contiguous") == above


@either_side("calls_before", 64, 65)
def test_a_lines_pattern_is_sought_in_the_64_calls_before_a_wait(report, calls_before, above):
    p = Program("main.cuf")
    descriptor = p.malloc(64, at=1)
    p.upload(64, at=1)
    p.launch("step", MS, at=1)
    p.queries(calls_before - 3)
    p.free(descriptor, at=1)
    assert mentions(only(report(p.save()), "free")["details"], "passes a descriptor") != above


@either_side("calls_after", 63, 64)
def test_a_lines_pattern_is_sought_in_the_63_calls_after_a_wait(report, calls_after, above):
    p = Program("main.cuf")
    p.launch("earlier", MS)
    descriptor = p.malloc(64, at=1)
    p.upload(64, at=1)
    p.launch("step", at=1)
    p.queries(calls_after - 2)
    p.free(descriptor, at=1)
    details = only(report(p.save()), "blocking-copy")["details"]
    assert mentions(details, "passes a descriptor") != above
