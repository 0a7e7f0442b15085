#!/usr/bin/env python3
"""Reports on each recording whole and in slices, and lists where the two differ. No GPU.

They agree if they have the same steps, idle and unexplained time within 1% of the span, and the
same findings, with their lines and severities, and savings within 2% of the span, also that
expected of --fix. Notes that save under 1% are left out.
"""

import argparse
import json
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Report = dict[str, Any]

UNITS_NS = {"µs": 1e3, "ms": 1e6, "s": 1e9}


def report(whywait: Path, trace: Path, launches: int) -> Report:
    command = [str(whywait), "report", "--json", "-", str(trace)]
    env = {**os.environ, "WHYWAIT_SLICE": str(launches)}
    found: Report = json.loads(subprocess.run(command, env=env, capture_output=True).stdout)
    return found


def line_of(entry: Report) -> int | None:
    line: int | None = (entry["site"] or {}).get("line")
    return line


def steps_of(found: Report) -> tuple[int, int, int | None] | None:
    steps = found["steps"]
    return (steps["count"], steps["warm_up"], line_of(steps)) if steps else None


def expected_of_fix_ns(found: Report) -> float:
    told = re.search(r"--fix should save about (\S+) (\w+)", str(found["findings"]))
    return float(told[1]) * UNITS_NS[told[2]] if told else 0


def differences(whole: Report, cut: Report) -> Iterator[str]:
    percent = max(1, whole["budget"]["span_ns"]) / 100

    if steps_of(whole) != steps_of(cut):
        yield f"steps, warm-up and line: {steps_of(whole)}, {steps_of(cut)}"

    gains = [expected_of_fix_ns(r) / percent for r in (whole, cut)]
    if abs(gains[0] - gains[1]) > 2:
        yield f"--fix: {gains[0]:.1f}%, {gains[1]:.1f}%"

    for field in "span_ns", "idle_ns", "unexplained_ns":
        first, second = (r["budget"][field] / percent for r in (whole, cut))
        if abs(first - second) > 1:
            yield f"{field}: {first:.1f}%, {second:.1f}%"

    sides = [{(f["cause"], line_of(f)): f for f in r["findings"]} for r in (whole, cut)]
    for place in sides[0] | sides[1]:
        rated = [
            (s[place]["severity"], s[place]["saving_ns"] / percent) for s in sides if place in s
        ]

        if len(rated) == 2:
            agrees = rated[0][0] == rated[1][0] and abs(rated[0][1] - rated[1][1]) < 2
        else:
            agrees = rated[0][0] == "note" and rated[0][1] < 1
        if not agrees:
            yield f"{place}: " + ", ".join(f"{severity} {share:.1f}%" for severity, share in rated)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path, nargs="+")
    parser.add_argument("--whywait", type=Path, default=Path("build/whywait"))
    parser.add_argument("--parts", type=int, default=3)
    args = parser.parse_args()
    agreeing = 0

    for trace in args.traces:
        whole = report(args.whywait, trace, 0)

        # As load/cuts.c weighs them.
        launches = (3 * whole["counts"]["api_calls"] + whole["counts"]["kernels"]) // 4
        found = list(differences(whole, report(args.whywait, trace, launches // args.parts + 1)))

        agreeing += not found
        print(trace, *found or ["agrees"], sep="\n    ")

    print(f"{agreeing} of {len(args.traces)} agree")


if __name__ == "__main__":
    main()
