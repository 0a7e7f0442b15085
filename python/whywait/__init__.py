"""Says where a CUDA program loses time, and why.

This package is a thin layer over the `whywait` command and its JSON. It analyses nothing itself.
"""

from __future__ import annotations

from typing import Any

from ._command import Error
from ._parts import Recording, record
from ._ranges import Range, may_wait, no_wait, range
from ._report import Report, report
from ._values import Budget, Finding, Idle, Site, Steps

__all__ = [
    "Budget",
    "Error",
    "Finding",
    "Idle",
    "Range",
    "Recording",
    "Report",
    "Site",
    "Steps",
    "may_wait",
    "no_wait",
    "range",
    "record",
    "report",
]


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext whywait` calls."""
    from ._cells import register

    register(shell)
