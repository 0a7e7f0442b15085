import json
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


@pytest.fixture
def programs(build, monkeypatch):
    """The folder of this one's C programs. What starts from here on finds the stand-in driver."""
    folder = build / "tests/gate"
    if not (folder / "regions").exists():
        pytest.skip("this build cannot record")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(build / "tests/standin"))
    monkeypatch.setenv("PYTHONPATH", str(HERE / "site-packages"))
    monkeypatch.setenv("NVTX_BINDING", str(folder / "libgate_binding.so"))
    return folder


@pytest.fixture
def record(whywait, programs, tmp_path):
    """Runs a command into the folder `to`, and gives its report, which is also in `to`.json."""

    def run(*command, to="trace", status=0, env=None):
        env = {"ASAN_OPTIONS": "detect_leaks=0", **(env or {})}  # Python frees little
        whywait("run", "-o", to, "--json", f"{to}.json", *command, status=status, env=env)
        return json.loads((tmp_path / f"{to}.json").read_text())

    return run


@pytest.fixture
def script(record, tmp_path):
    """The same for Python source, which begins at line 2 of its file."""

    def run(source, *options, name="train.py", **more):
        for folder in Path(name).parts[:-1]:
            (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"import gpu, time\n{source}")
        return record(*options, sys.executable, name, **more)

    return run


@pytest.fixture
def report(whywait):
    return lambda *words, **more: json.loads(
        whywait("report", "--json", "-", *words, **more).stdout
    )
