"""--fix changes no result on a real GPU."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest
from fix_scenes import (
    CHECKSUM_RULES,
    QUEUE_RULES,
    SCENES,
    SERVER_RULES,
    eagerly,
    launches_in,
    outcomes,
    output,
    run_fixed,
    without_rule,
)

RUNTIME_SCENES = {
    "symbols": {"removed"},
    "printing": {"prints", "removed"},
    "threads": {"removed"},
    "graphs": {"removed"},
    "reset": {"removed"},
    "double_free": {"removed"},
}
REACH_SCENES = {
    "beside_host_memory": {"removed"},
    "pinned_in_struct": {"pinned"},
    "pinned_in_symbol": {"pinned"},
    "pinned_download": {"pinned", "removed"},
    "managed_in_symbol": {"managed"},
}


@pytest.fixture
def built(build):
    if not (build / "tests/inject/fix/scenes").exists():
        pytest.skip("needs the programs that a build from source makes")
    return build / "tests/inject/fix"


@pytest.fixture
def same(whywait, tmp_path):
    """Runs a command with and without --fix, compares, and returns what became of its waits."""

    def run(*command, **how):
        done, section = run_fixed(whywait, tmp_path, *command, **how)
        assert (0, done.stdout) == output(*command, env={})
        if "pageable-access" in outcomes(section):
            pytest.skip("this GPU reaches ordinary host memory, which gives other reasons")
        return set(outcomes(section))

    return run


@pytest.mark.parametrize("scene", SCENES)
def test_driver_api(same, built, scene):
    assert same(built / "scenes", scene) == SCENES[scene]


@pytest.mark.parametrize("scene", RUNTIME_SCENES)
def test_static_runtime_beside_the_recorder(same, program, scene):
    assert same(program("fix_runtime"), scene, options=["--fix"]) == RUNTIME_SCENES[scene]


@pytest.mark.parametrize("scene", REACH_SCENES)
def test_a_wait_stays_only_where_work_may_reach_the_host(same, program, scene):
    assert same(program("fix_runtime"), scene) == REACH_SCENES[scene]


def test_a_managed_variable_keeps_the_wait(same, program):
    assert same(program("fix_managed")) == {"managed"}


def test_output_is_delivered_from_a_vouched_site(same, built):
    options = ["--fix", "--no-record", "--vouch", "free_scratch"]
    assert same(built / "scenes", "printing_last", options=options) <= {"vouched"}


@pytest.mark.parametrize("way", ["exit", "_exit", "exec"])
def test_a_deferred_wait_is_finished_on_the_way_out(whywait, program, tmp_path, way):
    _, section = run_fixed(whywait, tmp_path, program("fix_ending"), way, status=1)
    assert section["removed"] == 1
    assert section["fault_at_exit"]


def test_try_runs_both_ways_and_predicts(whywait, program):
    words = ["--runs", 1, "--ignore", "^ms ", "--json", "-", program("waits"), "scratch_free"]
    trial = json.loads(whywait("try", *words).stdout)
    print(trial)
    assert (trial["status"], trial["output"]) == ("same", "same")
    assert trial["predicted_saving_ns"] > 0


def test_random_programs_keep_their_checksums(same, built):
    found = same(built / "checksums", 0, 500)
    assert found >= {"removed", "pinned", "managed", "host-function"}


@pytest.mark.parametrize("rule", CHECKSUM_RULES)
def test_random_programs_notice_a_missing_rule(build, built, rule):
    command = built / "checksums", 0, 100
    assert output(*command, env=without_rule(build, rule)) != output(*command, env={})


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
def test_pytorch_gives_the_same_losses(same):
    assert same(sys.executable, Path(__file__).parent / "programs/fix_torch.py")


@pytest.mark.parametrize(("mode", "first"), [("queued", 0), ("threads", 1000)])
def test_queued_programs_keep_their_checksums(build, built, mode, first):
    command = built / "checksums", first, 1000, mode
    quick = {"SLOW_KERNEL_US": "100"}
    fixed = eagerly(build) | quick | {"WHYWAIT_EAGER": "prompt"}
    assert output(*command, env=fixed) == (0, output(*command, env=quick)[1])


@pytest.mark.parametrize("rule", QUEUE_RULES)
def test_queued_programs_notice_a_missing_rule(build, built, rule):
    command = built / "checksums", 0, 100, "queued"
    assert output(*command, env=eagerly(build, rule)) != output(*command, env={})


@pytest.mark.parametrize("scene", SERVER_RULES)
def test_a_kernel_that_waits_for_the_program_is_released(build, built, scene):
    """Unless the driver itself holds up the release, as it may behind a full stream."""
    command = built / "servers", scene, 2000
    if not output(*command, env=eagerly(build))[1].endswith("released 1\n"):
        assert output(*command, env={})[1].endswith("released 0\n")


def test_a_recording_shows_a_queued_launch_where_it_was_made(whywait, tmp_path, built):
    command = built / "servers", "with_a_backlog", 5000
    whywait("run", "--perfetto", "bare.json", "--", *command)
    options = ["--fix", "--perfetto", "queued.json"]
    _, section = run_fixed(whywait, tmp_path, *command, options=options)
    assert section["launch"]["queued"] > 0

    sites, threads, kernels = launches_in(tmp_path / "queued.json")
    assert (sites, threads, kernels) == (launches_in(tmp_path / "bare.json")[0], 1, len(sites))


def test_every_form_of_launch_is_queued_or_refused_as_before(whywait, tmp_path, program):
    binary = program("fix_launches")
    done, section = run_fixed(whywait, tmp_path, binary)
    assert (0, done.stdout) == output(binary, env={})
    assert section["launch"]["graphed"] > 0


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
def test_a_transformer_trains_to_the_same_bits(whywait, tmp_path):
    command = sys.executable, Path(__file__).parent / "programs/fix_transformer.py"
    done, section = run_fixed(whywait, tmp_path, *command)
    assert (0, done.stdout) == output(*command, env={})
    assert section["launch"]["queued"] > 0


@pytest.mark.parametrize("mode", [(), ("queued",)])
def test_random_programs_keep_their_checksums_with_reach(build, built, mode):
    command = built / "checksums", 0, 500, *mode
    reaching = eagerly(build) | {"WHYWAIT_FIX": "free,upload,sync,launch,reach"}
    assert output(*command, env=reaching) == (0, output(*command, env={})[1])
