"""Each number that decides what a timeline holds, from both sides. These read the page's blocks of
data, and need no browser."""

import base64
import contextlib
import json
import re
import zlib

import pytest
from made_up import MS, US, Program, either_side


def varints(data):
    """The numbers of a block, as block_number() wrote them."""
    bits = shift = 0
    for byte in data:
        bits |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield ~(bits >> 1) if bits & 1 else bits >> 1
            bits = shift = 0


class Page:
    """The first process of a page."""

    def __init__(self, html):
        blocks = re.findall(r'<script type="text/plain" id="(.*?)">(.*?)</script>', html)
        self.blocks = {name: zlib.decompress(base64.b64decode(text)) for name, text in blocks}
        self.outline = json.loads(self.blocks["outline-0"])

        # Three numbers for each bar, the number of gaps, and two numbers for each gap.
        numbers, bars = list(varints(self.blocks["run-0-0"])), self.outline["bars"]
        self.waits = numbers[2 * bars : 3 * bars]
        self.gaps = numbers[3 * bars + 2 :: 2]

    def finding(self, cause):
        (finding,) = (f for f in self.outline["findings"] if f["cause"] == cause)
        return finding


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
