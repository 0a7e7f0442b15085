"""The hooks on a real MPI, where one is installed. Python loads it for one module alone."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from paths import WHYWAIT

LAUNCHERS = {
    "openmpi": ["--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
    + ["--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo"],
    "mpich": ["-launcher", "fork", "-hosts", "127.0.0.1", "-genv", "UCX_TLS", "self,sm"],
}
DRIVER = """import ctypes, gpu
ctypes.CDLL("./late_rank.so").run(ctypes.CFUNCTYPE(None)(lambda: (gpu.launch(1), gpu.item())[1]))
"""


@pytest.mark.parametrize(
    ("mpi", "flags"), [("openmpi", []), ("mpich", []), ("mpich", ["-DWITH_TOOL"])]
)
def test_a_late_rank_under_a_real_mpi(standin, tmp_path, mpi, flags):
    if not shutil.which(f"mpicc.{mpi}"):
        pytest.skip(f"{mpi} is not installed")
    source = Path(__file__).with_name("late_rank.c")
    build = [f"mpicc.{mpi}", "-g", "-shared", "-fPIC", *flags, source, "-o", "late_rank.so"]
    subprocess.run(build, cwd=tmp_path, check=True)
    (tmp_path / "driver.py").write_text(DRIVER)

    command = [f"mpirun.{mpi}", *LAUNCHERS[mpi], "-n", "2", WHYWAIT, "run", "--json", "job.json"]
    done = subprocess.run(
        [*command, sys.executable, "driver.py"],
        cwd=tmp_path,
        env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )

    assert done.returncode == 0, done.stderr
    assert "sum 380" in done.stdout
    assert done.stdout.count("the tool saw all") == (2 if flags else 0)
    report = json.loads((tmp_path / "job.json").read_text())
    assert report["job"]["matched"] == 20 * 4  # two messages and two collectives a step
    assert [row["rank"] for row in report["job"]["ranks"]] == [0, 1]
