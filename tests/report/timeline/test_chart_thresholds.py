"""Each number that decides what a timeline holds, from both sides. These read the page's blocks of
data, and need no browser."""

import contextlib
import json

import pytest
from blocks import Page
from made_up import MS, US, Frame, Program, either_side


@pytest.fixture
def page(whywait):
    return lambda program: Page(whywait("report", "--html", "-", program.save()).stdout)


@either_side("pause_ns", 1900, 2000)
def test_a_gap_lasts_2_us(page, pause_ns, above):
    p = Program()
    p.launch("first", MS, takes=US)
    p.launch("second", MS, delay=pause_ns)
    p.sync()
    assert page(p).gaps == ([pause_ns] if above else [])


@either_side("wait_ns", 1000 * US, 1010 * US)
def test_a_wait_of_1_ms_for_unknown_work_is_no_gap(page, wait_ns, above):
    p = Program()
    p.launch("first", MS)
    p.sync()
    p.sync(takes=wait_ns)
    p.launch("second", MS)
    p.sync()
    assert (max(page(p).gaps, default=0) < wait_ns) == above


@either_side("depth", 128, 129)
def test_a_track_has_128_lanes(page, depth, above):
    p = Program()
    with contextlib.ExitStack() as ranges:
        for level in range(depth):
            ranges.enter_context(p.range(f"level {level}"))
        p.launch("step", MS)
        p.sync()

    outline = page(p).outline
    assert sum(lane["kind"] == "ranges" for lane in outline["lanes"]) == 128
    assert outline["leftOut"] == (1 if above else 0)


@either_side("first_ns", 7700 * US, 7300 * US)
def test_the_first_wait_within_a_quarter_of_the_mean_is_typical(page, first_ns, above):
    p = Program()
    for kernel_ns in [first_ns] + [10 * MS] * 50:
        p.launch("step", kernel_ns)
        p.free()

    shown = page(p)
    assert shown.waits[shown.finding("free")["bar"]] == (10 * MS if above else first_ns)


@either_side("first_ns", 10_110 * US, 10_090 * US)
def test_the_first_step_within_a_hundredth_of_the_median_is_typical(page, first_ns, above):
    p = Program()
    for kernel_ns in [10 * MS, first_ns] + [10 * MS] * 20:
        p.launch("step", kernel_ns)
        p.sync()

    assert page(p).clips[0]["typicalStep"] == (2 if above else 3)


@either_side("depth", 48, 49)
def test_a_stack_has_48_frames(page, depth, above):
    p = Program()
    p.launch("step", MS, at=[Frame(f"level_{i}", "/w/main.cu", i + 1) for i in range(depth)])
    p.sync(at=[])

    names = {label["name"] for label in page(p).outline["labels"] if label["kind"] == "frame"}
    assert len(names) == 48 and {"level_0", f"level_{depth - 1}"} <= names
    assert ("level_24" not in names) == above


@either_side("ranks", 256, 257)
def test_the_map_of_a_job_has_32768_cells(whywait, tmp_path, ranks, above):
    p = Program()
    for _ in range(128):
        p.launch("step", MS)
        p.sync()
    recording = p.save().read_bytes()
    (folder := tmp_path / "job").mkdir()
    for rank in range(ranks):
        (folder / f"{rank}.wwt").write_bytes(recording)

    periods = json.loads(Page(whywait("report", "--html", "-", folder).stdout).blocks["periods"])
    assert {len(row) for row in periods} == {64 if above else 128}
