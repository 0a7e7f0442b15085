"""`whywait probe` against driver.c, whose limits and quirks each test chooses beforehand."""

import json
import os
import shutil
from pathlib import Path

import pytest

SAMPLE = Path(__file__).with_name("profile-v1.json")


@pytest.fixture
def probe(whywait, build, monkeypatch):
    for name in [name for name in os.environ if name.startswith("CUDA_")]:
        monkeypatch.delenv(name)

    def run(*words, status=0, timeout=120, **env):
        env["LD_LIBRARY_PATH"] = build / "tests/tools/probe"
        return whywait("probe", "--timeout", timeout, *words, status=status, env=env)

    return run


def by_name(rows):
    return {row["name"]: row for row in rows}


def test_a_driver_that_follows_the_rules(probe, tmp_path):
    # An expected wait need only outlast a kernel of 12 ms.
    found = json.loads(probe("--json", "-", FAKE_QUIRKS="chatty", FAKE_FREE_OUTLASTS_MS=15).stdout)
    assert found == json.loads((tmp_path / "whywait-profile.json").read_text())
    assert found["incomplete"] == []
    assert found["asynchronous"] is True
    assert found["exit_waits"] is False
    assert found["queue_depth"] == found["queue_depth_copies"] == 1021
    assert found["staging_bytes"] == 2 << 20
    assert (found["concurrent_kernels"], found["independent_streams"]) == (128, 8)

    calls = by_name(found["calls"])
    assert [name for name, call in calls.items() if call["departs"]] == []
    for name, waits in {
        "cuMemAlloc, 256 B": [False, False, False],
        "cuMemcpyDtoHAsync, pageable, 8 B": [True, False, False],
        "cuMemcpyDtoH, pinned, 8 B": [True, True, False],
        "cuMemFree, 256 B": [True, True, True],
    }.items():
        assert list(calls[name]["waits"].values()) == waits
    # The fake is as old as a driver without cuLibraryLoadData.
    assert [name for name, call in calls.items() if call["error"]] == [
        "cuLaunchKernel, not yet loaded"
    ]

    settings = by_name(found["environment"])
    assert settings["CUDA_LAUNCH_BLOCKING"]["asynchronous"] is False
    assert settings["CUDA_DEVICE_MAX_CONNECTIONS"]["independent_streams"] == 1
    assert settings["CUDA_SCALE_LAUNCH_QUEUES"]["queue_depth"] == 4 * 1021


def test_departures_are_listed_and_saved_over_an_old_profile(probe, tmp_path):
    shutil.copy(SAMPLE, tmp_path / "old.json")
    text = probe(
        "-o",
        "old.json",
        FAKE_QUEUE=50,
        FAKE_KERNELS=4,
        FAKE_STAGING=7 << 19,
        FAKE_FREE_OUTLASTS_MS=0,
        FAKE_INFO_OUTLASTS_MS=120,
        FAKE_QUIRKS="exit-waits",
    ).stdout
    departures = text.split("departs from the model")[1]
    assert "queue depth: 50, where the model has 1,021" in departures
    assert "kernels side by side: 4," in departures
    assert "uploads wait above: 3.5 MiB," in departures
    assert "exit waits for running kernels: yes" in departures
    assert "cuMemFree, 256 B does not wait for work in the same stream" in departures
    assert "cuMemGetInfo waits for work in a non-blocking stream" in departures
    assert "cuMemcpy" not in departures
    assert json.loads((tmp_path / "old.json").read_text())["queue_depth"] == 50


def test_a_call_that_is_only_slow_does_not_wait(probe):
    """A wait must outlast a kernel of 12 ms, or of 100 ms if the model does not expect it."""
    staging = 1 << 20
    done = probe(
        "--json",
        "-",
        FAKE_FREE_OUTLASTS_MS=10,
        FAKE_INFO_OUTLASTS_MS=80,
        FAKE_STAGING=staging + 4096 + 4095,
    )
    found = json.loads(done.stdout)
    calls = by_name(found["calls"])

    # A host that loses its core makes one try look like a wait, but not all three.
    assert False in calls["cuMemFree, 256 B"]["waits"].values()
    assert False in calls["cuMemGetInfo"]["waits"].values()
    assert found["staging_bytes"] == staging + 4096


def test_blocking_launches_are_traced_to_their_variable(probe, tmp_path):
    text = probe("--json", "out.json", CUDA_LAUNCH_BLOCKING=1).stdout
    assert "Launches are not asynchronous here" in text
    assert "Set here: CUDA_LAUNCH_BLOCKING=1" in text
    assert not (tmp_path / "whywait-profile.json").exists()
    (without,) = json.loads((tmp_path / "out.json").read_text())["environment"]
    assert (without["here"], without["tried"], without["asynchronous"]) == ("1", None, True)


def test_a_crash_in_the_driver_keeps_the_rest(probe):
    found = json.loads(probe("--json", "-", FAKE_QUIRKS="info-crashes").stdout)
    (reason,) = found["incomplete"]
    assert "died" in reason and "trying cuMemGetInfo" in reason
    assert (found["queue_depth"], found["concurrent_kernels"]) == (1021, None)


def test_a_driver_that_hangs_is_given_up(probe):
    done = probe(status=2, timeout=1.5, FAKE_QUIRKS="init-hangs")
    assert "the time ran out while starting" in done.stderr


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"FAKE_INIT_RESULT": 100}, "no GPU to probe: the driver is installed, but finds none"),
        ({"FAKE_INIT_RESULT": 100, "CUDA_VISIBLE_DEVICES": ""}, "CUDA_VISIBLE_DEVICES=''"),
        ({"FAKE_INIT_RESULT": 34}, "the toolkit's stub"),
        ({"FAKE_INIT_RESULT": 803}, "cannot initialise the driver: CUDA_ERROR_FAKE (803)"),
    ],
)
def test_no_usable_gpu(probe, tmp_path, env, message):
    assert message in probe(status=2, **env).stderr
    assert list(tmp_path.iterdir()) == []


def test_no_driver(whywait, tmp_path):
    (tmp_path / "libcuda.so.1").touch()  # hides this machine's, if it has one
    done = whywait("probe", status=2, env={"LD_LIBRARY_PATH": tmp_path})
    assert "no GPU to probe: NVIDIA's driver is missing" in done.stderr


def test_other_files_are_not_overwritten(probe, tmp_path):
    (tmp_path / "notes.json").write_text('{"mine": 1}')
    assert "is no profile" in probe("-o", "notes.json", status=2).stderr
    assert (tmp_path / "notes.json").read_text() == '{"mine": 1}'


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--device", "3"], "there is no GPU 3"),
        (["--device", "0.5"], "whole number"),
        (["-o", "."], "is a folder"),
        (["-o", "-"], "--json -"),
        (["now"], "options only"),
    ],
)
def test_bad_usage(probe, words, message):
    assert message in probe(*words, status=2).stderr
