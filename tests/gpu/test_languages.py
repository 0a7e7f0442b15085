"""Real programs in Python's frameworks, in Fortran and on CUDA's libraries."""

import ctypes.util
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from marks import assert_marks_are_found, place_of, python_lines
from paths import ROOT, WHYWAIT

PROGRAMS = Path(__file__).resolve().parent / "programs"
INCLUDE = ROOT / "include" if (ROOT / "include").exists() else Path(WHYWAIT).parents[1] / "include"
OFFLOAD = ["-foffload=nvptx-none", "-foffload-options=nvptx-none=-misa=sm_80"]


@pytest.fixture
def record(whywait, tmp_path, keep):
    """Gives a command's report and its output."""

    def run(name, *command):
        done = whywait("run", "-o", "trace", "--json", "report.json", *command)
        keep(tmp_path / "trace", name)
        return json.loads((tmp_path / "report.json").read_text()), done.stdout

    return run


def script_for(package):
    if not importlib.util.find_spec(package):
        pytest.skip(f"{package} is not installed")
    return PROGRAMS / f"uses_{package}.py"


@pytest.mark.parametrize("package", ["torch", "cupy", "jax", "numba"])
def test_framework(record, package):
    script = script_for(package)
    assert_marks_are_found(script, record(script.stem, sys.executable, script)[0])


def test_generate_names_every_line_that_pytorch_names(record):
    script = script_for("transformers")
    report, output = record(script.stem, sys.executable, script)
    named = set(output.split())
    print(f"PyTorch names {len(named)} lines")
    assert any("/transformers/" in place for place in named)
    assert named <= set(python_lines(report))


def test_libraries(record, program):
    binary = program("uses_libraries", f"-I{INCLUDE}", "-lcublas", "-lcufft", "-lcusolver")
    report, _ = record("uses_libraries", binary)
    assert_marks_are_found(PROGRAMS / "uses_libraries.cu", report)
    named = {finding["library"] for finding in report["findings"]}
    assert named >= {"Thrust", "CUB", "cuBLAS", "cuFFT", "cuSOLVER"}


def test_only_the_profiled_part_is_judged(record, program):
    report, _ = record("profiled", program("profiled"))
    assert_marks_are_found(PROGRAMS / "profiled.cu", report)
    assert len({place_of(f) for f in report["findings"] if f["blocked_ns"]}) == 1


def fortran_program(source, model, folder):
    binary = Path(os.environ.get("WHYWAIT_PROGRAMS") or folder) / source.stem
    if not binary.exists():
        if not shutil.which("gfortran"):
            pytest.skip("gfortran is not installed")
        flags = ["-O2", "-g", f"-f{model.lower()}", *OFFLOAD, INCLUDE / "whywait.f90"]
        command = ["gfortran", *flags, source, "-o", binary]
        built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if built.returncode and ("mkoffload" in built.stderr or "-foffload" in built.stderr):
            pytest.skip("this gfortran cannot offload to nvptx")
        assert built.returncode == 0, built.stderr
    return binary


def test_fortrans_timers(record, tmp_path):
    source = PROGRAMS / "fortran_timers.f90"
    report, _ = record(source.stem, fortran_program(source, "OpenACC", tmp_path))
    assert_marks_are_found(source, report)


@pytest.mark.skipif(not ctypes.util.find_library("mpi"), reason="no MPI")
def test_mpis_timer(record, program):
    report, _ = record("mpi_timer", program("mpi_timer"), ctypes.util.find_library("mpi"))
    assert_marks_are_found(PROGRAMS / "mpi_timer.cu", report)


@pytest.mark.parametrize("model", ["OpenACC", "OpenMP"])
def test_fortran_directives(record, tmp_path, model):
    source = PROGRAMS / f"uses_{model.lower()}.f90"
    report, _ = record(source.stem, fortran_program(source, model, tmp_path))
    assert_marks_are_found(source, report)
    (wait,) = (f for f in report["findings"] if f["cause"] == "needless-sync")
    assert wait["library"] == model
    assert wait["site"]["function"].endswith("_steps::relax")
    assert wait["waited_for"][0]["name"] == wait["site"]["function"]
