"""Windows on a running job, on the stand-in driver: --delay, --duration, --keep, --paused, capture
and top."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import sys
import time

import pytest
from disks import on_small_disk
from paths import WHYWAIT
from waiting import wait_until

pytestmark = pytest.mark.usefixtures("standin")

# It runs until the file `stop` appears, and keeps in `traced` whether CUPTI is at work.
JOB = """import ctypes as c, gpu, os, time
{before}
while not os.path.exists("stop"):
    gpu.launch(4)
    gpu.item()
    {step}
    open(f"traced.{{os.getpid()}}", "w").write(str(gpu.is_traced()))
    os.rename(f"traced.{{os.getpid()}}", "traced")
{after}
"""
READBACK = ("readback", 5)


def causes(report):
    return {(f["cause"], f["site"] and f["site"]["line"]) for f in report["findings"]}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts the job in the folder `trace`. At the test's end, whatever is left of it is killed."""
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # Python frees little
    jobs = []

    def run(*options, before="", step="time.sleep(0.004)", after="", env=None):
        if not jobs:
            (tmp_path / "job.py").write_text(JOB.format(before=before, step=step, after=after))
        job = subprocess.Popen(
            [WHYWAIT, "-o", "trace", *options, sys.executable, "job.py"],
            cwd=tmp_path,
            env={**os.environ, **(env or {})},
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        jobs.append(job)
        wait_until(lambda: len(list(tmp_path.glob("trace/.processes/*"))) == len(jobs))
        wait_until((tmp_path / "traced").exists)
        return job

    yield run
    for job in jobs:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
        job.wait()
        job.stderr.close()


@pytest.fixture
def stop(tmp_path):
    """Lets the job end, and gives what whywait printed."""

    def run(job, status=0):
        (tmp_path / "stop").touch()
        printed = job.communicate(timeout=60)[1]
        assert job.returncode == status, printed
        return printed

    return run


@pytest.fixture
def capture(whywait, check_report):
    def run(seconds=0.3):
        found = json.loads(whywait("capture", "--duration", seconds, "--json", "-", "trace").stdout)
        check_report(found)
        return found

    return run


@pytest.fixture
def traced(tmp_path):
    return lambda: (tmp_path / "traced").read_text() == "True"


def test_a_paused_job_is_recorded_only_when_asked(
    start, stop, capture, traced, report, whywait, tmp_path
):
    job = start("--paused", after="raise SystemExit(7)")
    assert not traced()

    for number in (1, 2):
        found = capture()
        assert found["complete"] and READBACK in causes(found)
        assert 0.25e9 < found["wall_ns"] < 2e9
        assert [f for f in found["findings"] if f["severity"] == "error"] == []
        assert report(f"trace/capture-{number}")["findings"] == found["findings"]
        wait_until(lambda: not traced())

    assert stop(job, 7) == "whywait: paused; to record it, run whywait capture trace\n"
    assert sorted(os.listdir(tmp_path / "trace")) == ["capture-1", "capture-2"]
    assert "such as trace/capture-2" in whywait("report", "trace", status=2).stderr


@pytest.mark.parametrize("is_freed", [False, True])
def test_a_window_knows_the_memory_from_before(is_freed, start, capture):
    before = (
        "pinned, block = c.c_void_p(), c.c_void_p(); size = c.c_size_t(8192); "
        "gpu.cuda.cuMemHostAlloc(c.byref(pinned), size, 2); "
        f"{is_freed} and gpu.cuda.cuMemFreeHost(pinned)"
    )
    # The free waits far longer than the job's read-back, and so leads the finding that joins them.
    step = (
        "gpu.cuda.cuMemAlloc_v2(c.byref(block), size); gpu.launch(80); "
        "gpu.cuda.cuMemFree_v2(block); time.sleep(0.02)"
    )
    start("--paused", before=before, step=step)

    # Kernels may use mapped memory in place, so --fix keeps the wait while there is any.
    (free,) = [f for f in capture(0.5)["findings"] if f["cause"] == "free"]
    assert ("whywait --fix " in json.dumps(free)) == is_freed


def test_a_window_knows_the_streams_from_before(start, capture):
    before = "streams = [c.c_void_p() for _ in range(300)]; "
    before += "[gpu.cuda.cuStreamCreate(c.byref(stream), 0) for stream in streams]"
    step = (
        "[gpu.cuda.cuLaunchKernel(gpu.kernel, 1, 1, 1, 1, 1, 1, 0, stream, gpu.arguments_for(10), "
        "None) for stream in (streams[0], None, streams[-1])]"
    )
    start("--paused", before=before, step=step)

    # Only a stream that was made as a blocking one takes turns with the default stream.
    found = capture(0.5)
    assert ("default-stream", 6) in causes(found)
    assert found["counts"]["api_calls"] < 200


def test_a_wait_that_outlasts_a_window_does_not_spoil_the_next(start, capture, tmp_path):
    step = "os.path.exists('long') and gpu.is_traced() and (os.remove('long'), gpu.launch(900))"
    (tmp_path / "long").touch()
    start("--paused", step=step)

    assert capture(0.1)["complete"]
    assert capture()["counts"]["kernels"] > 5


def test_callbacks_are_off_until_the_first_capture_and_never_again(start, stop, capture):
    """A real CUPTI loses count of a thread's calls if one's callback goes off in the middle."""
    say = "os.write(2, b'[%d]' % gpu.ask_cupti('standin_calls_back_for_launches'))"
    job = start("--paused", before=say, after=say)
    capture()

    assert stop(job).endswith("[0][1]")


def test_a_graph_that_was_made_in_a_pause_survives_a_capture(start, stop, capture):
    made = "g, x = c.c_void_p(), c.c_void_p(); gpu.cuda.cuGraphCreate(c.byref(g), 0); "
    made += "gpu.check(gpu.cuda.cuGraphInstantiateWithFlags(c.byref(x), g, c.c_uint64(0)))"
    job = start("--paused", before=made, step="gpu.check(gpu.cuda.cuGraphLaunch(x, None))")

    assert READBACK in causes(capture())
    stop(job)


def test_all_processes_of_a_job_are_captured_at_once(start, capture):
    for rank in "012":
        start("--paused", env={"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": "3"})

    found = capture()
    assert found["complete"] and found["processes"] == 3


def test_a_job_that_outlives_its_launcher_can_be_captured(whywait, capture, tmp_path, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    (tmp_path / "job.py").write_text(JOB.format(before="", step="time.sleep(0.004)", after=""))
    script = f"'{sys.executable}' job.py >/dev/null 2>&1 & until [ -e traced ]; do sleep 0.01; done"

    try:
        whywait("--paused", "-o", "trace", "sh", "-c", script)
        assert READBACK in causes(capture())
    finally:
        (tmp_path / "stop").touch()
        wait_until(lambda: not list(tmp_path.glob("trace/.processes/*")))


def test_ctrl_c_ends_a_capture_early_and_loses_nothing(start, tmp_path):
    start("--paused")
    command = [WHYWAIT, "capture", "--duration", "600", "--json", "-", "trace"]

    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as capturing:
        wait_until(lambda: list(tmp_path.glob("trace/capture-1/*.wwt")))
        time.sleep(0.2)
        capturing.send_signal(signal.SIGINT)
        found = json.loads(capturing.communicate(timeout=60)[0])
    assert found["complete"] and READBACK in causes(found)


def test_capture_says_why_it_cannot(start, stop, whywait, tmp_path):
    def refusal():
        return whywait("capture", "trace", status=2).stderr

    assert "No such file" in refusal()
    job = start()
    assert "was not started with --paused" in refusal()
    stop(job)
    assert "no job is running in trace" in refusal()
    assert not list(tmp_path.glob("trace/capture*"))


def test_capture_gives_up_on_a_job_that_was_killed(start, whywait, tmp_path):
    os.killpg(start("--paused").pid, signal.SIGKILL)

    assert "does not answer" in whywait("capture", "--duration", 600, "trace", status=2).stderr
    assert not list(tmp_path.glob("trace/capture*")) + list(tmp_path.glob("trace/.requests/*"))


def test_the_folders_for_control_have_the_rights_of_the_traces(start, tmp_path):
    (tmp_path / "trace").mkdir()
    (tmp_path / "trace").chmod(0o770)
    start("--paused")

    assert (tmp_path / "trace/.requests").stat().st_mode & 0o777 == 0o770


def test_a_paused_job_that_cannot_be_recorded_says_so(whywait):
    env = {"WHYWAIT_CUPTI": "/no/libcupti.so", "ASAN_OPTIONS": "detect_leaks=0"}
    done = whywait("--paused", sys.executable, "-c", "import gpu", env=env, status=125)
    assert "nothing was recorded: WHYWAIT_CUPTI" in done.stderr


@pytest.mark.parametrize("options", [["--paused"], []])
def test_top_prints_a_line_for_each_refresh(options, start, stop, whywait, tmp_path):
    job = start(*options)
    lines = whywait("top", "--duration", 0.3, "--count", 2, "trace").stdout.splitlines()

    assert len(lines) == 2
    for line in lines:
        assert re.match(r"\d\d:\d\d:\d\d  [\d.]+ ms a step, GPU idle \d+%; .*at job.py:5", line)

    assert ("[readback]" in stop(job)) == (not options)
    assert len(list(tmp_path.glob("trace/*"))) == (0 if options else 1)


def test_top_draws_a_screen_on_a_terminal_and_ends_with_the_job(start, stop, tmp_path):
    job = start("--paused")
    ours, theirs = pty.openpty()
    command = [WHYWAIT, "top", "--duration", "0.3", "trace"]

    with subprocess.Popen(command, cwd=tmp_path, stdout=theirs, stderr=subprocess.PIPE) as top:
        os.close(theirs)  # so that a read fails if top dies
        screen = b""
        while b"readback at job.py:5" not in screen:
            screen += os.read(ours, 4096)
        stop(job)
        assert top.communicate(timeout=60)[1] == b"whywait: the job has ended\n"

    os.close(ours)
    assert top.returncode == 0
    assert screen.startswith(b"\033[H\033[2J") and b"kernels" in screen


def test_top_ends_well_if_the_job_has_taken_its_folder_away(start, stop, tmp_path):
    """Top reads its suppressions after it has seen the job, and a FIFO holds it up there."""
    job = start("--paused")
    os.mkfifo(tmp_path / "known.supp")
    command = [WHYWAIT, "top", "--suppressions", "known.supp", "trace"]

    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as top:
        with (tmp_path / "known.supp").open("w") as suppressions:
            stop(job)
            assert not (tmp_path / "trace").exists()
            suppressions.write("version 1\n")

        assert top.communicate(timeout=60)[1] == b"whywait: the job has ended\n"
    assert top.returncode == 0


def test_the_report_comes_when_the_window_closes(start, stop, traced, tmp_path):
    job = start("--duration", "2", "--json", "found.json", "--fail-on", "warning")
    wait_until(lambda: (tmp_path / "found.json").exists() and not traced())
    assert job.poll() is None

    assert stop(job, 1).count("[readback]") == 1
    found = json.loads((tmp_path / "found.json").read_text())
    assert found["complete"] and READBACK in causes(found)


def test_a_delay_leaves_out_the_start(start, stop, traced, tmp_path):
    job = start("--delay", "2", "--json", "found.json", before="gpu.launch(50); gpu.synchronize()")
    wait_until(lambda: list(tmp_path.glob("trace/*.wwt")))
    time.sleep(0.2)

    assert re.search(r"the recording begins [\d.]+ s into the run", stop(job))
    found = json.loads((tmp_path / "found.json").read_text())
    assert found["complete"] and READBACK in causes(found)
    assert 2 not in {line for _, line in causes(found)}


def test_a_program_that_ends_before_its_window_passes_no_gate(start, stop):
    job = start("--delay", "600", "--duration", "1", "--fail-on", "error")
    assert "ended before its start" in stop(job, 1)


def pieces(tmp_path):
    return [name for name in os.listdir(tmp_path / "trace") if ".wwt" in name]


def has_piece(tmp_path, number):
    names = pieces(tmp_path)
    assert len(names) <= 5
    return any(int(name.rsplit(".wwt", 1)[1][1:] or 0) >= number for name in names)


def test_only_the_last_seconds_stay_and_they_outlive_a_kill(start, report, tmp_path):
    job = start("--keep", "0.4", before="gpu.launch(50); gpu.synchronize()")
    wait_until(lambda: has_piece(tmp_path, 8))
    wait_until(lambda: len(pieces(tmp_path)) == 5)
    assert READBACK in causes(report("trace"))  # while it runs

    os.killpg(job.pid, signal.SIGKILL)
    job.wait()
    found = report("trace")
    assert found["processes"] == 1 and found["wall_ns"] > 0.35e9
    assert READBACK in causes(found) and 2 not in {line for _, line in causes(found)}

    # A kill may come in the middle of any block, or of a new piece's head.
    last = tmp_path / "trace" / max(pieces(tmp_path), key=lambda name: (len(name), name))
    for size in (last.stat().st_size // 2, 20, 3, 0):
        os.truncate(last, size)
        assert READBACK in causes(report("trace"))


@pytest.mark.parametrize("number", [signal.SIGABRT, signal.SIGTERM])
def test_a_crash_is_reported_from_what_was_kept(number, start, stop, tmp_path):
    job = start("--keep", "0.4", "--all", after=f"os.kill(os.getpid(), {int(number)})")
    wait_until(lambda: has_piece(tmp_path, 6))

    assert "[readback]" in stop(job, -number)
    assert len(pieces(tmp_path)) == 1


def test_a_hang_does_not_push_out_what_led_to_it(start, stop, tmp_path):
    job = start("--keep", "0.4", "--json", "found.json", after="gpu.launch(1e6); gpu.synchronize()")
    wait_until(lambda: has_piece(tmp_path, 6))
    (tmp_path / "stop").touch()

    def size():
        return sum(piece.stat().st_size for piece in tmp_path.glob("trace/*.wwt*"))

    time.sleep(1.5)
    before = size()
    time.sleep(1.5)
    assert size() < before + 1000

    job.terminate()
    stop(job, -signal.SIGTERM)
    found = json.loads((tmp_path / "found.json").read_text())
    assert {("hang", 9), READBACK} <= causes(found)


def test_no_report_only_records(start, stop, report):
    job = start("--no-report")
    time.sleep(0.2)

    assert stop(job) == "whywait: recorded; to see the report, run whywait report trace\n"
    assert READBACK in causes(report("trace"))


def test_a_full_disk_stops_a_window_and_not_the_job(tmp_path, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "disk").mkdir()
    (tmp_path / "job.py").write_text(JOB.format(before="", step="", after="print('done')"))

    script = f"""'{WHYWAIT}' --paused -o disk '{sys.executable}' job.py &
        until [ -e traced ]; do sleep 0.01; done
        head -c 190k /dev/zero > disk/ballast
        '{WHYWAIT}' capture --duration 600 disk
        rm disk/ballast
        '{WHYWAIT}' capture --duration 0.3 disk
        touch stop; wait $!"""
    first, second = on_small_disk("disk", "sh", "-c", script).stdout.split("disk/capture-1/")

    assert "No space left on device" in first
    assert "[readback]" in second and "No space" not in second and second.endswith("done\n")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--paused --keep 1 true", "leave out --delay"),
        ("--paused --json x true", "makes no report"),
        ("--no-report --fail-on error true", "judges nothing"),
        ("--fix --no-record --delay 1 true", "leaves no trace"),
        ("--duration 0 true", "--duration"),
        ("--keep soon true", "--keep"),
        ("capture", "needs one folder"),
        ("capture --no-report --json x .", "judges nothing"),
        ("top a b", "needs one folder"),
    ],
)
def test_options_that_do_not_fit_are_refused(words, reason, whywait):
    status = 125 if words.endswith("true") else 2
    assert reason in whywait(*words.split(), status=status).stderr
