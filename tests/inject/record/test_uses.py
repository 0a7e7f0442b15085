"""Timers and unseen failures are told by what the program does, whatever things are called."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from marks import assert_marks_are_found

HERE = Path(__file__).parent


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
