"""Windows on a PyTorch job with CUDA graphs, which runs until it is told to stop."""

import contextlib
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest
from disks import on_small_disk
from paths import WHYWAIT

pytest.importorskip("torch")

JOB = Path(__file__).parent / "programs/long_job.py"
WAIT_LINE = 1 + next(n for n, line in enumerate(JOB.open()) if "# the wait" in line)
CAPTURES = 100


def lines_of(log):
    return [line.split() for line in log.read_text().split("\n")[:-1]] if log.exists() else []


@contextlib.contextmanager
def running(log, *prefix, pause=()):
    """Gives the job once it has made some steps."""
    job = subprocess.Popen([*prefix, sys.executable, JOB, log, *pause], start_new_session=True)
    try:
        while len(lines_of(log)) < 10:
            assert job.poll() is None
            time.sleep(0.1)
        yield job
    finally:
        Path(f"{log}.stop").touch()
        job.wait(60)


def report_on(whywait, trace):
    return json.loads(whywait("report", "--all", "--json", "-", trace).stdout)


def has_the_wait(report):
    return any(f["site"] and f["site"]["line"] == WAIT_LINE for f in report["findings"])


def test_a_hundred_captures_change_neither_losses_nor_memory(whywait, keep, tmp_path):
    bare_log, log, trace = tmp_path / "bare.log", tmp_path / "job.log", tmp_path / "trace"
    sizes = []

    # CUPTI is on for 0.2 s before each window, however short that is.
    with running(log, WHYWAIT, "--paused", "-o", trace, pause=["0.005"]) as job:
        for number in range(1, CAPTURES + 1):
            seconds = 0.2 if number in (1, CAPTURES) else 0.01
            whywait("capture", "--duration", seconds, "--no-report", trace)
            sizes.append(log.stat().st_size)
        shown = whywait("top", "--duration", "0.2", "--count", "1", trace).stdout
    assert job.returncode == 0
    keep(trace / f"capture-{CAPTURES}", "capture")

    text, recorded = log.read_text(), lines_of(log)
    after_capture = [recorded[text.count("\n", 0, size) - 1] for size in sizes]
    resident = [int(line[1]) for line in after_capture]
    print(f"{len(recorded)} steps; KiB after every tenth capture: {resident[9::10]}; {shown}")

    with running(bare_log):
        while len(lines_of(bare_log)) < len(recorded):
            time.sleep(0.1)
    bare = lines_of(bare_log)[: len(recorded)]
    print(
        f"KiB of the bare job at the same steps: {[line[1] for line in bare[:: len(bare) // 10]]}"
    )

    assert [line[0] for line in bare] == [line[0] for line in recorded]
    assert [line[2] for line in bare] == [line[2] for line in recorded]  # on the GPU
    assert "a step" in shown

    # The first captures fill the recorder's rings and caches.
    assert statistics.median(resident[-10:]) - statistics.median(resident[20:30]) < 8 * 1024

    for number in (1, CAPTURES):
        report = report_on(whywait, trace / f"capture-{number}")
        assert report["complete"] and report["counts"]["kernels"] > 0 and has_the_wait(report)


@pytest.mark.parametrize("seed", range(4))
def test_the_last_second_outlives_a_kill(seed, whywait, keep, tmp_path):
    trace, most_files = tmp_path / "trace", 0

    with running(tmp_path / "log", WHYWAIT, "--keep", "1", "-o", trace) as job:
        kill_at = time.monotonic() + random.Random(seed).uniform(2, 4)
        while time.monotonic() < kill_at:
            most_files = max(most_files, len(list(trace.glob("*.wwt*"))))
            time.sleep(0.01)
        os.killpg(job.pid, signal.SIGKILL)

    report = report_on(whywait, trace)
    size = sum(piece.stat().st_size for piece in trace.glob("*.wwt*"))
    print(f"{report['wall_ns'] / 1e9:.2f} s in {size} bytes")
    assert most_files == 5
    assert 0.9e9 < report["wall_ns"] < 2e9
    assert has_the_wait(report)


def test_a_window_in_mid_run_is_reported_while_the_job_runs(keep, tmp_path):
    log, found = tmp_path / "log", tmp_path / "report.json"
    start = time.monotonic()
    with running(tmp_path / "first.log"):
        delay = f"{1.5 * (time.monotonic() - start) + 1:.1f}"
    options = ["--delay", delay, "--duration", "0.5", "--all", "--json", found]

    with running(log, WHYWAIT, "-o", tmp_path / "trace", *options) as job:
        while not found.exists():
            assert job.poll() is None
            time.sleep(0.1)
    assert job.returncode == 0

    keep(tmp_path / "trace", "window")
    report = json.loads(found.read_text())
    assert report["complete"] and has_the_wait(report)


def test_a_full_disk_stops_the_recording_and_not_the_job(tmp_path):
    disk, log = tmp_path / "disk", tmp_path / "log"
    disk.mkdir()
    script = f"""'{WHYWAIT}' -o '{disk}' '{sys.executable}' '{JOB}' '{log}' & job=$!
        until [ -s '{log}' ]; do sleep 0.1; done; sleep 3; touch '{log}.stop'; wait $job"""

    assert "No space left on device" in on_small_disk(disk, "sh", "-c", script).stderr
    assert len(lines_of(log)) > 100
