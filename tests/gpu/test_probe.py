"""`whywait probe` on a real GPU: it finishes within its own limit, and the model's rules hold."""

import json


def test_the_rules_hold_on_this_gpu(whywait, tmp_path):
    print(whywait("probe").stdout)
    found = json.loads((tmp_path / "whywait-profile.json").read_text())
    print({key: value for key, value in found.items() if key != "calls"})
    assert found["incomplete"] == []
    assert found["asynchronous"] is True
    assert found["exit_waits"] is False
    assert found["queue_depth"] >= found["queue_depth_large_arguments"] >= 16
    assert found["concurrent_kernels"] >= found["independent_streams"] >= 2
    assert found["staging_bytes"] >= 64 << 10
    assert [call["name"] for call in found["calls"] if call["departs"]] == []
    assert {call["name"] for call in found["calls"] if call["error"]} <= {"cuMemFree, null"}
    settings = {setting["name"]: setting for setting in found["environment"]}
    assert settings["CUDA_LAUNCH_BLOCKING"]["asynchronous"] is False


def test_a_hidden_gpu_is_no_gpu(whywait):
    done = whywait("probe", status=2, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "no GPU to probe" in done.stderr
