"""What rests on all of a run is judged for all of it, and not in each slice."""

import pytest
from made_up import LOCK, MS, PINNED, US, Frame, KiB, Program, either_side, findings, only
from made_up_memory import UPLOAD, copy
from sliced import about, assert_same_totals, by_place, finish, place, plain_loop, plain_step

COST = 33
COMPILER = Frame("compile_or_get_cached", "/env/site-packages/jax/_src/compiler.py", 500)


def assert_same_savings(whole, cut):
    assert by_place(cut).keys() == by_place(whole).keys()

    for key, finding in by_place(whole).items():
        other = by_place(cut)[key]
        assert other["severity"] == finding["severity"], key
        for field in "saving_ns", "saving_in_span_ns":
            assert other[field] == about(finding[field]), (key, field)


# The loop.


def test_a_loop_that_is_called_from_several_places(both):
    p = Program()
    for caller in range(50, 60):
        for _ in range(60):
            p.launch("forward", MS, at=[p.line(10), p.line(caller)])
            p.download(4, at=[p.line(11), p.line(caller)])
    whole, cut = both(finish(p), launches=100)

    assert cut["steps"]["count"] == 600
    assert_same_totals(whole, cut)


def test_the_time_before_the_first_launch_is_no_other_phase(both):
    p = Program()
    p.compute(30_000 * MS)
    for line in range(100, 1600):
        p.launch("once", US, at=line)
    plain_loop(p, 250)
    whole, cut = both(finish(p), launches=500)

    assert cut["steps"]["count"] == whole["steps"]["count"] == 250


@either_side("launches", 150, 200)
def test_three_rounds_must_fit_into_five_slices(both, launches, above):
    p = Program()
    for _ in range(12):
        for line in range(1, 800):
            p.launch("layer", 20 * US, at=line)
        p.download(4, at=900)
    _, cut = both(finish(p), launches=launches)

    assert bool(cut["steps"]) == above


@either_side("launches", 80, 112)
def test_a_slice_with_ten_rounds_needs_no_wider_look(both, launches, above):
    """Only the wider look shows that the slow steps in the middle are not the usual ones."""
    p = Program()
    for step in range(2000):
        p.launch("step", (10 if step == 0 else 8 if 997 <= step < 1005 else 2) * MS, at=1)
        for line in range(2, 30):
            p.launch("layer", US, at=line)
        p.download(4, at=40)
    _, cut = both(finish(p), launches=launches)

    assert cut["steps"]["warm_up"] == (not above)


def test_the_last_step_ends_with_statements_that_an_earlier_slice_has_seen(both):
    p = Program()
    for step in range(300):
        plain_step(p)
        if step in (20, 299):
            for _ in range(5 if step == 299 else 300):
                p.launch("validate", MS, at=30)
    whole, cut = both(finish(p))

    assert cut["budget"]["span_ns"] == whole["budget"]["span_ns"]


@either_side("first_us", 19_000, 27_000)
def test_warm_up_is_revised_by_the_runs_median_if_a_percent_is_at_stake(both, first_us, above):
    """The steps in the middle are long, and the first is slow only beside the others."""
    p = Program()
    for step in range(600):
        p.launch(
            "step", (first_us if step == 0 else 16_000 if 250 < step < 350 else 1500) * US, at=1
        )
        p.download(4, at=2)
    whole, cut = both(finish(p), launches=60)

    assert whole["steps"]["warm_up"] == 1
    assert cut["steps"]["warm_up"] == above


@either_side("kernel_ms", 8, 10)
def test_a_loop_that_queues_for_longer_than_it_runs_is_none(both, kernel_ms, above):
    p = Program()
    p.launch("long", kernel_ms * MS, at=1)
    for _ in range(900):
        p.launch("short", 10 * US, at=2)
    p.sync(at=3)
    p.compute(20 * MS)
    whole, cut = both(finish(p))

    assert (cut["steps"] is None) == (whole["steps"] is None) == above


# What the host does.


def test_the_recorders_cost_is_the_runs_median(both):
    p = Program()
    p.recording.MAX_BLOCK_BYTES = 4 * KiB
    for step in range(900):
        p.recording.add(COST, "qqII", (2 if step < 600 else 8) * US, 0, 1, 1)
        p.compute(10 * US)
        p.launch("step", US, at=1)
    whole, cut = both(finish(p))

    assert cut["budget"]["overhead_ns"] == about(whole["budget"]["overhead_ns"])


