"""whywait doctor on the stand-in driver, with one thing wrong at a time."""

import re
import shutil

import pytest
from paths import WHYWAIT


def verdicts(output):
    return {
        name: health for health, name in re.findall(r"^(ok|limited|broken) +(\w+)", output, re.M)
    }


def broken(output):
    return [name for name, health in verdicts(output).items() if health == "broken"]


def test_a_sound_machine_gets_a_real_recording(standin, whywait, tmp_path):
    output = whywait("doctor", env={"TMPDIR": tmp_path}).stdout
    assert verdicts(output)["recording"] == "ok"
    assert "on Stand-in GPU" in output and "standin/libcupti.so" in output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("env", "check", "advice"),
    [
        ({"WHYWAIT_CUPTI": "/no/libcupti.so"}, "CUPTI", "`unset WHYWAIT_CUPTI`"),
        ({"CUDA_INJECTION64_PATH": "/nsys/libTools.so"}, "profiler", "`unset CUDA_INJECTION64"),
        ({"STANDIN_SUBSCRIBED": 1}, "recording", "without nsys, ncu or torch.profiler"),
    ],
)
def test_what_is_broken_comes_with_its_remedy(env, check, advice, standin, whywait):
    output = whywait("doctor", env=env, status=1).stdout
    assert broken(output) == [check]
    assert advice in output and "cannot record here" in output


def test_without_a_driver_the_rest_is_still_checked(standin, whywait, tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    shutil.copy(WHYWAIT, tmp_path / "alone")

    env = {"LD_LIBRARY_PATH": tmp_path}
    output = whywait("doctor", env=env, status=1, executable=tmp_path / "alone").stdout
    assert broken(output)[:2] == ["recorder", "driver"]
    assert "srun --gpus 1" in output
    assert list(verdicts(output))[2:] == ["CUPTI", "profiler", "Python", "sampling"]


@pytest.mark.parametrize(
    ("version", "health"),
    [
        ("CPython 3.8.20", "limited"),
        ("CPython 3.9.0", "ok"),
        ("CPython 3.15.0", "ok"),
        ("CPython 3.16.0a1", "limited"),
        ("PyPy 3.11.0", "limited"),
    ],
)
def test_pythons_without_lines_are_a_limit(version, health, standin, whywait, tmp_path):
    python = tmp_path / "a python"
    python.write_text(f"#!/bin/sh\necho {version}\n")
    python.chmod(0o755)

    output = whywait("doctor", env={"WHYWAIT_PYTHON": python}).stdout
    assert verdicts(output)["Python"] == health
    assert ("uv venv --python" in output) == (health == "limited")
