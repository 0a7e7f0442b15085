"""What all end-to-end tests share. WHYWAIT_BUILD names the build folder (default: build)."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WHYWAIT_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture
def whywait(tmp_path):
    """Runs whywait in a scratch folder and checks its exit code."""

    def run(*words, status=0, env=None, **options):
        done = subprocess.run(
            [os.environ.get("WHYWAIT", BUILD / "whywait"), *map(str, words)],
            cwd=tmp_path,
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    return run
