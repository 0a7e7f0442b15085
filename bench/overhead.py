#!/usr/bin/env python3
"""What recording costs, beside Nsight Systems, in one run on one GPU.

Per empty launch: whywait (stacks included) without and with --time-all, `nsys profile -t cuda`,
and nsys with backtraces. Then what whywait itself takes that cost to be, the cost of a graph's
replay, whywait's start-up, its memory and its trace over a long run, and the time to report on it.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

Command = list[str]


def figure(name: str, command: Command) -> float:
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    found = re.search(rf"{name} (\d+)", output)
    if not found:
        raise SystemExit(f"{' '.join(command)} printed no {name}")
    return float(found[1])


def compare_costs(tools: dict[str, Command], program: Command, unit: str, rounds: int) -> None:
    """The tools take turns, so that a change in the machine's mood meets all alike."""
    times: dict[str, list[float]] = {name: [] for name in tools}
    for _ in range(rounds):
        for name, tool in tools.items():
            times[name].append(figure(f"ns_per_{unit}", tool + program))
    bare = statistics.median(times["bare"])
    added = {name: statistics.median(ns) - bare for name, ns in times.items()}
    for name, ns in times.items():
        ratio = f"  ratio {added['whywait'] / added[name]:.2f}" if "nsys" in name else ""
        print(f"  {name:18} {statistics.median(ns):6.0f} ns, added {added[name]:5.0f} {ns}{ratio}")


def print_own_estimate(whywait: str, launches: str, folder: Path) -> None:
    """What a replay takes out of a run that is nothing but launches, besides start-up."""

    def taken_out_ns(count: int) -> int:
        trace = str(folder / f"estimate{count}")
        subprocess.run(
            [whywait, "-o", trace, launches, str(count)], capture_output=True, check=True
        )
        answer = subprocess.check_output([whywait, "replay", "--json", "-", trace])
        (process,) = json.loads(answer)["processes"]
        return int(process["unchanged_ns"] - process["before_ns"])

    each_ns = (taken_out_ns(250_000) - taken_out_ns(50_000)) / 200_000
    print(f"whywait takes itself to add {each_ns:.0f} ns to a launch of one thread")


def time_and_memory(command: Command) -> tuple[float, float]:
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    usage = os.wait4(process.pid, 0)[2]
    return time.monotonic() - start, usage.ru_maxrss / 1024


def measure_start_up(recorded: Command, launches: str) -> None:
    def first_line_ms(command: Command) -> float:
        start = time.monotonic()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            assert process.stdout
            process.stdout.readline()
            return (time.monotonic() - start) * 1e3

    program = [launches, "0"]
    pairs = [(first_line_ms(program), first_line_ms(recorded + program)) for _ in range(5)]
    bare, with_whywait = (statistics.median(column) for column in zip(*pairs, strict=True))
    print(f"until the first kernel has run: {bare:.0f} ms bare, {with_whywait - bare:.0f} ms added")


def measure_long_run(whywait: str, launches: str, count: int, folder: Path) -> None:
    bare = figure("peak_kib", [launches, "100000"])
    for n in (100_000, count):
        trace = folder / f"long{n}"
        peak = figure("peak_kib", [whywait, "-o", str(trace), launches, str(n)])
        size = sum(file.stat().st_size for file in trace.iterdir())
        print(f"{n} launches: {(peak - bare) / 1024:.1f} MiB added, {size / n:.1f} bytes each")
    seconds, mib = time_and_memory([whywait, "report", str(trace)])
    print(f"report on {count} launches: {seconds:.1f} s, {mib:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whywait", default="build/whywait")
    parser.add_argument("--launches", required=True, help="bench/launches.cu, compiled with -O2 -g")
    parser.add_argument("--replays", help="bench/replays.cu, likewise")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 8])
    parser.add_argument("--long", type=int, default=10_000_000, help="launches in the long run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        nsys = [args.nsys, "profile", "-t", "cuda", "-f", "true", "-o", f"{scratch}/nsys"]
        tools = {
            "bare": [],
            "whywait": [args.whywait, "-o", f"{scratch}/trace"],
            "--time-all": [args.whywait, "--time-all", "-o", f"{scratch}/timed"],
            "nsys": nsys,
            "nsys, backtraces": [*nsys, "--cudabacktrace=all"],
        }
        for threads in args.threads:
            print(f"per empty launch, {threads} thread(s), median of {args.rounds} runs:")
            compare_costs(tools, [args.launches, "200000", str(threads)], "launch", args.rounds)
            sys.stdout.flush()
        print_own_estimate(args.whywait, args.launches, Path(scratch))
        if args.replays:
            print(f"per replay of a graph of 280 tiny kernels, median of {args.rounds} runs:")
            compare_costs(tools, [args.replays, "280"], "step", args.rounds)
        measure_start_up(tools["whywait"], args.launches)
        if args.long:
            measure_long_run(args.whywait, args.launches, args.long, Path(scratch))


if __name__ == "__main__":
    main()
