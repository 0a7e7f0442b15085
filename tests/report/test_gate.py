"""No gate passes blind, no all-clear lacks evidence, and a report agrees with itself."""

import json
import re
import signal

import pytest
from made_up import MS, US, Program, mentions, only

ALL_CLEAR = "No wait is worth fixing"


def healthy():
    p = Program()
    p.launch("step", 100 * MS)
    p.sync()
    return p


def dropped():
    p = healthy()
    p.drop_records(1)
    return p.save()


def cut_off():
    p = healthy()
    p.thread().compute(US)  # a block of its own, which is the file's last
    path = p.save()
    path.write_bytes(path.read_bytes()[:-5])
    return path


def killed(number):
    p = healthy()
    p.kill(number)
    return p.save()


def without_cuda():
    p = Program()
    p.compute(MS)
    return p.save()


INCOMPLETE = {
    "were dropped": dropped,
    "is cut off": cut_off,
    "it crashed": lambda: killed(signal.SIGSEGV),
    "was killed": lambda: killed(signal.SIGKILL),
    "no use of CUDA": without_cuda,
}


def test_a_whole_recording_passes(whywait, report):
    path = healthy().save()
    assert report(path)["complete"]
    assert ALL_CLEAR in whywait("report", "--fail-on", "warning", path).stdout


@pytest.mark.parametrize("reason", INCOMPLETE)
def test_an_incomplete_recording_fails_with_its_reason(whywait, report, tmp_path, reason):
    path = INCOMPLETE[reason]()
    found = report(path)
    assert not found["complete"] and mentions(found["notices"], reason)

    done = whywait("report", "--fail-on", "error", "--sarif", "a.sarif", path, status=1)
    assert reason in done.stderr and ALL_CLEAR not in done.stdout
    (run,) = json.loads((tmp_path / "a.sarif").read_text())["runs"]
    assert not run["invocations"][0]["executionSuccessful"]

    whywait("report", "--fail-on", "error", "--allow-incomplete", path)


def test_a_program_that_never_starts_cuda_fails(whywait):
    assert "no use of CUDA" in whywait("--fail-on", "error", "true", status=1).stderr
    whywait("--fail-on", "error", "--allow-incomplete", "true")
    whywait("true")


def test_one_incomplete_rank_fails_the_job(whywait):
    ranks = [Program(rank=rank) for rank in range(2)]
    for p in ranks:
        p.launch("step", MS)
        p.sync()
    ranks[1].drop_records(1)
    whywait("report", "--fail-on", "error", *(p.save() for p in ranks), status=1)


def test_a_comparison_needs_all_of_the_new_run(whywait):
    whole, part = healthy().save(), dropped()
    whywait("report", "--json", "part.json", part)
    for new in part, "part.json":
        assert "incomplete" in whywait("diff", "--fail-on", "note", whole, new, status=1).stdout
    whywait("diff", "--fail-on", "note", part, whole)


def frees(lines, saving_ns):
    """A second's work, and then so many lines, each with a free whose fix saves that much."""
    p = Program()
    p.launch("long", 1000 * MS)
    p.sync(at=1)
    p.download(8, at=2)
    for line in range(100, 100 + lines):
        p.launch("step", saving_ns, at=3)
        p.free(at=line)
        p.compute(saving_ns)
        p.launch("last", US, at=4)
        p.download(1 << 20, at=line + 100, host=p.malloc(8, 2), stream=p.legacy)
        p.sync(at=line + 200)
    return p.save()


@pytest.mark.parametrize("lines", [3, 20])
def test_the_headline_is_the_sum_of_the_findings_shown(whywait, lines):
    text = whywait("report", frees(lines, 10 * MS)).stdout
    promised = float(re.search(r"(\d+) ms can be saved", text)[1])
    shown = [float(ms) for ms in re.findall(r"Saves \D*([\d.]+) ms", text)]
    assert promised == pytest.approx(sum(shown), abs=2) and len(shown) == min(lines, 8)
    assert ("They would save" in text) == (lines > 8)


def test_a_setting_that_is_off_is_not_blamed(report):
    p = Program(settings={"CUDA_LAUNCH_BLOCKING": "0"})
    p.settings = {"CUDA_LAUNCH_BLOCKING": "1"}  # as a debugger would make them block
    for _ in range(20):
        p.launch("step", MS)
        p.compute(MS)
    finding = only(report(p.save()), "launch-blocking")
    assert finding["inferred"] and "CUDA_LAUNCH_BLOCKING" not in json.dumps(finding)


def test_a_command_keeps_the_arguments_and_the_trace_does_not(record, report, guest):
    secret = "it's a secret"
    command = only(record(guest, "frees", secret), "free")["command"]
    assert command.endswith("guest frees 'it'\\''s a secret'")
    assert "secret" not in json.dumps(report("trace"))
