"""Tests the advice on waits by following it: follow.py WHYWAIT RANDOM_WAITS FIRST_SEED COUNT

Each random program is recorded, and then run again without all the waits that were called needless.
"""

import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

BATCH = 10  # So many programs share a process, since starting the driver takes most of the time.


@dataclass
class Outcome:
    seed: int
    needless: set  # as the generator knows
    advised: set
    has_same_checksum: bool
    races: int


def follow(whywait, program, seeds, env=None):
    def run(*command):
        """What each of the programs printed."""
        command = [str(word) for word in command]
        done = subprocess.run(command, env=env, check=True, capture_output=True, text=True)
        return re.findall(r".*?checksum \d+", done.stdout, re.DOTALL)

    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        recorded = run(whywait, "run", "-o", f"{folder}/t", "--json", report, program, *seeds)
        findings = json.loads(report.read_text())["findings"]

    places = " ".join(f["site"]["function"] for f in findings if f["cause"] == "needless-sync")
    advice = [numbers(rf"\bwait_{nth}_(\d+)", places) for nth in range(len(seeds))]
    words = [",".join(map(str, [seed, *waits])) for seed, waits in zip(seeds, advice, strict=True)]
    races = sum(f["cause"] == "race" for f in findings)

    runs = zip(seeds, advice, recorded, run(program, *words), strict=True)
    return [
        Outcome(seed, numbers(r"needless (\d+)", first), advised, first == second, races)
        for seed, advised, first, second in runs
    ]


def numbers(pattern, text):
    return {int(n) for n in re.findall(pattern, text)}


def main(whywait, program, first, count):
    outcomes = []
    seeds = range(int(first), int(first) + int(count))
    for at in range(0, len(seeds), BATCH):
        outcomes += follow(whywait, program, seeds[at : at + BATCH])
        wrong = [o.seed for o in outcomes if not o.has_same_checksum or o.advised - o.needless]
        found = sum(len(o.advised & o.needless) for o in outcomes)
        print(
            f"{len(outcomes)} programs: {found} of {sum(len(o.needless) for o in outcomes)}",
            f"needless waits found, {sum(o.races for o in outcomes)} races, wrong: {wrong}",
            flush=True,
        )
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
