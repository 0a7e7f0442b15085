"""Slips on the command line lose no file, and no gate passes on what it could not read."""

import shutil

import pytest
from paths import DATA, ROOT, WHYWAIT

FREE, HEALTHY = DATA / "scenes/scratch_free.wwt", DATA / "scenes/free_behind_busy_gpu.wwt"


@pytest.mark.parametrize(
    "victim", [FREE, DATA / "training.json.gz", DATA / "scratch_free.sqlite.gz"]
)
def test_a_forgotten_output_name_destroys_no_trace(whywait, tmp_path, victim):
    shutil.copy(victim, tmp_path / "first")
    assert "first is a trace" in whywait("report", "--json", "first", FREE, status=2).stderr
    assert (tmp_path / "first").read_bytes() == victim.read_bytes()


def test_earlier_outputs_are_replaced(whywait, tmp_path):
    outputs = [
        word for kind in ("json", "html", "perfetto", "sarif") for word in (f"--{kind}", kind)
    ]
    whywait("report", *outputs, FREE)
    before = (tmp_path / "perfetto").read_text()
    whywait("report", *outputs, HEALTHY)
    assert (tmp_path / "perfetto").read_text() != before


def test_no_output_replaces_a_program_a_profile_or_an_argument(whywait, tmp_path):
    shutil.copy(WHYWAIT, tmp_path / "app")
    shutil.copy(ROOT / "tests/tools/probe/profile-v1.json", tmp_path / "profile")
    assert "is a program" in whywait("layout", "--json", "app", "app", "call", status=2).stderr
    assert "is a program" in whywait("--json", "app", "true", status=125).stderr
    assert "part of the command" in whywait("--json=profile", "cat", "profile", status=125).stderr
    for verb in "report", "replay":
        done = whywait(verb, "--profile", "profile", "--json", "./profile", FREE, status=2)
        assert "is the profile" in done.stderr


def test_one_file_under_two_names_is_one_file(whywait, report):
    assert "two outputs" in whywait("report", "--json", "o", "--html", "./o", FREE, status=2).stderr
    assert report(FREE, DATA / "scenes/../scenes" / FREE.name)["processes"] == 1


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["report", "--json", "--all", FREE], "--json needs a value"),
        (["replay", "--queue-depth", "1.9", FREE], "takes a whole number"),
        (["replay", "--remove", "1", "/dev/null"], "can be read only once"),
        (["probe", "--json", "missing/probe.json"], "cannot create missing/probe.json"),
    ],
)
def test_what_cannot_be_meant_is_refused(whywait, words, complaint):
    assert complaint in whywait(*words, status=2).stderr


def test_help_may_come_last(whywait):
    assert whywait("report", FREE, "--help").stdout.startswith("usage: whywait report")


def test_a_gate_does_not_pass_on_a_file_that_it_could_not_read(whywait, tmp_path):
    (tmp_path / "job").mkdir()
    shutil.copy(HEALTHY, tmp_path / "job")
    (tmp_path / "job/lost.wwt").write_bytes(b"")
    assert "left out" in whywait("report", "job").stdout
    for words in ["report", "job"], ["diff", HEALTHY, "job"]:
        done = whywait(*words, "--fail-on", "error", status=2)
        assert "1 file could not be read" in done.stderr
    assert "notice: in the old run, left out" in whywait("diff", "job", HEALTHY).stdout


def test_an_output_that_only_looks_like_a_trace_is_replaced(whywait, tmp_path):
    (tmp_path / "out").write_text('{\n "schema": 1, "name": "ph"}')
    whywait("report", "--json", "out", FREE)
    assert "findings" in (tmp_path / "out").read_text()


def test_try_does_not_replace_its_script_and_takes_a_value_with_dashes(whywait, tmp_path):
    (tmp_path / "job").write_text("true")
    done = whywait("try", "--ignore", "--- took", "--json", "job", "sh", "job", status=2)
    assert "job is part of the command" in done.stderr
