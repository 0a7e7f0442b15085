"""PyTorch under its launchers, under its own profiler, and in a Python that records itself."""

import importlib.util
import json
import os
import subprocess
import sys

import pytest
from marks import assert_marks_are_found
from paths import WHYWAIT
from scenes import PROGRAMS

SCRIPT = PROGRAMS / "launched.py"
ACCELERATE = ["-m", "accelerate.commands.launch", "--num_processes", "1"]

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="no PyTorch")


@pytest.mark.parametrize(
    ("how", "launcher"), [("spawn", []), ("accelerate", ACCELERATE), ("lightning", [])]
)
def test_a_launcher_passes_the_gate_with_the_right_line(how, launcher, whywait, tmp_path):
    """With mpi4py installed, Lightning starts Open MPI's daemon, which outlives it."""
    if how != "spawn" and not importlib.util.find_spec(how):
        pytest.skip(f"{how} is not installed")

    whywait("--fail-on", "error", "--json", "report.json", sys.executable, *launcher, SCRIPT, how)
    assert_marks_are_found(SCRIPT, json.loads((tmp_path / "report.json").read_text()))


def test_a_schedules_captures_are_one_process(whywait, tmp_path):
    subprocess.run([sys.executable, SCRIPT, "scheduled"], cwd=tmp_path, check=True)
    report = json.loads(whywait("report", "--json", "-", "captures").stdout)

    assert len(list((tmp_path / "captures").iterdir())) == 3
    assert report["processes"] == 1


@pytest.fixture
def package(monkeypatch):
    folder = os.path.dirname(pytest.importorskip("whywait").__path__[0])
    monkeypatch.setenv("PYTHONPATH", folder, prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(WHYWAIT.parent), prepend=os.pathsep)


def test_a_plain_python_records_itself(package, tmp_path):
    output = subprocess.check_output([sys.executable, SCRIPT, "recorded"], cwd=tmp_path)
    assert_marks_are_found(SCRIPT, json.loads(output))


def test_a_cell_of_ipython_is_blamed_by_its_line(package, tmp_path, monkeypatch):
    pytest.importorskip("IPython")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    cells = [
        "%load_ext whywait",
        "import torch; x = torch.randn(4096, 4096, device='cuda'); (x @ x).sum().item()",
        "%%whywait --text --all\nfor _ in range(30):\n    y = (x @ x).sum()\n    y.item()\n",
    ]
    shell = f"""import IPython
shell = IPython.InteractiveShell.instance()
for cell in {cells!r}:
    shell.run_cell(cell, store_history=True).raise_error()"""

    output = subprocess.check_output([sys.executable, "-c", shell], cwd=tmp_path, text=True)
    print(output)
    assert "--> In[3]:4 in <module>" in output.partition("[readback]")[2]
