"""Timers and unseen failures are told by what the program does, whatever things are called."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from marks import assert_marks_are_found

HERE = Path(__file__).parent
PYTHONS = (os.environ.get("WHYWAIT_PYTHONS") or sys.executable).split(":")


@pytest.fixture
def judge(whywait, report):
    def run(source, *command):
        whywait("-o", "trace", *command, env={"ASAN_OPTIONS": "detect_leaks=0"})
        found = report(Path("trace"))
        assert_marks_are_found(source, found)
        return found

    return run


@pytest.mark.skipif(not shutil.which("g++"), reason="no C++ compiler")
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_compiled_code_is_followed(judge, guest, tmp_path, level):
    source = HERE / "uses.cc"
    driver = Path(os.environ["LD_LIBRARY_PATH"]) / "libcuda.so"
    libraries = [guest.with_name("liblaunch.so"), driver, "-Wl,--allow-shlib-undefined"]
    command = ["g++", "-g", level, source, *libraries, f"-Wl,-rpath,{guest.parent}"]
    subprocess.run(command, cwd=tmp_path, check=True)
    judge(source, "./a.out")


def test_a_call_that_the_runtime_refuses_by_itself(judge, guest, tmp_path):
    source = HERE / "refused.c"
    driver = Path(os.environ["LD_LIBRARY_PATH"]) / "libcuda.so"
    libraries = [guest.with_name("liblaunch.so"), driver, "-Wl,--allow-shlib-undefined"]
    command = ["cc", "-g", "-O1", source, *libraries, f"-Wl,-rpath,{guest.parent}"]
    subprocess.run(command, cwd=tmp_path, check=True)

    failures = [f for f in judge(source, "./a.out")["findings"] if f["cause"] == "call-failed"]
    assert [f["count"] for f in failures] == [1, 1]


@pytest.mark.parametrize("python", PYTHONS)
def test_pythons_clocks_are_known_under_any_name(judge, standin, python):
    source = HERE / "aliased_timers.py"
    found = judge(source, python, source)
    assert not any("timers are not judged" in notice for notice in found["notices"])

    waits = {
        f["source"].split("# ")[-1]: f["cause"]
        for f in found["findings"]
        if f["api"] == "cuCtxSynchronize"
    }
    assert (waits["is timed"], waits["is not timed"]) == ("sync", "needless-sync")
