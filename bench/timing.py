"""Times commands side by side."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mib: float  # never below this script's own, which a child has until it execs


def run_once(command: Command) -> Cost:
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors) as child:
            _, status, usage = os.wait4(child.pid, 0)
        wall_s = time.perf_counter() - start
        if status:
            errors.seek(0)
            sys.exit(f"{command[0]} failed:\n{errors.read().decode(errors='replace')}")
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def compare(commands: Mapping[str, Command], rounds: int) -> list[Cost]:
    """Prints and returns medians. The commands take turns, after a round that warms the caches."""
    runs = [[run_once(command) for command in commands.values()] for _ in range(rounds + 1)][1:]
    costs = [
        Cost(*map(statistics.median, zip(*column, strict=True)))
        for column in zip(*runs, strict=True)
    ]
    print(f"{'':28}{'wall s':>9}{'CPU s':>9}{'peak MiB':>10}")
    for name, cost in zip(commands, costs, strict=True):
        print(f"{name:28}{cost.wall_s:9.3f}{cost.cpu_s:9.3f}{cost.peak_mib:10.0f}")
    return costs
