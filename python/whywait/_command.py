"""Finds the whywait command, and runs it."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path


class Error(Exception):
    """whywait could not do what was asked. The message says why, and what to do."""


def find_command() -> str:
    # The wheel puts bin/whywait into the root of the environment, which need not be on PATH. This
    # file is then in ROOT/lib/pythonX.Y/site-packages/whywait.
    packages = Path(__file__).absolute().parent.parent
    installed = packages.parent.parent.parent / "bin/whywait"
    if packages.name.endswith("-packages") and os.access(installed, os.X_OK):
        return str(installed)

    on_path = shutil.which("whywait")
    if not on_path:
        raise Error("the whywait command is neither in this environment nor on PATH; install it")
    return on_path


def run(*words: str) -> str:
    """Returns what the command printed."""
    done = subprocess.run(
        [find_command(), *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        reason = done.stderr.strip().removeprefix("whywait: ")
        raise Error(reason or f"the whywait command ended with status {done.returncode}")
    return done.stdout
