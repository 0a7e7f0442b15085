"""No-wait regions, --range and --fail-on."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from marks import assert_marks_are_found, place_of
from paths import ROOT

HERE = Path(__file__).resolve().parent


@pytest.mark.parametrize("name", ["regions", "regions_without_nvtx"])
def test_a_call_that_would_wait_fails_the_gate(record, build, name):
    report = record("--fail-on", "error", build / "tests/diagnose" / name, status=1)
    assert_marks_are_found(HERE / "regions.c", report)
    subprocess.run(
        [build / "tests/diagnose" / name], check=True
    )  # and without whywait the marks do nothing


@pytest.mark.parametrize("switch", ["WHYWAIT_DISABLE", "WHYWAIT_WITHOUT_NVTX_HEADER", "NEITHER"])
@pytest.mark.parametrize(("compiler", "language"), [("cc", "c99"), ("c++", "c++11")])
def test_header_compiles_cleanly(tmp_path, compiler, language, switch):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    body = "whywait::no_wait a; whywait::may_wait b;" if compiler == "c++" else "whywait_end();"
    flags = [f"-std={language}", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-D{switch}"]
    subprocess.run(
        [compiler, *flags, f"-I{ROOT}/include", "-x", language[:-2], "-", "-ldl"],
        input=f'#include "whywait.h"\nint main(void) {{ {body} return 0; }}\n',
        text=True,
        cwd=tmp_path,
        check=True,
    )
    subprocess.run([tmp_path / "a.out"], check=True)


def test_region_in_python(script):
    source = "with gpu.nvtx('whywait:no-wait step'):\n gpu.launch(0)\n gpu.item()\ngpu.item()"
    errors = [f for f in script(source)["findings"] if f["severity"] == "error"]
    assert [(f["cause"], place_of(f)) for f in errors] == [("no-wait-violated", ("train.py", 4))]


def test_autograds_thread_inherits_the_region(script):
    source = """import ctypes, threading
def backward():
    ctypes.CDLL(None).prctl(15, b"pt_autograd_0")
    gpu.attach()
    gpu.item()
with gpu.nvtx("whywait:no-wait"):
    thread = threading.Thread(target=backward)
    thread.start()
    thread.join()
"""
    error = script(source, "--fail-on", "error", status=1)["findings"][0]
    assert place_of(error) == ("train.py", 6)
    assert any("autograd's thread" in detail for detail in error["details"])


STEADY = """gpu.launch(0)
gpu.item()
with gpu.nvtx("steady"):
    gpu.launch(200)
    gpu.item()
    time.sleep(0.2)
    gpu.launch(0)
    gpu.synchronize()
"""


def test_range_judges_the_steady_state_alone(script, report):
    assert ("train.py", 3) in map(place_of, script(STEADY)["findings"])
    steady = report("--range", "steady", "--fail-on", "warning", "trace", status=1)
    assert place_of(steady["findings"][0]) == ("train.py", 6)
    assert all(place_of(finding)[1] >= 5 for finding in steady["findings"])
    assert report("--range", "steady", "--fail-on", "error", "trace")
    assert any("'stedy'" in notice for notice in report("--range", "stedy", "trace")["notices"])


def test_the_gpus_time_is_that_of_the_judged_range(script, report):
    step = "gpu.launch(50)\ngpu.item()\n"
    whole = script(f"{step}with gpu.nvtx('last'):\n gpu.launch(1)\n gpu.item()")
    part = report("--range", "last", "trace")
    assert 1e6 <= part["gpu_busy_ns"] <= whole["gpu_busy_ns"] - 50e6
    assert part["overlap_ns"] <= part["gpu_busy_ns"]


def test_a_range_in_which_the_gpu_mostly_idles_gets_no_all_clear(script, whywait):
    script("with gpu.nvtx('slow'):\n gpu.launch(1)\n time.sleep(0.2)\n gpu.item()")
    said = whywait("report", "--range", "slow", "trace").stdout
    assert " are judged" in said and "no all-clear: the GPU was idle" in said


def test_a_region_is_known_though_its_first_use_found_no_room(record, tmp_path):
    (tmp_path / "early.py").write_text("""import ctypes, os
binding = ctypes.CDLL(os.environ["NVTX_BINDING"])
for name in [b"load"] * 20000 + [b"whywait:no-wait"]:
    binding.range_push(name)
    binding.range_pop()
import gpu
with gpu.nvtx("whywait:no-wait"):
    gpu.item()
""")
    report = record("--fail-on", "error", sys.executable, "early.py", status=1)
    assert report["findings"][0]["cause"] == "no-wait-violated"
    assert any("before CUDA started" in notice for notice in report["notices"])
