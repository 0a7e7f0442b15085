"""The recorder in a process with several GPUs."""

import json

import pytest
from paths import BUILD


@pytest.mark.usefixtures("standin")
@pytest.mark.parametrize("scene", ["device", "event", "context-record", "context-wait"])
def test_a_wait_names_the_work_of_the_right_gpu(whywait, tmp_path, scene):
    program = BUILD / "tests/inject/record/devices"
    done = whywait("--all", "--json", "report.json", program, scene, env={"STANDIN_DEVICES": 3})
    if "too old" in done.stdout:
        pytest.skip("these headers have no cuCtxRecordEvent")

    report = json.loads((tmp_path / "report.json").read_text())
    (wait,) = [f for f in report["findings"] if f["cause"] in ("sync", "needless-sync")]
    assert wait["waited_for"][0]["name"] == "step"
    assert report["host_wait_ns"] > 50e6
