"""What sampling costs a thread that computes, in C and in Python. Needs a driver, and idle cores.

python3 bench/sampling.py build/whywait build/bench/sampling

Two recorded processes take turns, one of them with --no-samples, so that both see the same machine.
"""

import argparse
import ctypes
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DEPTH = 20
TERMS = 1_000_000


def term(number: int) -> int:
    return number + 1


def add_up(depth: int) -> int:
    return add_up(depth - 1) if depth else sum(term(number) for number in range(TERMS))


def serve() -> None:
    """As bench/sampling.c. The frames change all the time, which is the sampler's worst case."""
    ctypes.CDLL("libcuda.so.1").cuInit(0)
    for _ in sys.stdin:
        start = time.perf_counter()
        add_up(DEPTH)
        print(time.perf_counter() - start, flush=True)


def one_round(worker: "subprocess.Popen[str]") -> float:
    assert worker.stdin and worker.stdout
    print(file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def start(command: list[str]) -> "subprocess.Popen[str]":
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)


def bytes_in(folder: str) -> int:
    return sum(path.stat().st_size for path in Path(folder).glob("*.wwt"))


def measure(name: str, whywait: str, program: list[str], rounds: int) -> None:
    with tempfile.TemporaryDirectory() as on, tempfile.TemporaryDirectory() as off:
        with (
            start([whywait, "run", "-o", on, *program]) as sampled,
            start([whywait, "run", "-o", off, "--no-samples", *program]) as unsampled,
        ):
            one_round(sampled), one_round(unsampled)
            begun = time.monotonic()
            ratios = [one_round(sampled) / one_round(unsampled) for _ in range(rounds)]
            seconds = time.monotonic() - begun
        growth = (bytes_in(on) - bytes_in(off)) / seconds

    low, median, high = (ratio - 1 for ratio in statistics.quantiles(ratios, n=4))
    print(f"{name}: {median:+.1%} (quartiles {low:+.1%} and {high:+.1%}), {growth:.0f} bytes/s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("whywait", nargs="?", default="build/whywait")
    parser.add_argument("native", nargs="?", default="build/bench/sampling")
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        serve()
        return

    measure("C", args.whywait, [args.native], args.rounds)
    measure("Python", args.whywait, [sys.executable, __file__, "--serve"], args.rounds)


if __name__ == "__main__":
    main()
