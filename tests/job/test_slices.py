"""A recording gives the same report in slices as it does whole."""

import os
import random

import pytest
from made_up import (
    FOREVER,
    MANAGED,
    MS,
    PINNED,
    SECOND,
    SLEEPING,
    US,
    Buffer,
    Frame,
    KiB,
    Program,
    either_side,
    findings,
    mentions,
    only,
)
from made_up_job import Job
from made_up_memory import MIGRATION, ON_DEMAND
from paths import DATA
from sliced import (
    ADDRESSES,
    about,
    assert_same,
    assert_same_budget,
    assert_same_totals,
    by_place,
    finish,
    launch_with,
    place,
    plain_loop,
    plain_step,
)

TO_HOST = 2
ILLEGAL_ADDRESS = 700
SUPPRESSION = "version 1\n\ncause readback\nfile main.cu\nline 11\nreason wanted\n"


def test_the_setting_cuts_a_recording(both):
    """Only this tells the two ways apart: a percentile in slices is the mean of a narrow class."""
    p = Program()
    for step in range(400):
        plain_step(p, 300 * US + step % 2 * 100)
    whole, cut = both(finish(p))

    assert cut["steps"]["median_ns"] != whole["steps"]["median_ns"]
    assert_same(whole, cut)


@pytest.mark.parametrize("launches", [150, 333])
def test_waits_steps_and_idle_time_count_once(both, launches):
    p, chance = Program(), random.Random(launches)
    p.compute(SECOND)
    for _ in range(400):
        scratch = p.malloc(4 * KiB, at=1)
        p.launch("step", chance.randrange(MS, 2 * MS), at=2)
        p.free(scratch, at=3)
        p.sleep(3 * MS, at=4)
        plain_step(p)
    whole, cut = both(finish(p), launches=launches)

    assert only(cut, "free")["count"] == 400
    assert_same(whole, cut)


