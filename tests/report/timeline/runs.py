"""Makes up runs with known answers. A Run is written as PyTorch's profiler writes it, in µs."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from made_up import MS, Frame, Program

HOST = {"pid": 40, "tid": 40}
CALL_US = 4
LOADER = [Frame("__next__", "/lib/python3/site-packages/torch/utils/data/dataloader.py", 700)]
HOSTILE = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "\"'><img src=x onerror=alert(1)>",
    "${alert(1)}`\\ &amp; @SCRIPT@ %s \u2028é",
]


class Run:
    """One host thread and its streams, with the timing that CUDA's rules give them."""

    def __init__(self, rank: int | None = None, file: str = "train.py") -> None:
        self.rank, self.file = rank, file
        self.now = 1000.0
        self.free: dict[int, float] = {}
        self.events: list[dict[str, Any]] = []
        self.calls = 0

    def add(self, kind: str, name: str, start: float, length: float, **more: Any) -> None:
        event = {"ph": "X", "cat": kind, "name": name, "ts": start, "dur": length}
        self.events.append({**event, **HOST, **more})

    def call(self, name: str, length: float, line: int | None = None) -> None:
        self.calls += 1
        if line:
            frame = f"{self.file}({line}): step"
            self.add("python_function", frame, self.now, length + 2, args={"Python id": self.calls})
        self.add("cuda_runtime", name, self.now + 1, length, args={"correlation": self.calls})
        self.now += length + 3

    def kernel(self, name: str, start: float, length: float, stream: int) -> None:
        """Work of the last call."""
        args = {"device": 0, "context": 1, "stream": stream, "correlation": self.calls}
        self.add("kernel", name, start, length, pid=0, tid=stream, args=args)
        self.free[stream] = max(self.free.get(stream, 0), start + length)

    def launch(self, name: str, length: float, stream: int = 7, line: int | None = None) -> None:
        self.call("cudaLaunchKernel", CALL_US, line)
        self.kernel(name, max(self.now, self.free.get(stream, 0) + 1), length, stream)

    def wait(self, name: str = "cudaDeviceSynchronize", line: int | None = None) -> None:
        self.call(name, max([self.now, *self.free.values()]) - self.now + CALL_US, line)

    def compute(self, length: float) -> None:
        self.now += length

    def write(self, path: Path) -> Path:
        job = {} if self.rank is None else {"distributedInfo": {"rank": self.rank}}
        path.write_text(json.dumps({"schemaVersion": 1, **job, "traceEvents": self.events}))
        return path


def taking_turns(
    kernel: str = "relax", span: str = "step", kernel_us: int = 20_000, **options: Any
) -> Run:
    """Ten times a kernel, a cudaFree that waits for it, and 15 ms on the host."""
    run = Run(**options)
    for _ in range(10):
        start = run.now
        run.launch(kernel, kernel_us, line=14)
        run.wait("cudaFree", line=15)
        run.compute(15_000)
        run.add("user_annotation", span, start - 1, run.now - start)
    run.wait(line=20)
    return run


def many_waits(steps: int, sites: int, launches: int = 1) -> Run:
    """Frees at several lines, the later lines behind longer work on four streams. No two times
    are alike, so that the run packs no better than a real one."""
    run, pick = Run(), random.Random(1)
    for step in range(steps):
        site = step % sites
        for i in range(launches):
            run.launch(f"layer{i % 50}", 40 + site + pick.randrange(999) / 1000, 7 + i % 4)
            run.compute(pick.randrange(999) / 1000)
        run.wait("cudaFree", line=100 + site)
        run.compute(3 * launches + 60)
    run.launch("last", 10)
    run.wait(line=99)
    return run


def training(
    steps: int = 30,
    launches: int = 1,
    collects_in: Sequence[int] = (),
    kernel: str = "forward",
    source: str = "train.py",
) -> Program:
    """A recording of steps with 10 ms of kernels and 30 ms of loading. Some collect for 200 ms."""
    p = Program(source)
    for step in range(steps):
        for _ in range(launches):
            p.launch(kernel, 10 * MS // launches, at=43)
        p.sync(at=44)
        p.read_clock(at=45)
        p.compute(30 * MS, at=41, via=LOADER)
        if step in collects_in:
            p.compute(200 * MS, at=50, in_gc=True)
    p.launch("last", 10 * MS // launches, at=43)
    p.sync(at=44)
    p.read_clock(at=45)
    return p
