from pathlib import Path

import pytest
from paths import LANGUAGES

HERE = Path(__file__).resolve().parent
STORED = LANGUAGES / "uses_openacc.wwt"
LOOP = """def converged():
    gpu.launch(300)
    gpu.item()
converged()
time.sleep(0.3)
gpu.launch(0)
gpu.synchronize()
"""


def test_a_suppressed_wait_neither_fails_the_gate_nor_counts_as_a_saving(script, report, whywait):
    before = script(LOOP, "--fail-on", "warning", status=1)
    options = ["--suppressions", HERE / "version-1.supp", "--fail-on", "warning", "trace"]
    after = report(*options)
    assert after["predicted_saving_ns"] < before["predicted_saving_ns"] / 2
    assert "readback" not in [finding["cause"] for finding in after["findings"]]
    assert [f["reason"] for f in after["suppressed"]] == ["the host decides when to stop; see #12"]
    assert after["notices"] == [f"{HERE}/version-1.supp:14: this suppression matched nothing"]
    assert "1 suppressed" in whywait("report", *options).stdout


@pytest.mark.parametrize(
    ("condition", "matches"),
    [
        ("file uses_openacc.f90", True),
        ("file programs/*.f90", True),
        ("file openacc.f90", False),
        ("function uses_openacc", True),
        ("function uses", False),
        ("line 48", True),
        ("line 4", False),
        ("api cuMemcpyDtoH", True),
        ("api cuMemFree", False),
        ("library OpenACC", True),
        ("library OpenMP", False),
        ("inside update", True),
        ("inside wait", False),
        ("source no such text", False),
    ],
)
def test_every_condition_must_hold(report, tmp_path, condition, matches):
    text = f"\ufeffversion 1\r\n\r\ncause no-wait-violated\r\n {condition} \r\nreason known"
    (tmp_path / "s").write_text(text)
    result = report("--suppressions", "s", "--fail-on", "error", STORED, status=0 if matches else 1)
    assert len(result["suppressed"]) == matches


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("", "s:1: a suppressions file begins with the line `version 1`"),
        ("# mine\ncause free\n", "s:2: a suppressions file begins"),
        ("version 2\n", "s:1: this whywait reads version 1, not 2"),
        ("version 1\n\ncause free\n\n", "s:3: this entry has no `reason`"),
        ("version 1\nreason why\n", "s:2: this entry would suppress everything"),
        ("version 1\ncause fre\n", "s:2: no cause is called 'fre'"),
        ("version 1\nfiel a.cu\n", "s:2: no key is called 'fiel'"),
        ("version 1\nfile\n", "s:2: `file` has no value"),
        ("version 1\nline 12x\n", "s:2: `line` takes a number"),
        ("version 1\nfile a\nreason b\nfile c\n", "s:4: a second `file`"),
        ("version 1\n\0", "s:2: this is no text"),
        ("version 1\nfile " + "a" * 2000, "s:2: the line is longer"),
    ],
)
def test_errors_name_the_line(whywait, tmp_path, text, error):
    (tmp_path / "s").write_text(text)
    assert error in whywait("report", "--suppressions", "s", STORED, status=2).stderr


def test_a_bad_file_stops_the_run_before_it_starts(whywait, tmp_path):
    for path in ["missing", "."]:
        done = whywait("run", "--suppressions", path, "touch", "ran", status=125)
        assert "cannot read" in done.stderr
    assert not (tmp_path / "ran").exists()


def test_the_file_is_not_overwritten(whywait, tmp_path):
    (tmp_path / "s").write_text("version 1\n")
    whywait("report", "--suppressions", "s", "--sarif", "./s", STORED, status=2)
    assert (tmp_path / "s").read_text() == "version 1\n"
