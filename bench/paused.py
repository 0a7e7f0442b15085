"""What --paused adds to a host-bound PyTorch step: before any capture, after one, and once the
program has a CUDA graph. Also what it adds to that graph's replay. Needs a GPU.

python3 bench/paused.py build/whywait

Two processes of one program differ by a percent or two. So there are several of each kind, they
take short turns on one core, and the figure is the median of the processes' medians.
"""

import argparse
import contextlib
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

LIMIT = 1.02
STEPS = 3
REPLAYS = 20
GRAPH_KERNELS = 100


def seconds_each(work: Callable[[], object], count: int, wait: Callable[[], None]) -> float:
    work()
    wait()
    start = time.perf_counter()
    for _ in range(count):
        work()
        wait()
    return (time.perf_counter() - start) / count


def serve() -> None:
    """Answers each line of input, "step" or "replay", with the seconds that one takes."""
    import torch

    layers = [layer for _ in range(8) for layer in (torch.nn.Linear(64, 64), torch.nn.GELU())]
    model = torch.nn.Sequential(*layers).cuda()
    x = torch.randn(32, 64, device="cuda")

    def update() -> None:
        with torch.no_grad():
            for weight in model.parameters():
                weight.sub_(weight.grad, alpha=0.01)
                weight.grad = None

    def step() -> None:
        model(x).square().mean().backward()
        update()

    counter = torch.zeros(16, device="cuda").add_(1)

    @functools.cache
    def graph() -> "torch.cuda.CUDAGraph":
        made = torch.cuda.CUDAGraph()
        with torch.cuda.graph(made):
            for _ in range(GRAPH_KERNELS):
                counter.add_(1)
        return made

    # Autograd's thread inherits this. Waking it on another core takes a time that varies.
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    step()
    for line in sys.stdin:
        work, count = (step, STEPS) if line == "step\n" else (graph().replay, REPLAYS)
        print(seconds_each(work, count, torch.cuda.synchronize), flush=True)


def one_round(worker: "subprocess.Popen[str]", work: str) -> float:
    assert worker.stdin and worker.stdout
    print(work, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def compare(work: str, when: str, workers: "list[subprocess.Popen[str]]", rounds: int) -> float:
    """Every second worker is bare. Returns the ratio."""
    times = [[one_round(worker, work) for worker in workers] for _ in range(rounds + 1)][1:]
    us = [1e6 * statistics.median(of_worker) for of_worker in zip(*times, strict=True)]
    ratio: float = statistics.median(us[1::2]) / statistics.median(us[::2])

    bare, paused = (" ".join(f"{each:.0f}" for each in us[i::2]) for i in (0, 1))
    print(f"{work} {when}: {ratio - 1:+.1%} (µs bare {bare}; paused {paused})", flush=True)
    return ratio


def measure(whywait: str, pairs: int, rounds: int) -> float:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        workers = [
            running.enter_context(
                subprocess.Popen(
                    [*prefix, sys.executable, __file__, "--serve"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
            for prefix in pairs * [[], [whywait, "--paused", "-o", folder]]
        ]
        before = compare("step", "before a capture", workers, rounds)

        capture = [whywait, "capture", "--duration", "0.5", "--no-report", folder]
        with subprocess.Popen(capture, stdout=subprocess.DEVNULL) as capturing:
            while capturing.poll() is None:
                for worker in workers:
                    one_round(worker, "step")
        if capturing.returncode:
            sys.exit("the capture failed")
        after = compare("step", "after a capture", workers, rounds)

        compare("replay", f"of {GRAPH_KERNELS} kernels", workers, rounds)
        compare("step", "beside a graph", workers, rounds)
        return max(before, after)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("whywait", nargs="?", default="build/whywait")
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        serve()
        return 0
    return 0 if measure(args.whywait, args.pairs, args.rounds) <= LIMIT else 1


if __name__ == "__main__":
    sys.exit(main())
