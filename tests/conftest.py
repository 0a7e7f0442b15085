"""What all end-to-end tests share."""

import os
import subprocess

import pytest
from paths import BUILD, WHYWAIT

os.environ["COLUMNS"] = "0"  # reports are not wrapped unless a test asks for it


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture
def whywait(tmp_path):
    """Runs whywait in a scratch folder and checks its exit code."""

    def run(*words, status=0, env=None, **options):
        done = subprocess.run(
            [WHYWAIT, *map(str, words)],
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
