"""What recording adds to PyTorch's steps, beside what whywait itself takes that to be. Needs a GPU.

python3 bench/python_overhead.py build/whywait [--workloads NAME...] [--settings NAME...]

Each setting has a process of its own, since CUPTI serves one tool at a time. The processes take
turns, round by round, so that all see the same machine.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Round = Callable[[], object]
Worker = subprocess.Popen[str]

DEPTH = 20  # Python frames above the operation, as in a model of nested modules


def small_operations(torch: Any) -> Round:
    x = torch.zeros(16, device="cuda")

    def add_often(depth: int = DEPTH) -> None:
        if depth:
            add_often(depth - 1)
            return
        for _ in range(30_000):
            x.add_(1)

    return add_often


def decoding(torch: Any) -> Round:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        hidden_size=768, intermediate_size=2048, num_hidden_layers=8, num_attention_heads=12
    )
    with torch.device("cuda"):
        model = LlamaForCausalLM(config).eval()
        prompt = torch.randint(3, config.vocab_size, (2, 16))

    return lambda: model.generate(prompt, max_new_tokens=32, min_new_tokens=32, pad_token_id=0)


def training(torch: Any) -> Round:
    layers = [module for _ in range(12) for module in (torch.nn.Linear(256, 256), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    batch = torch.randn(64, 256, device="cuda")

    def train() -> None:
        for _ in range(100):
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()

    return train


def recurrent(torch: Any) -> Round:
    """cuDNN spreads an LSTM over two dozen streams, which it orders with events."""
    model = torch.nn.LSTM(200, 200, num_layers=2).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    batch = torch.randn(35, 20, 200, device="cuda")

    def train() -> None:
        for _ in range(40):
            optimizer.zero_grad()
            model(batch)[0].square().mean().backward()
            optimizer.step()

    return train


def products(torch: Any) -> Round:
    a = torch.randn(2048, 2048, device="cuda")

    def multiply() -> None:
        for _ in range(400):
            (a @ a).relu_()

    return multiply


WORKLOADS = {
    each.__name__: each for each in (small_operations, decoding, training, recurrent, products)
}

# The options of whywait, or None to run without it.
SETTINGS = {"bare": None, "torch.profiler": None, "whywait": [], "time-all": ["--time-all"]}


def serve(workload: str, setting: str) -> None:
    """Answers each line of input with the seconds of one round."""
    import torch

    run = WORKLOADS[workload](torch)
    profile = torch.profiler.profile if setting == "torch.profiler" else contextlib.nullcontext
    run()

    # Cores differ by more than what is measured. This binds no thread that is there already.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(flush=True)

    for _ in sys.stdin:
        with profile():
            torch.cuda.synchronize()
            start = time.perf_counter()
            run()
            torch.cuda.synchronize()
            took = time.perf_counter() - start
        print(took, flush=True)


def start(whywait: str, workload: str, setting: str, folder: Path) -> Worker:
    command = [sys.executable, __file__, f"--serve={workload},{setting}"]
    if (options := SETTINGS[setting]) is not None:
        trace = folder / f"{workload}.{setting}"
        command = [whywait, "run", "--no-report", "-o", str(trace), *options, *command]

    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def one_round(worker: Worker) -> float:
    assert worker.stdin and worker.stdout
    print(file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def take_turns(workers: dict[str, Worker], rounds: int) -> dict[str, float]:
    """The median round of each. The first is warm-up."""
    times = [{name: one_round(each) for name, each in workers.items()} for _ in range(rounds + 1)]

    return {name: statistics.median(each[name] for each in times[1:]) for name in workers}


def own_estimate(whywait: str, trace: Path, rounds: int) -> float:
    """The seconds of `overhead` in a round. The recording has two more rounds, for warm-up."""
    report = json.loads(subprocess.check_output([whywait, "report", "--json", "-", trace]))

    return float(report["budget"]["overhead_ns"]) / 1e9 / (rounds + 2)


def measure(args: argparse.Namespace, folder: Path) -> None:
    groups = {
        workload: {name: start(args.whywait, workload, name, folder) for name in args.settings}
        for workload in args.workloads
    }
    workers = [worker for group in groups.values() for worker in group.values()]
    for worker in workers:
        assert worker.stdout
        worker.stdout.readline()

    bare = {}
    for workload, group in groups.items():
        seconds = take_turns(group, args.rounds)
        bare[workload] = seconds.pop("bare")
        added = (f"{name} {each / bare[workload] - 1:+.1%}" for name, each in seconds.items())
        print(f"{workload}: {bare[workload] * 1e3:.1f} ms bare;", ", ".join(added), flush=True)

    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(subprocess.Popen.communicate, workers))

    for trace in sorted(folder.iterdir()):
        share = own_estimate(args.whywait, trace, args.rounds) / bare[trace.stem]
        print(f"{trace.name}: {share:+.1%} by its own estimate", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("whywait", nargs="?", default="build/whywait")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--keep", type=Path, help="an empty folder for the recordings")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    args = parser.parse_args()

    if args.serve:
        serve(*args.serve.split(","))
        return
    with tempfile.TemporaryDirectory() as scratch:
        measure(args, args.keep or Path(scratch))


if __name__ == "__main__":
    main()
