"""Judges a report by the marks in a program's source, in any language:

finds: CAUSE          a finding with that cause must blame this line
finds: CAUSE, WORDS   and say those words

Errors and wrong timers must be found on marked lines only.
"""

import re
from pathlib import Path


def marks_in(source):
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if mark := re.search(r"finds: ([a-z-]+)(?:, (.*))?$", line):
            yield number, mark[1], mark[2] or ""


def place_of(finding):
    site = finding["site"] or {}
    return Path(site.get("file") or "").name, site.get("line")


def assert_marks_are_found(source, report, except_for=None):
    seen = [(f["cause"], *place_of(f)) for f in report["findings"]]
    marks = [mark for mark in marks_in(source) if mark[1] != except_for]
    assert marks
    for line, cause, words in marks:
        said = [
            " ".join([f["message"], f["fix"], *f["details"]])
            for f in report["findings"]
            if f["cause"] == cause and place_of(f) == (source.name, line)
        ]
        assert said, f"no {cause} at line {line} in {seen}"
        assert any(words in text for text in said), (line, said)
    marked = [(cause, source.name, line) for line, cause, _ in marks]
    for finding, place in zip(report["findings"], seen, strict=True):
        if finding["severity"] == "error" or finding["cause"] == "timer-misses-work":
            assert place in marked


def python_lines(report):
    """For each wait, FILE:LINE of its innermost Python frame, provided that the report names it."""
    for finding in report["findings"]:
        frames = [f for f in finding["stack"] if (f["file"] or "").endswith(".py")]
        if frames and not finding["start_up"]:
            place = f"{frames[0]['file']}:{frames[0]['line']}"
            if frames[0] == finding["site"] or Path(place).name in (finding["inside"] or ""):
                yield place
