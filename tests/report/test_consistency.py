"""A report agrees with itself: its headline with its findings, and its commands with the run."""

import json
import re
import shlex
import shutil
import sys

import pytest
from made_up import MS, Frame, Program, findings, mentions, only
from paths import DATA

from load import foreign


def with_frees(rank, compute_ms):
    p = Program(rank=rank)
    for _ in range(5):
        p.launch("step", 10 * MS)
        p.free(at=20)
        p.compute(compute_ms * MS)
    p.launch("sum", 1 * MS)
    p.sync()
    return p.save()


def busy(rank, ms):
    p = Program(rank=rank)
    p.launch("step", ms * MS)
    p.sync()
    return p.save()


def test_ranks_that_cannot_be_joined_gain_up_to_what_one_of_them_does(report, whywait):
    files = with_frees(0, 8), busy(1, 200)
    job = report(*files)

    assert job["predicted_saving_ns"] == only(job, "free")["saving_ns"] > 30 * MS
    text = whywait("report", *files).stdout
    assert "; up to 40 ms can be saved" in text and "Saves up to 40 ms" in text


def test_a_saving_that_the_slowest_rank_makes_is_not_hedged(whywait):
    assert "; about 40 ms can be saved" in whywait("report", with_frees(0, 8), busy(1, 5)).stdout


def test_replay_takes_the_numbers_that_the_report_on_a_job_shows(whywait, tmp_path):
    """Each rank's only warning would be its own number 1."""
    reader = Program(rank=1)
    for _ in range(5):
        reader.launch("step", 10 * MS)
        reader.download(4, at=30)
        reader.compute(3 * MS)
    reader.launch("sum", 1 * MS)
    reader.sync()
    job = tmp_path / "job"
    job.mkdir()
    shutil.copy(with_frees(0, 8), job)
    reader.save(job)

    shown = re.findall(r"^(\d+)\. warning\[(.*?)\]", whywait("report", job).stdout, re.MULTILINE)
    assert shown == [("1", "free"), ("2", "readback")]

    for number, cause in shown:
        text = whywait("replay", "--remove", number, job).stdout
        assert re.findall(r"removed +(\d+)\. ([a-z]+):", text) == [(number, cause)]


def test_replay_names_the_other_lines_of_a_saving(report, whywait):
    trace = DATA / "workloads/spectra.wwt"
    found = report(trace)["findings"]
    lead = next(f["part_of"] for f in found if f["part_of"])
    rest = [word for f in found if f["part_of"] == lead for word in ("--remove", str(f["id"]))]

    assert f"also needs {' '.join(rest)}\n" in whywait("replay", "--remove", lead, trace).stdout
    assert "also needs" not in whywait("replay", "--remove", lead, *rest, trace).stdout


def test_a_notice_comes_once_and_names_its_ranks(report, tmp_path):
    for rank, orphans in enumerate([0, 2, 3]):
        trace = foreign.training_step()
        trace["distributedInfo"].update(rank=rank, world_size=3)
        trace["traceEvents"] += [
            foreign.on_gpu("kernel", "early", 1002 + 2 * i, 1, 100 + i) for i in range(orphans)
        ]
        (tmp_path / f"rank{rank}.json").write_text(json.dumps(trace))

    notices = report(tmp_path)["notices"]
    (orphans,) = (text for text in notices if "no launch record" in text)
    (codes,) = (text for text in notices if "no return codes" in text)

    assert orphans.startswith("the trace has no launch record for 2 ")
    assert orphans.endswith("(in rank 1, and likewise in 1 more)")
    assert "(in " not in codes


@pytest.mark.parametrize(
    ("copy", "size", "words"),
    [
        ("upload", 1 << 16, "of 64 KiB to the GPU"),
        ("download", 1 << 16, "of 64 KiB to the host"),
        ("download", 8, "of 8 B to the host"),
    ],
)
def test_a_copy_says_its_size_and_direction(report, copy, size, words):
    p = Program()
    for _ in range(5):
        p.launch("step", 10 * MS)
        getattr(p, copy)(size, at=20)
        p.compute(5 * MS)
    p.launch("sum", 1 * MS)
    p.sync()

    assert words in report(p.save())["findings"][0]["message"]


def test_a_slow_transfer_is_not_named_after_the_small_copy_of_its_line(report):
    p = Program()
    for _ in range(5):
        p.launch("prepare", 1 * MS)
        p.upload(8 << 20, at=20, ns=5 * MS)
        p.launch("step", 2 * MS)
        p.upload(4096, at=20)
    p.launch("sum", 1 * MS)
    p.sync()

    message = only(report(p.save()), "blocking-copy")["message"]
    assert "of 4.0 MiB to the GPU blocks for the whole transfer" in message


@pytest.mark.parametrize(
    ("libraries", "words"),
    [(0, "/work/app is not on this machine, so"), (2, "3 of the run's binaries cannot be read")],
)
def test_missing_binaries_are_one_notice(report, tmp_path, libraries, words):
    """A recording that was never finished gets its names from the binaries of this machine."""
    p = Program()
    inside = [Frame("call", module=f"/gone/lib{i}.so") for i in range(libraries)]
    p.launch("step", 1 * MS, at=[*inside, p.line(5)])
    p.sync()
    p.recording.write(tmp_path / "run.wwt")

    (notice,) = (text for text in report(tmp_path / "run.wwt")["notices"] if "no names" in text)
    assert words in notice


def test_a_finding_in_a_library_shows_that_line(report, whywait):
    trace = DATA / "scenes/uses_transformers.wwt"
    line = "this_peer_finished = not self._beam_search_has_unfinished_sequences("

    assert f"utils.py:3664)\n      | {line}\n" in whywait("report", trace).stdout
    assert line in [(f["inside_source"] or "").strip() for f in report(trace)["findings"]]


def test_a_larger_loss_without_a_remedy_is_in_the_headline(script, whywait):
    found = script("for _ in range(6):\n    gpu.launch(1)\n    time.sleep(0.05)\ngpu.item()\n")
    headline = whywait("report", "trace").stdout.splitlines()[0]

    assert findings(found, "host-code")[0]["saving_ns"] > found["predicted_saving_ns"]
    assert headline.endswith(" ms of host-code, has no known remedy.")


@pytest.mark.parametrize("arguments", [[], ["--name", "a b"]])
def test_a_command_has_the_arguments_or_asks_for_them(arguments, record, report, tmp_path):
    (tmp_path / "frees.py").write_text(
        "import ctypes, gpu, time\n"
        "for _ in range(3):\n"
        "    scratch = ctypes.c_void_p()\n"
        "    gpu.cuda.cuMemAlloc_v2(ctypes.byref(scratch), ctypes.c_size_t(4))\n"
        "    gpu.launch(50)\n"
        "    gpu.cuda.cuMemFree_v2(scratch)\n"
        "    time.sleep(0.04)\n"
        "gpu.item()\n"
    )
    at_once = only(record(sys.executable, "frees.py", *arguments), "free")
    later = only(report("trace"), "free")

    assert at_once["command"].endswith(shlex.join(["frees.py", *arguments]))
    assert later["command"].endswith(" frees.py")
    assert not mentions(at_once["details"], "arguments")
    assert mentions(later["details"], "add the program's arguments") == bool(arguments)
