#!/usr/bin/env python3
"""Times `whywait report` on a made-up job with one late rank.

    bench/many_ranks.py build/whywait [RANKS [LAUNCHES]]

A step has 200 launches and an all-reduce. The ranks that keep pace are copies of one recording,
with the rank changed, since Python would take an hour to make up each.
"""

import json
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
LAUNCHES_A_STEP = 200

MAKE_UP = """
import sys
from made_up import MS, US
from made_up_job import Job
job = Job(2, on_gpu=True)
for _ in range(int(sys.argv[2])):
    job.ranks[1].sleep(5 * MS, at=10)
    for p in job.ranks:
        for _ in range(int(sys.argv[3])):
            p.launch("step", 50 * US, at=20)
    job.all_reduce()
    job.end_step()
for p in job.ranks:
    p.save(sys.argv[1])
"""


def as_rank(recording: bytes, was: int, rank: int, size: int) -> bytes:
    """The file is not compressed, so its process and its communicator can be found in it."""
    pid, group = 1000 * (1 + was), 1 + hash((0, 1)) % (1 << 60)
    recording = recording.replace(
        struct.pack("<qii", 0, pid, was), struct.pack("<qii", 0, pid, rank), 1
    )
    return recording.replace(
        struct.pack("<Qii", group, 2, was), struct.pack("<Qii", group, size, rank), 1
    )


def main() -> None:
    ranks = int(sys.argv[2]) if len(sys.argv) > 2 else 1024
    launches = int(sys.argv[3]) if len(sys.argv) > 3 else 100_000

    with tempfile.TemporaryDirectory() as scratch:
        sizes = str(launches // LAUNCHES_A_STEP), str(LAUNCHES_A_STEP)
        env = {**os.environ, "PYTHONPATH": f"{TESTS}:{TESTS / 'job'}"}
        subprocess.run([sys.executable, "-c", MAKE_UP, scratch, *sizes], env=env, check=True)
        models = [(Path(scratch) / name).read_bytes() for name in ("1000.wwt", "2000.wwt")]

        folder = Path(scratch) / "job"
        folder.mkdir()
        for rank in range(ranks):
            is_late = int(rank == ranks // 2)
            (folder / f"{rank}.wwt").write_bytes(as_rank(models[is_late], is_late, rank, ranks))

        start = time.monotonic()
        report = folder.with_suffix(".json")
        child = subprocess.Popen(
            [sys.argv[1], "report", "--json", report, folder], stdout=subprocess.DEVNULL
        )
        usage = os.wait4(child.pid, 0)[2]
        elapsed = time.monotonic() - start
        found = json.loads(report.read_text())["findings"]

    cpu = usage.ru_utime + usage.ru_stime
    print(f"{ranks} ranks of {launches} launches: {elapsed:.1f} s, {cpu:.1f} s of CPU")
    print(f"at most {usage.ru_maxrss >> 10} MiB")
    late = [f["rank"] for f in found if f["cause"] == "straggler"]
    print(f"rank {ranks // 2} is late; the stragglers found are {late}")


if __name__ == "__main__":
    main()