@pytest.mark.parametrize("others", [None, []], ids=["unsampled", "sampled without a stack"])
def test_one_sample_explains_its_kind_of_pause_in_all_slices(both, others):
    p = Program()
    for step in range(1500):
        p.launch("step", 10 * US, at=1)
        p.download(4, at=2)
        p.compute(100 * US)
        if 150 <= step < 250:
            p.sample(at=5)
        elif others is not None:
            p.sample(at=others)
        p.compute(100 * US)
    whole, cut = both(finish(p), launches=300)

    assert place(only(cut, "host-code")) == ("host-code", 5)
    assert_same_savings(whole, cut)


def test_a_pools_thread_waits_for_the_script_though_no_slice_but_one_has_its_calls(both):
    p = Program("train.py")
    p.launch("start", US, at=1)
    pool = p.thread("pool")
    worker = [Frame("tsl::UnboundedWorkQueue::PooledThreadFunc", module="/env/xla_cuda_plugin.so")]
    for _ in range(300):
        p.compute(5 * MS, at=5)
        pool.sleep(p.now - pool.now, LOCK, at=worker)
        pool.launch("step", 10 * US, at=worker)
    whole, cut = both(p.save())

    assert only(cut, "host-code")["site"]["line"] == 5
    assert_same_savings(whole, cut)


def test_a_block_of_host_code_has_one_line_though_slices_differ_on_its_longest(both):
    p = Program()
    for step in range(300):
        plain_step(p)
        p.compute(3 * MS, at=21 if step < 100 else 20)
        p.compute(2 * MS, at=20 if step < 100 else 21)
    whole, cut = both(finish(p))

    assert place(only(cut, "host-code")) == place(only(whole, "host-code")) == ("host-code", 20)


def test_a_short_run_in_small_slices_keeps_all_samples(both):
    p = Program()
    for _ in range(8):
        plain_step(p)
        p.sleep(1000 * MS, at=20)
        p.compute(1000 * MS, at=21)
    whole, cut = both(finish(p), launches=8)

    idle = [[entry["ns"] for entry in found["budget"]["idle"][:2]] for found in (whole, cut)]
    assert idle[1] == pytest.approx(idle[0], abs=100 * US)


# Findings.


def test_a_host_that_runs_ahead_is_ahead_at_each_cut(both):
    """Without the download, the GPU has work queued for all of each pause."""
    p = Program()
    for step in range(1, 1201):
        p.launch("step", MS, at=1)
        p.download(4, at=2)
        if step % 100 == 0 and step < 1200:
            p.compute(90 * MS)
    whole, cut = both(finish(p), launches=290)

    assert only(cut, "readback")["saving_ns"] == about(only(whole, "readback")["saving_ns"])


@pytest.mark.parametrize("launches", range(60, 66))
def test_the_last_wait_before_a_cut_wins_once(both, launches):
    p = Program()
    for _ in range(300):
        p.launch("mark", 0, at=9)
        plain_step(p)
    whole, cut = both(finish(p), launches=launches)

    assert cut["predicted_saving_ns"] == whole["predicted_saving_ns"]


def test_a_copy_and_its_wait_count_once_if_a_cut_parts_them(both):
    p = Program("train.py")
    stream, host = p.stream(blocking=False), p.malloc(KiB, PINNED)
    item = [Frame("at::native::item", module="/env/lib/libtorch_cpu.so")]
    for _ in range(400):
        p.launch("step", MS, stream, at=1)
        p.download(4, stream, host=host, at=2, via=item)
        p.compute(100 * US)
        p.sync(stream, at=2, via=item)
    whole, cut = both(finish(p))

    assert cut["host_wait_ns"] == whole["host_wait_ns"]
    assert by_place(cut).keys() == by_place(whole).keys()
    assert [f["blocked_ns"] for f in cut["findings"]] == [
        f["blocked_ns"] for f in whole["findings"]
    ]


def test_work_that_runs_many_slices_after_its_call(both):
    p = Program()
    stream, host = p.stream(blocking=False), p.malloc(KiB, PINNED)
    for _ in range(300):
        p.launch("step", MS, stream, at=1)
        p.download(KiB, stream, host=host, at=2)
    whole, cut = both(finish(p), launches=100)

    assert cut["counts"] == whole["counts"]
    assert cut["doubts"] == whole["doubts"]


def test_time_that_a_remedy_wins_too_is_shared_out_by_the_whole_run(both):
    """Queued work could hide the host's code, but not in the last third."""
    p = Program()
    for step in range(600):
        p.launch("step", (2000 if step < 450 else 100) * US, at=1)
        p.download(4, at=2)
        p.compute(2 * MS, at=3)
    assert_same_savings(*both(finish(p), launches=400))


def test_a_saving_in_start_up_is_split_as_in_the_whole(both):
    p = Program()
    for step in range(300):
        p.launch("set up", MS, at=1000 + step)
        p.download(4, at=[p.line(2), p.line(1000 + step)])
        p.compute(MS)
    for _ in range(900):
        p.launch("step", MS, at=3)
        p.download(4, at=2)
        p.compute(100 * US)
    whole, cut = both(finish(p))

    in_span = [only(found, "readback")["saving_in_span_ns"] for found in (whole, cut)]
    assert in_span[1] == about(in_span[0])


