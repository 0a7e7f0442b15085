"""Tests the advice on waits by following it: follow.py WHYWAIT RANDOM_WAITS FIRST_SEED COUNT [JOBS]

Each random program is recorded, and then run again without all the waits that were called needless.
"""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Outcome:
    seed: int
    needless: set  # as the generator knows
    advised: set
    has_same_checksum: bool
    races: int


def follow(whywait, program, seed, env=None):
    def output(*command):
        command = [str(word) for word in command]
        return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout

    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        recorded = output(whywait, "run", "-o", f"{folder}/t", "--json", report, program, seed)
        findings = json.loads(report.read_text())["findings"]

    places = [f["site"]["function"] for f in findings if f["cause"] == "needless-sync"]
    advised = {int(n) for n in re.findall(r"\bwait_(\d+)", " ".join(places))}
    needless = {int(n) for n in re.findall(r"needless (\d+)", recorded)}
    races = sum(f["cause"] == "race" for f in findings)
    return Outcome(seed, needless, advised, output(program, seed, *advised) == recorded, races)


def main(whywait, program, first, count, jobs=1):
    outcomes = []
    seeds = range(int(first), int(first) + int(count))
    with ThreadPoolExecutor(int(jobs)) as pool:
        for outcome in pool.map(lambda seed: follow(whywait, program, seed), seeds):
            outcomes.append(outcome)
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
