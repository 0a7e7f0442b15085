"""Tests here need a GPU and nvcc. WHYWAIT_PROGRAMS names a folder in which compiled programs are
looked for and kept; WHYWAIT_KEEP one that gets the recordings."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


@pytest.fixture(scope="session", autouse=True)
def gpu():
    listing = shutil.which("nvidia-smi") and subprocess.run(
        ["nvidia-smi", "-L"], capture_output=True
    )
    if not listing or not listing.stdout.startswith(b"GPU"):
        pytest.skip("no GPU")


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Gives the path of programs/NAME.cu, compiled. Further flags need a `variant` name."""
    folder = Path(os.environ.get("WHYWAIT_PROGRAMS") or tmp_path_factory.mktemp("programs"))

    def compiled(name, *flags, variant=None):
        binary = folder / (variant or name)
        if not binary.exists():
            source = HERE / "programs" / f"{name}.cu"
            has_target = any(str(flag).startswith("-gencode") for flag in flags)
            target = [] if has_target else ["-arch=native"]
            nvcc = ["nvcc", "-O2", "-g", "-Xcompiler", "-fopenmp", *target]
            subprocess.run([*nvcc, source, *flags, "-o", binary], check=True)
        return binary

    return compiled


@pytest.fixture
def keep():
    """Copies a folder's largest recording to WHYWAIT_KEEP, under a new name."""

    def copy(folder, name):
        if target := os.environ.get("WHYWAIT_KEEP"):
            recording = max(folder.glob("*.wwt"), key=lambda path: path.stat().st_size)
            shutil.copy(recording, Path(target) / f"{name}.wwt")

    return copy