def test_launches_in_start_up_do_not_choose_the_line(both):
    p = Program()
    for _ in range(2500):
        p.launch("layer", 2 * US, at=2)
    p.sync(at=4)
    for _ in range(200):
        for line in [1] * 20 + [2] * 10:
            p.launch("layer", 2 * US, at=line)
            p.compute(6 * US)
        p.download(4, at=3)
    whole, cut = both(finish(p), launches=900)

    assert place(only(cut, "launch-bound")) == place(only(whole, "launch-bound"))
    assert place(only(cut, "launch-bound")) == ("launch-bound", 1)


@either_side("second", 509, 512)
def test_of_lines_that_launch_within_two_percent_the_first_is_named(report, second, above):
    p = Program()
    for _ in range(12):
        for line in [1] * 500 + [2] * second:
            p.launch("layer", 2 * US, at=line)
            p.compute(6 * US)
        p.download(4, at=3)

    assert only(report(finish(p)), "launch-bound")["site"]["line"] == 1 + above


@pytest.mark.parametrize(
    ("steps", "counts"),
    [([500], [1]), ([500, 501], [1]), ([500, 502], [2, 2]), ([300, 700], [2, 2])],
)
def test_compiling_in_one_step_or_two_in_a_row_is_one_finding(both, steps, counts):
    p = Program("train.py")
    for number in range(1000):
        for line in (5, 6) if number in steps else ():
            p.compute(100 * MS, at=line, via=[COMPILER])
            for _ in range(150):
                p.memset(KiB, at=line, via=[COMPILER])
        p.launch("step", 100 * US, at=10)
        p.download(4, at=11)
    whole, cut = ([f["count"] for f in findings(r, "compile")] for r in both(p.save()))

    assert cut == whole == counts


@pytest.mark.parametrize("changes", [False, True])
def test_an_upload_whose_bytes_change_in_one_slice_repeats_in_none(both, changes):
    p = Program()
    table = p.malloc(1 << 20).address
    for step in range(600):
        hashes = 10, 101 + (changes and step == 20)
        copy(p, UPLOAD, table, 1 << 30, 1 << 20, ns=MS, hashes=hashes, at=7)
        p.launch("step", 20 * US, at=8)
        p.sync(at=9)
    whole, cut = both(finish(p))

    assert bool(findings(cut, "repeated-copy")) == bool(findings(whole, "repeated-copy")) != changes


def test_a_copy_that_waits_in_one_slice_is_mended_in_all(both):
    p = Program()
    for step in range(600):
        p.launch("step", (100 if step == 20 else 1) * US, at=1)
        p.compute(50 * US)
        p.upload(32 * KiB, ns=20 * US, at=5)
    whole, cut = both(finish(p))

    assert only(cut, "blocking-copy")["saving_ns"] == about(
        only(whole, "blocking-copy")["saving_ns"]
    )


def test_a_slow_copy_is_one_after_the_loop_too(both):
    p = Program()
    for steps, kernel in (600, "step"), (200, "check"):
        for step in range(steps):
            p.launch(kernel, US, at=1 if kernel == "step" else 100 + step)
            p.compute(50 * US)
            p.upload(
                1 << 20, ns=200 * US, at=5 if kernel == "step" else [p.line(5), p.line(100 + step)]
            )
    whole, cut = both(finish(p))

    assert only(cut, "slow-copy")["count"] == only(whole, "slow-copy")["count"] == 800


def test_the_timer_after_a_loop_counts_though_its_slice_no_longer_waits(both):
    p = Program()
    p.read_clock(at=1)
    for step in range(600):
        p.launch("shrinking", 200 * US if step < 300 else US, at=2)
        p.compute(20 * US)
        p.sync(at=3)
    p.read_clock(at=4)
    p.launch("check", US, at=5)
    whole, cut = (only(found, "wide-sync") for found in both(finish(p), launches=100))

    assert "in 1 of its 600 calls" in whole["message"]
    assert (cut["message"], cut["fix"]) == (whole["message"], whole["fix"])


@either_side("steps", 240, 260)
def test_short_waits_count_once_they_add_up_to_1_ms_in_the_run(both, steps, above):
    p = Program()
    for _ in range(steps):
        p.launch("tiny", 4 * US, at=1)
        p.compute_until(p.legacy.ready_at() - 4 * US)
        p.sync(at=2)
        p.compute(15 * US)

    for found in both(finish(p), launches=100):
        assert [f["count"] for f in findings(found, "needless-sync")] == [steps] * above
