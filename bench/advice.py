#!/usr/bin/env python3
"""Reports on the ordinary programs in bench/workloads. Needs a GPU, nvcc and their packages.

For each, it prints the report and what recording adds to the steady state. Where one has a form
that follows the report's advice, it prints the predicted gain beside the measured one. The form of
resnet that waits for nothing is the GPU-bound training step.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent / "workloads"
HAS_FIXED_FORM = {
    "resnet.py": True,
    "conjugate_gradient.py": True,
    "spectra.cu": True,
    "generate.py": False,
    "heat.py": False,
}

Command = list[str]


def program_of(name: str, folder: Path) -> Command:
    if name.endswith(".py"):
        return [sys.executable, str(HERE / name)]
    binary = str(folder / Path(name).stem)
    libraries = ["-lcublas", "-lcufft", "-lcusolver"]
    subprocess.run(["nvcc", "-O2", "-g", str(HERE / name), *libraries, "-o", binary], check=True)
    return [binary]


def steady_ms(command: Command) -> float | None:
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.search(r"steady_ns (\d+)", output)
    return int(found[1]) / 1e6 if found else None


def medians(commands: dict[str, Command], rounds: int) -> dict[str, float]:
    runs = [{name: steady_ms(each) for name, each in commands.items()} for _ in range(rounds)]
    return {name: statistics.median(run[name] or 0 for run in runs) for name in commands}


def study(name: str, whywait: str, folder: Path, rounds: int) -> None:
    program, trace = program_of(name, folder), folder / f"{Path(name).stem}.trace"
    report = trace.with_suffix(".json")
    is_timed = steady_ms([whywait, "-o", str(trace), *program]) is not None
    judging = ["--range", "steady"] if is_timed else []
    subprocess.run([whywait, "report", *judging, "--json", str(report), str(trace)], check=True)
    if not is_timed or not rounds:
        return
    best = [*program, "fixed"] if HAS_FIXED_FORM[name] else program
    commands = {"best": best, "recorded": [whywait, "-o", str(folder / "timed"), *best]}
    ms = medians({**commands, "plain": program} if HAS_FIXED_FORM[name] else commands, rounds)
    print(f"{name}: recording adds {ms['recorded'] / ms['best'] - 1:.2%} to {ms['best']:.0f} ms")
    if HAS_FIXED_FORM[name]:
        predicted = json.loads(report.read_text())["predicted_saving_ns"] / 1e6
        gain = ms["plain"] - ms["best"]
        print(f"{name}: of {ms['plain']:.0f} ms, {predicted:.0f} predicted, {gain:.0f} gained")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new one, for the traces and reports")
    parser.add_argument("--whywait", default="build/whywait")
    parser.add_argument("--only", nargs="+", choices=HAS_FIXED_FORM, default=HAS_FIXED_FORM)
    parser.add_argument("--rounds", type=int, default=3, help="0 for the reports alone")
    args = parser.parse_args()
    args.folder.mkdir()
    for name in args.only:
        study(name, args.whywait, args.folder.resolve(), args.rounds)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
