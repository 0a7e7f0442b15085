#!/usr/bin/env python3
"""Time and memory of `whywait report` on long runs that bench/long_trace.c makes up. No GPU."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from timing import Command, compare

RUNS = {"one thread": (1, 0), "eight threads": (8, 0), "a wait in 100 launches": (1, 100)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="after `make tests`")
    parser.add_argument("--launches", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        commands: dict[str, Command] = {}
        for name, shape in RUNS.items():
            trace = Path(scratch, f"{name}.wwt")
            numbers = map(str, (args.launches, *shape))
            subprocess.run([args.build / "bench/long_trace", trace, *numbers], check=True)
            commands[name] = [args.build / "whywait", "report", trace]
        compare(commands, args.rounds)


if __name__ == "__main__":
    main()
