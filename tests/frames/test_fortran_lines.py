"""Fortran's names, CUDA Fortran's patterns and the module, with gfortran."""

import shutil
import subprocess
from pathlib import Path

import pytest
from marks import assert_marks_are_found
from paths import ROOT

SOURCE = Path(__file__).resolve().parent / "launches.f90"
pytestmark = pytest.mark.skipif(not shutil.which("gfortran"), reason="gfortran is not installed")


def test_module_is_standard_fortran(tmp_path):
    flags = ["-std=f2008", "-Wall", "-Wextra", "-pedantic", "-Werror", "-c"]
    subprocess.run(["gfortran", *flags, ROOT / "include/whywait.f90"], cwd=tmp_path, check=True)


def test_patterns_around_a_launch(record, build, tmp_path):
    driver = [build / "tests/standin/libcuda.so", "-ldl", "-Wl,--allow-shlib-undefined"]
    command = ["gfortran", "-g", ROOT / "include/whywait.f90", SOURCE, *driver]
    subprocess.run(command, cwd=tmp_path, check=True)
    report = record("--library", "runtime::", "./a.out")
    assert_marks_are_found(SOURCE, report)
    assert report["findings"][0]["site"]["function"] == "finish"
    for finding in report["findings"]:
        if finding["cause"] == "free":
            assert finding["site"]["function"] == "steps::advance"
            assert finding["waited_for"][0]["name"] in ("steps::relax", "a copy on the GPU")
