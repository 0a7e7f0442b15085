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

BATCH = 25  # The second runs share a process, since starting the driver takes most of the time.


@dataclass
class Outcome:
    seed: int
    needless: set  # as the generator knows
    advised: set
    races: int
    checksum: str
    has_same_checksum: bool = False


def output(*command, env):
    command = [str(word) for word in command]
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def checksums(text):
    return re.findall(r"checksum (\d+)", text)


def record(whywait, program, seed, env):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        said = output(whywait, "run", "-o", f"{folder}/t", "--json", report, program, seed, env=env)
        findings = json.loads(report.read_text())["findings"]

    places = [f["site"]["function"] for f in findings if f["cause"] == "needless-sync"]
    advised = {int(n) for n in re.findall(r"\bwait_(\d+)", " ".join(places))}
    needless = {int(n) for n in re.findall(r"needless (\d+)", said)}
    races = sum(f["cause"] == "race" for f in findings)
    return Outcome(seed, needless, advised, races, *checksums(said))


def follow(whywait, program, seeds, env=None, jobs=1):
    with ThreadPoolExecutor(jobs) as pool:
        outcomes = list(pool.map(lambda seed: record(whywait, program, seed, env), seeds))

    words = [",".join(map(str, [o.seed, *o.advised])) for o in outcomes]
    for o, checksum in zip(outcomes, checksums(output(program, *words, env=env)), strict=True):
        o.has_same_checksum = checksum == o.checksum
    return outcomes


def main(whywait, program, first, count, jobs=1):
    outcomes = []
    seeds = range(int(first), int(first) + int(count))
    for at in range(0, len(seeds), BATCH):
        outcomes += follow(whywait, program, seeds[at : at + BATCH], jobs=int(jobs))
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
