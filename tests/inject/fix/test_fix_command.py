"""The options of --fix, its section of the report, and `whywait try`, on the stand-in driver."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
from fix_scenes import outcomes, run_fixed

SOURCE = (Path(__file__).parent / "scenes.c").read_text().splitlines()


def line_of(site):
    return next(n for n, text in enumerate(SOURCE, 1) if f"site: {site} " in text)


def report(tmp_path):
    return json.loads((tmp_path / "fixed.json").read_text())


@pytest.mark.parametrize(
    ("fixes", "apis"),
    [("free", {"cuMemFree"}), ("upload", {"cuMemcpyHtoD"}), ("env", set())],
)
def test_each_fix_is_selectable(whywait, tmp_path, scenes, fixes, apis):
    options = [f"--fix={fixes}", "--no-record"]
    command = "sh", "-c", '"$0" order_after_free && "$0" order_after_upload', scenes
    _, section = run_fixed(whywait, tmp_path, *command, options=options)
    assert section["remedies"] == [fixes]
    assert {w["api"] for w in section["waits"] if w["outcome"] == "removed"} == apis


def test_blocking_launches_are_cleared_only_when_asked(whywait, tmp_path, scenes):
    how = {"env": {"CUDA_LAUNCH_BLOCKING": 1}}
    done, section = run_fixed(whywait, tmp_path, scenes, "blocking_launches", **how)
    assert (done.stdout, section["cleared_launch_blocking"]) == ("0\n7\n", False)
    how["options"] = ["--fix=env"]
    done, section = run_fixed(whywait, tmp_path, scenes, "blocking_launches", **how)
    assert (done.stdout, section["cleared_launch_blocking"]) == ("600\n7\n", True)
    assert "caution: a program may depend on blocking launches" in done.stderr


def test_the_report_names_the_sites_and_the_reasons(whywait, tmp_path, scenes):
    done, section = run_fixed(whywait, tmp_path, scenes, "host_function", options=["--fix"])
    place = f"cuMemFree at scenes.c:{line_of('scratch')}, 1 call"
    assert "whywait --fix=free,upload,sync,launch,reach: 1 wait removed, 1 kept" in done.stderr
    assert f"removed {place}" in done.stderr
    assert f"kept    {place}" in done.stderr
    assert "a host function" in done.stderr
    assert f"--vouch scenes.c:{line_of('scratch')}" in done.stderr.replace("'", "")
    assert [w["outcome"] for w in section["waits"]] == ["removed", "kept", "paid"]
    assert section["waits"][0]["site"]["function"] == "free_scratch"
    schema = Path(__file__).parents[3] / "docs/fix.schema.json"
    jsonschema.validate(section, json.loads(schema.read_text()))


@pytest.mark.parametrize("scene", ["ending", "event_query", "descriptors", "free_memory"])
def test_its_own_calls_are_no_findings(whywait, tmp_path, scenes, scene):
    run_fixed(whywait, tmp_path, scenes, scene, options=["--fix"])
    findings = report(tmp_path)["findings"]
    assert not {"cuEventSynchronize", "cuMemFree", "cuMemsetD8Async"} & {f["api"] for f in findings}
    assert "exit-pending" not in {f["cause"] for f in findings}
    assert "whywait-fix" not in json.dumps(findings)
    assert report(tmp_path)["host_wait_ns"] > 0


def test_a_wait_that_stays_is_still_a_finding(whywait, tmp_path, scenes):
    run_fixed(whywait, tmp_path, scenes, "descriptors", options=["--fix=upload"])
    (free,) = (f for f in report(tmp_path)["findings"] if f["cause"] == "free")
    assert (free["site"]["line"], free["count"]) == (line_of("descriptor"), 4)
    assert free["command"] is None


def test_a_kept_free_is_still_a_finding(whywait, tmp_path, scenes):
    run_fixed(whywait, tmp_path, scenes, "pinned", options=["--fix"])
    assert "free" in {f["cause"] for f in report(tmp_path)["findings"]}


def test_a_finding_says_how_to_try_it(whywait, scenes):
    assert "whywait --fix " in whywait("run", scenes, "host_work_between").stderr


def test_no_record_needs_no_cupti_and_leaves_nothing(whywait, tmp_path, scenes):
    scratch = tmp_path / "scratch dir"
    scratch.mkdir()
    env = {"STANDIN_SUBSCRIBED": 1, "TMPDIR": scratch}
    done = whywait("--fix", "--no-record", scenes, "order_after_free", env=env)
    assert "1 wait removed" in done.stderr
    assert list(tmp_path.rglob("*")) == [scratch]


def test_a_program_without_cuda_is_undisturbed(whywait, scenes):
    done = whywait("--fix", "--no-record", "sh", "-c", "echo hello; exec false", status=1)
    assert done.stdout == "hello\n"
    assert "0 waits removed, 0 kept" in done.stderr


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        (f"scenes.c:{line_of('scratch')}", {"vouched": 1, "pinned": 1}),
        (f"fix/scenes.c:{line_of('watch')}", {"vouched": 1, "pinned": 1}),
        ("free_scratch", {"vouched": 1, "pinned": 1}),
        ("watch", {"vouched": 2}),
        (f"scenes.c:{line_of('descriptor')}", {"pinned": 2}),
    ],
)
def test_vouching_lifts_the_rule_at_that_site_alone(whywait, tmp_path, scenes, site, expected):
    options = ["--fix", "--no-record", "--vouch", site]
    _, section = run_fixed(whywait, tmp_path, scenes, "pinned", options=options)
    assert outcomes(section) == expected


def test_vouching_in_another_binary_still_delivers_output(whywait, tmp_path, scenes):
    copy = shutil.copy(scenes, tmp_path / "a copy")
    options = ["--fix", "--no-record", "--vouch", f"free_scratch@{copy}"]
    done, section = run_fixed(whywait, tmp_path, "env", copy, "printing_last", options=options)
    assert done.stdout == "gpu\n"
    assert set(outcomes(section)) <= {"vouched"}


def test_vouching_does_not_reach_into_a_capture(whywait, tmp_path, scenes):
    options = ["--fix", "--no-record", "--vouch", "main"]
    done, section = run_fixed(whywait, tmp_path, scenes, "capture", options=options)
    assert (done.stdout.split()[:2], outcomes(section)["capture"]) == (["0", "0"], 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            ["--fix=fre"],
            "--fix takes free, upload, sync, launch, reach and env, separated by commas",
        ),
        (["--fix=free,"], "not ''"),
        (["--no-record"], "--no-record needs --fix"),
        (["--fix", "--no-record", "--pinpoint"], "--no-record leaves no trace"),
        (["--fix", "--no-record", "--fail-on", "error"], "--no-record leaves no trace"),
        (["--vouch", "main"], "--vouch needs --fix"),
        (["--fix", "--vouch", "cenes.c:60"], "has no code there"),
        (["--fix", "--vouch", "no_such_function"], "has no code there"),
        (["--fix", "--vouch", "main@missing"], "cannot open missing"),
        (["--fix", "--vouch", "main@."], "is no program or library"),
        (["--fix", "--vouch", ":3"], "--vouch takes FILE:LINE or FUNCTION"),
    ],
)
def test_bad_options_stop_it_before_the_program(whywait, tmp_path, scenes, options, message):
    done = whywait("run", *options, scenes, "descriptors", status=125)
    assert message in done.stderr
    assert (done.stdout, list(tmp_path.iterdir())) == ("", [])


def test_it_works_from_a_folder_with_a_space(build, tmp_path, scenes):
    home = tmp_path / "my tools"
    shutil.copytree(build / "lib", home / "lib")
    tool = shutil.copy(build / "whywait", home)
    command = [tool, "--fix", scenes, "order_after_free"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "1 wait removed" in done.stderr


def test_try_says_what_it_will_do_then_compares(whywait, tmp_path, scenes):
    script = 'echo ran >> runs; exec "$0" host_work_between'
    done = whywait("try", "--runs", 2, "--json", "try.json", "--", "sh", "-c", script, scenes)
    assert done.stdout.startswith("whywait: this runs sh 5 times")
    assert (tmp_path / "runs").read_text().count("ran") == 5
    for label in "measured gain", "predicted gain", "the same in every run, 0", "3 waits removed":
        assert label in done.stdout
    result = json.loads((tmp_path / "try.json").read_text())
    assert (len(result["plain_ns"]), len(result["fixed_ns"])) == (2, 2)
    assert result["predicted_saving_ns"] > 0
    assert sorted(os.listdir(tmp_path)) == ["runs", "try.json"]


@pytest.mark.parametrize(
    ("script", "options", "status", "verdicts"),
    [
        ("echo $WHYWAIT_FIX", [], 1, ("same", "different")),
        ('test -z "$WHYWAIT_FIX"', [], 1, ("different", "same")),
        ("echo $$", [], 0, ("same", "varies")),
        ("echo pid $$; echo 1; exit 4", ["--ignore", "^pid [0-9]+$"], 0, ("same", "same")),
    ],
)
def test_try_tells_a_change_from_noise(whywait, scenes, script, options, status, verdicts):
    done = whywait("try", *options, "--json", "-", "sh", "-c", script, status=status)
    result = json.loads(done.stdout)
    assert (result["status"], result["output"]) == verdicts
    assert result["predicted_saving_ns"] is None


def test_try_measures_where_it_cannot_record(whywait, scenes):
    done = whywait("try", "--runs", 1, scenes, "order_after_free", env={"STANDIN_SUBSCRIBED": 1})
    assert "unknown: " in done.stdout
    assert "1 wait removed" in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "try needs a program"),
        (["--runs", "1.5", "true"], "whole number"),
        (["--ignore", "(", "true"], "regular expression"),
        (["./missing"], "cannot run ./missing"),
        (["--timeout", "0.1", "sleep", "60"], "did not end within --timeout"),
    ],
)
def test_try_refuses(whywait, scenes, words, message):
    assert message in whywait("try", *words, status=2).stderr


def test_vouching_follows_a_debug_link(whywait, tmp_path, scenes):
    for words in (
        ["--only-keep-debug", scenes, "debug"],
        ["-S", "--add-gnu-debuglink=debug", scenes, "app"],
    ):
        subprocess.run(["objcopy", *words], cwd=tmp_path, check=True)
    options = ["--fix", "--no-record", "--vouch", "free_scratch"]
    split = outcomes(run_fixed(whywait, tmp_path, "./app", "pinned", options=options)[1])
    assert split == outcomes(run_fixed(whywait, tmp_path, scenes, "pinned", options=options)[1])
    assert split["vouched"]


def test_a_rank_that_does_not_report_still_tells_its_fault(whywait, scenes):
    env = {"PMI_RANK": 1, "PMI_SIZE": 2}
    assert "illegal address" in whywait("--fix", scenes, "faulting", env=env, status=1).stderr


def test_the_report_lists_four_waits_of_an_outcome(whywait, tmp_path, scenes):
    script = 'for s in descriptors one_source pinned_given_back stream_query; do "$0" $s; done'
    done, section = run_fixed(whywait, tmp_path, "sh", "-c", script, scenes)
    assert sum(wait["outcome"] == "removed" for wait in section["waits"]) == 5
    assert done.stderr.count("\n  removed ") == 4
    assert "more (--all)" in done.stderr
