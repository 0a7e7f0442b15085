"""`whywait report`, with its answer as an object."""

from __future__ import annotations

import html
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, Union

from . import _command
from ._command import Error
from ._values import Budget, Finding, Json, Steps, read_budget, read_finding, read_steps

PathLike = Union[str, "os.PathLike[str]"]

# A notebook keeps each output in its file and in the browser. Above this, it gets the text.
MAX_INLINE_PAGE_BYTES = 20 << 20


class Profile(Protocol):
    """A `torch.profiler.profile` that has ended."""

    def export_chrome_trace(self, path: str, /) -> object: ...


class Scratch:
    """A temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="whywait-"))
        weakref.finalize(self, self._remove, self.path, os.getpid())

    @staticmethod
    def _remove(path: Path, owner: int) -> None:
        if os.getpid() == owner:  # and not a forked worker, which has a copy of the object
            shutil.rmtree(path, ignore_errors=True)


class Report:
    """What whywait found. `print()` gives the terminal's report, and a notebook shows the page."""

    def __init__(self, traces: Sequence[Path], options: Sequence[str], scratch: Scratch) -> None:
        self.traces = tuple(traces)
        self._options = options
        self._scratch = scratch

        text, written = self._run("--json")
        self.text: str = text
        self.json: Json = json.loads(written)

        self.steps: Steps | None = read_steps(self.json.get("steps"))
        self.budget: Budget | None = read_budget(self.json.get("budget"))
        self.findings: tuple[Finding, ...] = tuple(map(read_finding, self.json["findings"]))
        self.notices: tuple[str, ...] = tuple(self.json.get("notices", ()))
        self.complete: bool = self.json["complete"]

    def _run(self, output: str) -> tuple[str, str]:
        """Returns what the command printed, and what it wrote for the option `output`."""
        with tempfile.TemporaryDirectory(dir=self._scratch.path) as folder:
            file = Path(folder, "output")
            words = [f"{output}={file}", *self._options, "--", *map(str, self.traces)]
            return _command.run("report", *words), file.read_text(encoding="utf-8")

    def html(self) -> str:
        """The page that `--html` writes. The traces are read again for it."""
        return self._run("--html")[1]

    def __str__(self) -> str:
        return self.text

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(self.text)

    def _repr_html_(self) -> str | None:
        page = self.html()
        if len(page) > MAX_INLINE_PAGE_BYTES:
            return None

        # The frame keeps the page's style and scripts apart from the notebook's. Without a base of
        # its own, the page's links to its findings would lead to the notebook's address.
        page = page.replace("<title>", '<base href="about:srcdoc"><title>', 1)
        return (
            f'<iframe title="whywait" sandbox="allow-scripts" srcdoc="{html.escape(page)}" '
            'style="width: 100%; height: 44em; border: 0"></iframe>'
        )


def options_for(
    *,
    range: str | None = None,
    suppressions: PathLike | None = None,
    profile: PathLike | None = None,
    library: str | Sequence[str] = (),
    mine: str | Sequence[str] = (),
    all: bool = False,
) -> list[str]:
    """The command's words for these. Paths become absolute, since the page is made later."""
    words = []
    if range is not None:
        words.append(f"--range={range}")
    if all:
        words.append("--all")

    for option, path in (("--suppressions", suppressions), ("--profile", profile)):
        if path is not None:
            words.append(f"{option}={Path(path).absolute()}")

    for option, patterns in (("--library", library), ("--mine", mine)):
        if isinstance(patterns, str):
            patterns = [patterns]
        words += [f"{option}={pattern}" for pattern in patterns]
    return words


def _file_of(trace: PathLike | Profile, export: Path) -> Path:
    if isinstance(trace, (str, os.PathLike)):
        return Path(trace).absolute()
    if not hasattr(trace, "export_chrome_trace"):
        raise TypeError(f"a trace is a path or a torch.profiler.profile, not {type(trace)}")

    try:
        trace.export_chrome_trace(str(export))
    except (RuntimeError, AssertionError) as error:
        raise Error(
            f"PyTorch did not export this profile ({error}). It does so once, after the profile "
            "has ended; if that has happened, give whywait the file"
        ) from error
    return export


def report(
    trace: PathLike | Profile,
    *more: PathLike | Profile,
    range: str | None = None,
    suppressions: PathLike | None = None,
    profile: PathLike | None = None,
    library: str | Sequence[str] = (),
    mine: str | Sequence[str] = (),
    all: bool = False,
) -> Report:
    """Reports on stored traces or folders of them, or on what `torch.profiler` has recorded.

    Several are merged as the ranks of one job. The keywords are the options of `whywait report`.
    """
    scratch = Scratch()
    files = [_file_of(t, scratch.path / f"profile{i}.json") for i, t in enumerate((trace, *more))]
    options = options_for(
        range=range, suppressions=suppressions, profile=profile, library=library, mine=mine, all=all
    )
    return Report(files, options, scratch)
