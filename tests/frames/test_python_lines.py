"""The reader of Python's frames. WHYWAIT_PYTHONS lists interpreters, separated by colons."""

import os
import sys
from pathlib import Path

import pytest
from marks import assert_marks_are_found, marks_in, place_of

HERE = Path(__file__).resolve().parent
PYTHONS = (os.environ.get("WHYWAIT_PYTHONS") or sys.executable).split(":")


def readbacks(report):
    return [finding for finding in report["findings"] if finding["cause"] == "readback"]


@pytest.mark.parametrize("python", PYTHONS)
def test_each_kind_of_frame(record, python):
    report = record(python, HERE / "frames.py")
    assert_marks_are_found(HERE / "frames.py", report)
    functions = {finding["site"]["function"].split(".")[-1] for finding in readbacks(report)}
    assert functions >= {"größe", "__del__", "generator", "coroutine", "<lambda>", "hot"}


@pytest.mark.parametrize("python", PYTHONS)
def test_threads_keep_their_own_lines(record, python):
    report = record(python, HERE / "threads.py")
    counts = {place_of(finding)[1]: finding["count"] for finding in readbacks(report)}
    assert counts == {line: 4 * 300 for line, _, _ in marks_in(HERE / "threads.py")}


@pytest.mark.parametrize(
    "version", ["3.99.0 (main)", "3.8.2 (main)", "3.13.1 (without its offsets)"]
)
def test_unknown_version_falls_back_to_native_frames(record, build, version):
    report = record(build / "tests/frames/future_python", env={"VERSION": version})
    assert_marks_are_found(HERE / "future_python.c", report)
    assert any(version.split()[0] in text and "native" in text for text in report["notices"])


def test_findings_stay_apart_by_the_librarys_line(script):
    found = readbacks(script("gpu.generate()"))
    assert [place_of(finding) for finding in found] == [("train.py", 2)] * 2
    assert len({finding["inside"] for finding in found}) == 2
    assert all(finding["inside"].startswith("generate (gpu.py:") for finding in found)


def test_a_full_queue_is_one_finding_for_the_users_line(script):
    findings = script("gpu.flood()\ngpu.synchronize()")["findings"]
    assert [place_of(f) for f in findings if f["cause"] == "queue-full"] == [("train.py", 2)]


def test_library_and_mine_move_the_line(script, report, tmp_path):
    (tmp_path / "helpers.py").write_text("import gpu\ndef loss():\n    gpu.item()\n")

    def blamed(*options):
        (finding,) = readbacks(report(*options, "trace"))
        return place_of(finding)[0]

    script("import helpers\nhelpers.loss()")
    assert blamed() == "helpers.py"
    assert blamed("--library", "help*.py") == blamed("--library", "loss") == "train.py"
    assert blamed("--mine", "site-packages/gpu") == "gpu.py"


def test_an_installed_program_is_blamed_itself(script):
    (finding,) = readbacks(script("gpu.item()", name="site-packages/tool.py"))
    assert finding["site"]["function"] == "item"


def test_a_path_that_is_not_ascii(script):
    (finding,) = readbacks(script("gpu.item()", name="訓練 😀.py"))
    assert place_of(finding) == ("訓練 😀.py", 2)
    assert finding["source"] == "gpu.item()"


def test_code_on_the_command_line_is_not_stored(record):
    assert record(sys.executable, "-cimport gpu # secret x.py")["command"] == sys.executable
