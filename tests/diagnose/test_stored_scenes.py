"""The diagnosis, on recordings from a real GPU."""

import pytest
from paths import DATA
from scenes import SCENES, assert_finds

MS = 1e6


def the(report, cause):
    (finding,) = [f for f in report["findings"] if f["cause"] == cause]
    return finding


def said(finding):
    return " ".join([finding["message"], finding["evidence"], *finding["details"], finding["fix"]])


@pytest.mark.parametrize("scene", SCENES, ids=str)
def test_each_scene_gives_what_is_planted_and_no_more(scene, report):
    assert_finds(scene, report(scene.name))


@pytest.mark.parametrize(
    ("scene", "measured_ms", "of_ms"),
    [  # the difference between each scene and its repaired twin, on the GPU that recorded it
        ("scratch_free", 73.7, 170),
        ("free_behind_busy_gpu", 0.1, 150),
        ("hidden_behind_another", 73.9, 170),
        ("flag_readback", 79.4, 204),
        ("symbol_upload", 73.5, 170),
        ("checked_launches", 82.7, 179),
        ("blocking_launches", 73.5, 170),
        ("legacy_between_streams", 80.0, 120),
        ("legacy_between_full_kernels", 0.0, 120),
        ("graph_with_free", 73.8, 170),
        ("free_locks_out_other_thread", 89.8, 190),
    ],
)
def test_the_predicted_saving_is_the_measured_one(scene, measured_ms, of_ms, report):
    assert report(scene)["predicted_saving_ns"] / MS == pytest.approx(measured_ms, abs=0.03 * of_ms)


def test_waits_that_hide_each_other_pay_only_together(report):
    found = report("hidden_behind_another")
    free, sync = the(found, "free"), the(found, "needless-sync")
    assert free["blocked_ns"] < MS
    assert max(free["saving_alone_ns"], sync["saving_alone_ns"]) < 2 * MS
    assert sync["saving_ns"] > 70 * MS and sync["part_of"] is None
    assert free["saving_ns"] == 0 and free["part_of"] == sync["id"]
    assert "needless-sync" in free["pays_with"][0] and "cudaFree" in sync["pays_with"][0]


def test_a_pageable_copy_is_replayed_at_pinned_speed(report):
    copy = the(report("pageable_upload"), "pageable-copy")
    assert copy["saving_ns"] > copy["idle_after_ns"] + 8 * MS


def test_restructuring_gives_an_upper_bound(report):
    assert the(report("flag_readback"), "readback")["upper_bound"]
    assert not the(report("scratch_free"), "free")["upper_bound"]


@pytest.mark.parametrize(
    ("scene", "cause", "words"),
    [
        ("too_many_threads", "launch-failed", ["<<<1, 2048>>>", "allows 1,024", "<<<8, 256>>>"]),
        ("too_much_shared", "launch-failed", ["100,000 bytes", "49,152", "cudaFuncSetAttribute"]),
        ("grid_too_tall", "launch-failed", ["dim3(1, 70000)", "65,535", "<<<70000, 32>>>"]),
        ("empty_grid", "launch-failed", ["one of its sizes is 0"]),
        ("too_many_registers", "launch-failed", ["registers per thread", "allow 512"]),
        (DATA / "no_code.wwt", "launch-failed", ["count", "no code for this GPU"]),
        ("wild_pointer", "device-fault", ["poke() died: illegal address", "racecheck"]),
        ("fault_among_suspects", "device-fault", ["first: poke()", "cudaDeviceSynchronize at"]),
        ("failed_assert", "device-fault", ["insist() died: device-side assert"]),
        ("fault_nobody_sees", "device-fault", ["the program never looked"]),
        ("lost_greeting", "exit-pending", ["2 operations", "printf output of greet()"]),
        ("free_behind_endless", "hang", ["cudaFree had not returned", "waiting for spin()"]),
        ("wrapped_timer", "timer-misses-work", ["took until 50 ms", "cudaMemcpy at timers.cu"]),
        ("one_thread_per_block", "narrow-launch", ["4,224 of the 270,336", "<<<4096, 256>>>"]),
        ("one_block", "narrow-launch", ["on 1 of its 132", "grid-stride"]),
        ("free_locks_out_other_thread", "free", ["kept other threads' calls waiting for"]),
    ],
)
def test_a_finding_says_what_happened_and_what_would_work(scene, cause, words, report):
    text = said(the(report(scene), cause))
    assert [word for word in words if word not in text] == [], text


def test_nsight_and_whywait_agree_on_one_program(report):
    own, foreign = report("scratch_free"), report(DATA / "scratch_free.sqlite.gz")
    free = the(foreign, "free")
    assert (free["count"], free["range"], free["site"]["function"]) == (8, "step", "scratch_free")
    assert free["waited_for"][0]["site"]["function"] == "scratch_free"
    assert foreign["predicted_saving_ns"] == pytest.approx(own["predicted_saving_ns"], rel=0.03)


@pytest.mark.parametrize("name", ["training.wwt", "training.json.gz"])
def test_pytorchs_item_is_a_readback_in_the_users_script(name, report):
    found = report(DATA / name)
    item = next(f for f in found["findings"] if f["inside"] == "aten::item")
    assert (item["cause"], item["library"]) == ("readback", "PyTorch")
    assert item["site"]["file"].endswith("training.py")
    assert found["replay_error_ns"] <= 0.02 * found["wall_ns"]


def test_a_profiled_step_is_a_whole_round_and_not_one_of_pytorchs_own_ranges(report):
    """After warm-up, a round computes for 6 ms and then loads for 7. The last loads nothing."""
    steps = report(DATA / "training.json.gz")["steps"]

    assert (steps["warm_up"], steps["count"]) == (1, 2)
    assert (steps["median_ns"], steps["p95_ns"]) == pytest.approx((6 * MS, 13 * MS), abs=MS)
