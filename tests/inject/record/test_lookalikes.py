"""A stack in the recorder's unwind cache is never taken for another."""

import json
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("lookalikes.c").read_text().splitlines()
LINES = [number for number, line in enumerate(SOURCE, 1) if "/* mark: " in line]
CALLS = 4 * 2000 * 2  # from each line; the first pair of each stack is no repetition yet


@pytest.mark.parametrize("way", ["alloca", "aligned", "both"])
def test_frames_of_varying_size(whywait, guest, tmp_path, way):
    whywait("--library", "borrow", "--json", "report.json", guest.with_name("lookalikes"), way)
    findings = json.loads((tmp_path / "report.json").read_text())["findings"]
    calls = {f["site"]["line"]: f["count"] for f in findings if not f["start_up"]}
    assert calls == dict.fromkeys(LINES, CALLS - 2)