def test_the_slowest_steps_of_all_slices_are_listed(both):
    p = Program()
    for step in range(700):
        plain_step(p)
        if step % 50 == 20:
            p.sleep((10 + step // 50) * MS, at=4)
    whole, cut = both(finish(p))

    assert cut["steps"]["outlier_count"] == 14
    assert [outlier["step"] for outlier in cut["steps"]["outliers"]] == list(range(221, 700, 50))
    assert_same_totals(whole, cut)


def test_a_pause_with_more_samples_than_a_slice_holds_keeps_its_lines(both):
    p = Program()
    plain_loop(p, 300)
    p.sleep(30 * SECOND, at=4)
    p.compute(10 * SECOND, at=5)
    plain_loop(p, 300)
    whole, cut = both(finish(p))

    for key in ("host-code", 4), ("host-code", 5):
        saving_ns = by_place(cut)[key]["saving_ns"]
        assert saving_ns != by_place(whole)[key]["saving_ns"], "no sample was left out"
        assert saving_ns == about(by_place(whole)[key]["saving_ns"])


@either_side("quick_steps", 60, 135)
def test_idling_is_a_finding_by_its_share_of_the_whole_run(both, quick_steps, above):
    p = Program()
    for step in range(300):
        for _ in range(10):
            p.launch("layer", 2 * US if step < quick_steps else 60 * US, at=1)
            p.compute(6 * US)
        p.download(4, at=2)
    whole, cut = both(finish(p), launches=800)

    assert bool(findings(whole, "launch-bound")) == bool(findings(cut, "launch-bound")) == above
    assert place(cut["budget"]["idle"][0]) == place(whole["budget"]["idle"][0])
    assert cut["predicted_saving_ns"] == about(whole["predicted_saving_ns"])


@either_side("small_us", 22, 28)
def test_a_slice_passes_on_a_quarter_of_what_is_notable(both, small_us, above):
    """A step takes 10 ms, so 100 µs of each are notable. The first half has the small sleeps."""
    p = Program()
    for step in range(400):
        p.launch("layer", 9950 * US, at=1)
        p.download(4, at=2)
        p.compute(US)
        p.sample(SLEEPING, at=3)
        p.compute((small_us if step < 200 else 400) * US - US)
    whole, cut = both(finish(p), launches=100)

    assert only(whole, "host-code")["count"] >= 399
    assert (only(cut, "host-code")["count"] >= 399) == above


def test_launch_bound_has_the_line_that_launches_most_in_the_run(both):
    p = Program()
    for step in range(300):
        is_slow = 100 <= step < 160
        for line, launches in (1, 5 if is_slow else 20), (2, 10):
            for _ in range(launches):
                p.launch("layer", 2 * US, at=line)
                p.compute((18 if is_slow else 6) * US)
        p.download(4, at=3)
    whole, cut = both(finish(p), launches=500)

    assert place(only(cut, "launch-bound")) == place(only(whole, "launch-bound"))


def test_a_cut_does_not_end_a_row_of_launches(both):
    p = Program()
    for _ in range(3):
        for _ in range(700):
            p.launch("layer", 2 * US, at=1)
            p.compute(6 * US)
        p.download(4, at=2)
    whole, cut = (only(found, "launch-bound") for found in both(finish(p)))

    assert mentions(whole["details"], "700 on average")
    assert (cut["count"], cut["details"][0]) == (whole["count"], whole["details"][0])


def test_the_hosts_faults_before_a_cut_count_once(both):
    p = Program()
    array = p.malloc(1 << 20, MANAGED, at=4)
    for _ in range(60):
        launch_with(p, array, MS, at=1)
        p.sync(at=2)
        for page in range(40):
            moved = p.now, p.now + US, array.address + 4096 * page, 4096
            p.recording.add(MIGRATION, "qqQQ", *moved, flags=ON_DEMAND | TO_HOST)
            p.compute(100 * US, at=3)
    whole, cut = both(finish(p), launches=60)

    assert only(cut, "page-fault")["count"] == only(whole, "page-fault")["count"] == 60


def test_work_that_is_queued_across_a_cut_counts_once(both):
    p = Program()
    for _ in range(40):
        for _ in range(90):
            p.launch("layer", 100 * US, at=1)
        p.download(4, at=2)
    assert_same(*both(finish(p)))


def test_a_kernel_that_outlasts_many_slices_counts_once(both):
    p = Program()
    p.launch("server", 700 * MS, p.stream(blocking=False), grid=1, at=1)
    plain_loop(p, 800)
    whole, cut = both(finish(p))

    assert cut["gpu_busy_ns"] == whole["gpu_busy_ns"]
    assert_same_budget(whole, cut)


def test_two_threads(both):
    p = Program()
    worker = p.thread()
    streams = p.stream(blocking=False), p.stream(blocking=False)
    for _ in range(500):
        for line, (thread, stream) in enumerate(zip((p, worker), streams, strict=True)):
            thread.launch("step", 500 * US, stream, grid=8, at=10 + line)
            thread.sync(stream, at=20 + line)
            thread.compute(100 * US)
    whole, cut = both(finish(p))

    assert cut["budget"]["compute_ns"] == whole["budget"]["compute_ns"]
    assert [f["count"] for f in findings(cut, "needless-sync")] == [
        f["count"] for f in findings(whole, "needless-sync")
    ]


def test_lines_that_only_pay_together_have_one_lead(both):
    p = Program()
    for _ in range(500):
        p.launch("first", MS, at=1)
        p.free(at=2)
        p.free(at=3)
        p.compute(MS)
    whole, cut = both(finish(p), launches=170)

    assert [f["severity"] for f in findings(cut, "free")] == ["warning", "note"]
    assert_same(whole, cut)


# The loop.


def test_start_up_warm_up_and_what_follows_may_each_fill_slices(both):
    p = Program()
    for _ in range(600):
        p.memset(KiB, at=1)
    for _ in range(3):
        plain_step(p)
        for _ in range(300):
            p.memset(KiB, ns=50 * US, at=2)
    plain_loop(p, 900)
    for _ in range(600):
        p.memset(KiB, at=3)
    whole, cut = both(finish(p))

    assert (cut["steps"]["warm_up"], cut["steps"]["count"]) == (3, 900)
    assert_same_totals(whole, cut)


@either_side("slices", 14, 17)
def test_warm_up_is_sought_in_16_slices(both, slices, above):
    """Two slow steps fill so many."""
    p = Program()
    for _ in range(2):
        plain_step(p)
        for call in range(192 * slices // 2):
            if call % 192 == 0:
                p.sync(at=3)  # where a slice can end
            p.memset(KiB, ns=50 * US, at=2)
    plain_loop(p, 4000)
    whole, cut = both(finish(p), launches=192)

    assert whole["steps"]["warm_up"] == 2
    assert (cut["steps"]["warm_up"] < 2) == above


@either_side("doubted_steps", 85, 95)
def test_a_doubt_stays_if_its_slices_are_a_tenth_of_the_run(both, doubted_steps, above):
    p = Program()
    for step in range(1000):
        p.launch("lost", 0, recorded=not 500 <= step < 500 + doubted_steps, at=9)
        plain_step(p)
    _, cut = both(finish(p), launches=64)

    assert mentions(cut["doubts"], "no GPU record") == above


def test_another_phase_in_the_middle_is_one_long_step(both):
    p = Program()
    plain_loop(p, 600)
    for _ in range(500):
        p.launch("validate", 100 * US, at=30)
        p.download(4, at=31)
    plain_loop(p, 600)
    whole, cut = both(finish(p))

    (outlier,) = cut["steps"]["outliers"]
    assert (outlier["step"], outlier["ns"]) == (600, whole["steps"]["outliers"][0]["ns"])
    assert cut["steps"]["count"] == 1200
    assert_same_budget(whole, cut)


def test_rounds_are_counted_in_the_run_and_not_in_a_slice(both):
    """A loop that exchanges nothing with the host needs 100 rounds, and a slice has 20."""
    p = Program()
    for _ in range(300):
        for line in range(1, 11):
            p.launch("layer", 2 * US, at=line)
            p.compute(10 * US)
    whole, cut = both(finish(p))

    assert cut["steps"]["count"] == whole["steps"]["count"] == 300


@either_side("steps", 82, 96)
def test_a_loop_among_other_phases_needs_a_quarter_of_the_run(both, steps, above):
    """Each of the three epochs also runs 1,200 lines once."""
    p = Program()
    for epoch in range(3):
        for half in range(2):
            for line in range(600):
                p.launch("once", 50 * US, at=100 + 1200 * epoch + 600 * half + line)
            p.sync(at=20 + 2 * epoch + half)
            if not half:
                for _ in range(steps):
                    plain_step(p, 10 * US)
    _, cut = both(finish(p), launches=200)

    assert (cut["steps"] or {}).get("count") == (3 * steps if above else None)


def test_ranges_mark_the_steps(both):
    p = Program()
    for number in range(100):
        with p.range(f"step {number}"):
            plain_loop(p, 5)
    whole, cut = both(finish(p))

    assert cut["steps"]["count"] == 100
    assert_same(whole, cut)


def test_a_run_without_a_loop(both):
    p = Program()
    for line in range(1000):
        p.launch("once", 20 * US, at=line + 1)
        p.compute(30 * US)
    whole, cut = both(finish(p))

    assert cut["steps"] is None
    assert cut["budget"]["span_ns"] == whole["budget"]["span_ns"]


def test_without_a_loop_the_slices_around_the_work_are_not_judged(both):
    p = Program()
    for line in range(1, 3000):
        if 1000 < line < 1400:
            p.launch("once", 20 * US, at=line)
        else:
            p.call("cuModuleGetFunction", at=1)
        p.compute(30 * US)
    whole, cut = both(p.save(), launches=100)

    assert cut["budget"]["span_ns"] == whole["budget"]["span_ns"]


@pytest.mark.parametrize("words", [("--range", "part"), ()], ids=["range", "profiler"])
def test_a_selection_holds_across_slices(both, words):
    p = Program()
    plain_loop(p, 100)
    p.call("cuProfilerStart")
    with p.range("part"):
        plain_loop(p, 200)
    p.call("cuProfilerStop")
    plain_loop(p, 700)
    whole, cut = both(finish(p), *words)

    assert only(cut, "readback")["count"] == 200
    assert cut["steps"]["count"] == pytest.approx(200, abs=1)
    assert cut["judged_ns"] == whole["judged_ns"]
    assert_same_budget(whole, cut)


# What a slice knows of the time before it.


def test_memory_and_streams_from_the_start_stay_known(both):
    p = Program()
    pinned, stream = p.malloc(KiB, PINNED), p.stream(blocking=True)
    for _ in range(400):
        p.launch("step", MS, stream, at=1)
        p.upload(KiB, at=2)
        p.launch("other", MS, stream, at=3)
        p.download(KiB, stream, host=pinned, at=4)
    p.free(pinned, at=5)
    whole, cut = both(finish(p))

    assert findings(cut, "free")[0]["message"] == findings(whole, "free")[0]["message"]
    assert_same(whole, cut)


@pytest.mark.parametrize("is_linked", [False, True])
def test_an_address_that_was_stored_long_ago_keeps_a_wait(both, is_linked):
    p = Program()
    table, managed = p.malloc(KiB), p.malloc(KiB, MANAGED)
    if is_linked:
        p.recording.add(ADDRESSES, "QII2Q", 3, 0, 2, table.address, managed.address)
        p.launch("store", operands=(3, 0, 0, 0), at=1)
    for _ in range(600):
        launch_with(p, table, MS, at=2)
        p.sync(at=3)
        p.compute(MS)
    whole, cut = both(finish(p))

    assert bool(findings(cut, "needless-sync")) != is_linked
    assert by_place(cut).keys() == by_place(whole).keys()


@either_side("address_sets", 16_000, 17_000)
def test_beyond_16384_sets_of_addresses_all_memory_counts_as_linked(both, address_sets, above):
    p = Program()
    table, _managed = p.malloc(1 << 30), p.malloc(KiB, MANAGED)
    for offset in range(address_sets):
        launch_with(p, Buffer(table.address + 8 * offset, table.memory), US, at=1)
    for _ in range(9000):
        launch_with(p, table, 20 * US, at=2)
        p.sync(at=3)
    whole, cut = both(finish(p), launches=3000)

    assert findings(whole, "needless-sync")
    assert bool(findings(cut, "needless-sync")) != above


def test_call_numbers_may_wrap_around(both):
    p = Program()
    plain_loop(p, 200)
    for quarter in 1, 2, 3:
        p.correlation = quarter * (2**30 + 2**20)
        plain_loop(p, 250)
    p.correlation = 2**32 - 401
    plain_loop(p, 100)
    p.correlation = 0
    plain_loop(p, 200)
    assert_same(*both(finish(p)))


def test_a_suppressed_finding_saves_nothing_in_any_slice(both, tmp_path):
    p = Program()
    plain_loop(p, 400)
    (tmp_path / "known.supp").write_text(SUPPRESSION)
    whole, cut = both(finish(p), "--suppressions", "known.supp")

    assert [f["count"] for f in cut["suppressed"]] == [400]
    assert cut["predicted_saving_ns"] == whole["predicted_saving_ns"] == 0


@pytest.mark.parametrize("needed_in", [5, 300, 595])
def test_a_line_that_one_slice_needs_is_needed_in_all(both, needed_in):
    p = Program()
    pinned = p.malloc(KiB, PINNED)
    table = p.malloc(KiB)
    for step in range(600):
        launch_with(p, table, MS, at=1)
        if step == needed_in:
            p.download(KiB, p.legacy, host=pinned, at=2)
        p.sync(at=3)
        p.compute(MS)
    whole, cut = both(finish(p))

    assert not findings(cut, "needless-sync")
    assert_same(whole, cut)


# How it ends.


def test_a_fault_is_reported_once(both):
    p = Program()
    plain_loop(p, 300)
    p.launch("wild", at=40)
    for _ in range(1000):
        p.call("cuCtxSynchronize", result=ILLEGAL_ADDRESS, at=41)
    whole, cut = both(p.save())

    assert only(cut, "device-fault")["message"] == only(whole, "device-fault")["message"]
    assert only(cut, "device-fault")["count"] == 1
    assert {f["cause"] for f in cut["findings"]} == {f["cause"] for f in whole["findings"]}


def test_a_hang_is_reported_once(both):
    p = Program()
    plain_loop(p, 400)
    p.launch("stuck", FOREVER, at=40)
    p.sync(at=41)
    p.compute(5 * SECOND)
    p.kill()
    whole, cut = both(p.save())

    assert only(cut, "hang") == only(whole, "hang")
    assert (cut["complete"], cut["wall_ns"]) == (whole["complete"], whole["wall_ns"])


def test_a_file_that_is_cut_off_is_incomplete(both):
    p = Program()
    plain_loop(p, 400)
    p.drop_records(7)
    path = finish(p)
    path.write_bytes(path.read_bytes() + b"half a")
    whole, cut = both(path)

    assert not cut["complete"]
    assert_same(whole, cut)
    assert sorted(cut["notices"]) == sorted(whole["notices"])


def test_the_number_of_cores_makes_no_difference(report):
    p, chance = Program(), random.Random(1)
    for _ in range(600):
        plain_step(p, chance.randrange(MS))
    path, env = finish(p), {"WHYWAIT_SLICE": 100}
    one_core = {min(os.sched_getaffinity(0))}

    alone = report(path, env=env, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert report(path, env=env) == alone


# Ranks.


@pytest.mark.parametrize("on_gpu", [False, True])
def test_a_late_rank_is_found_across_slices(both, on_gpu):
    job = Job(3, on_gpu=on_gpu)
    for _ in range(300):
        job.ranks[1].sleep(4 * MS, at=10)
        for rank in job.everyone:
            job.work(rank, 5 * MS)
        job.all_reduce()
        job.end_step()
    whole, cut = both(*job.save(), launches=100)

    assert cut["job"] == whole["job"]
    assert only(cut, "straggler")["rank"] == 1
    assert only(cut, "straggler")["saving_ns"] == about(only(whole, "straggler")["saving_ns"])


def test_messages_that_are_waited_for_in_a_later_slice(both):
    job = Job(3)
    for _ in range(300):
        for rank in job.everyone:
            job.work(rank, (7 if rank == 2 else 5) * MS)
        job.shift()
    whole, cut = both(*job.save(), launches=100)

    assert cut["job"] == whole["job"]


# Real recordings. They are short, so the slices are too short to see every small finding.


@pytest.mark.parametrize(
    "name", ["training", "workloads/heat", "workloads/spectra", "scenes/uses_transformers"]
)
def test_a_stored_recording(both, name):
    whole, cut = both(DATA / f"{name}.wwt", launches=600)

    for field in "count", "warm_up", "start_up_ns", "mean_ns":
        assert (cut["steps"] or {}).get(field) == (whole["steps"] or {}).get(field), field
    for field in "span_ns", "compute_ns", "transfer_ns", "idle_ns":
        assert cut["budget"][field] == whole["budget"][field], field

    assert cut["counts"] == whole["counts"]

    large = [f for f in whole["findings"] if f["saving_ns"] > whole["budget"]["span_ns"] / 20]
    assert large
    for finding in large:
        other = by_place(cut)[place(finding)]
        assert other["severity"] == finding["severity"]
        assert other["blocked_ns"] == pytest.approx(finding["blocked_ns"], rel=0.01)


@pytest.mark.parametrize(("compiling", "advice"), [([500], "CACHE_DIR"), ([300, 700], "pad to")])
def test_the_advice_on_compiling_depends_on_the_whole_run(both, compiling, advice):
    compiler = Frame("compile_or_get_cached", "/env/site-packages/jax/_src/compiler.py", 500)
    p = Program("train.py")
    for number in range(1000):
        if number in compiling:
            p.compute(100 * MS, at=5, via=[compiler])
        p.launch("step", 100 * US, at=10)
        p.download(4, at=11)

    whole, cut = (only(found, "compile") for found in both(p.save()))
    assert advice in whole["fix"]
    assert (cut["message"], cut["fix"]) == (whole["message"], whole["fix"])
