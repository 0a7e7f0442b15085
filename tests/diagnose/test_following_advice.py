"""Advice must be safe to follow to the letter, and the largest loss must not go without any."""

import pytest
from idle_loops import idle_ns
from made_up import (
    MANAGED,
    MS,
    PINNED,
    UPLOAD,
    US,
    Frame,
    KiB,
    MiB,
    Program,
    either_side,
    findings,
    mentions,
    only,
)
from made_up_memory import MIGRATION, ON_DEMAND, TO_HOST, copy, launch


def waits_in_loop(timed_steps, steps=40, in_step=lambda p, step: None):
    p = Program()
    field = p.malloc(KiB).address
    for step in range(steps):
        launch(p, MS, field, at=3)
        in_step(p, step)
        p.sync(at=4)
        if step in timed_steps:
            p.read_clock(at=6 if step < steps - 1 else 8)
        p.compute(MS)
    p.download(8 * KiB, at=9)
    return p.save()


def test_a_wait_that_only_timers_need_can_move_to_them(report):
    found = report(waits_in_loop({10, 39}))
    wide = only(found, "wide-sync")

    assert not findings(found, "needless-sync")
    assert (wide["site"]["line"], wide["severity"]) == (4, "warning")
    assert "in 2 of its 40 calls" in wide["message"]
    assert wide["fix"].endswith("at main.cu:6 and main.cu:8")
    assert wide["saving_ns"] == pytest.approx(38 * MS, rel=0.03)


@either_side("timed", 20, 21)
def test_a_wait_is_the_timers_own_if_most_of_its_rounds_are_timed(report, timed, above):
    found = report(waits_in_loop(range(timed)))
    assert bool(findings(found, "wide-sync")) != above
    assert bool(findings(found, "sync")) == above


@pytest.mark.parametrize("needed_in", [5, 20], ids=["another round", "the timed round"])
def test_a_wait_with_any_other_need_does_not_move(report, needed_in):
    def in_step(p, step):
        if step == needed_in:
            p.download(8 * KiB, p.legacy, host=p.malloc(8 * KiB, PINNED))

    found = report(waits_in_loop({20}, in_step=in_step))
    assert not any("timer" in f["message"] for f in findings(found, "wide-sync"))
    assert not findings(found, "needless-sync")


def test_a_wait_that_orders_streams_does_not_move(report):
    p = Program()
    field = p.malloc(KiB).address
    streams = [p.stream(blocking=False) for _ in range(2)]
    for step in range(40):
        launch(p, MS, field, stream=streams[step % 2], at=3)
        p.sync(at=4)
    p.read_clock(at=6)
    p.download(8 * KiB, at=9)

    assert "orders one stream" in only(report(p.save()), "sync")["message"]


def test_a_timer_in_one_slice_holds_for_the_whole_run(report):
    wide = only(report(waits_in_loop({599}, steps=600), env={"WHYWAIT_SLICE": 100}), "wide-sync")

    assert "in 1 of its 600 calls" in wide["message"]
    assert wide["fix"].endswith("at main.cu:8")


@pytest.mark.parametrize("is_last", [True, False])
def test_a_needless_wait_that_ends_the_run_says_to_keep_one(report, is_last):
    p = Program()
    field = p.malloc(KiB).address
    for _ in range(10):
        launch(p, MS, field)
        p.sync(at=4)
        p.compute(MS)
    if not is_last:
        p.download(8 * KiB)

    assert mentions(only(report(p.save()), "needless-sync")["details"], "keep one") == is_last


def test_the_launch_after_a_wait_is_late_because_of_that_wait(report):
    p = Program()
    for _ in range(2000):
        p.launch("tiny", 3 * US, takes=6 * US, delay=2 * US, at=3)
        p.sync(at=4)
    found = report(p.save())

    assert idle_ns(found, "launch-bound") < 10 * US  # the very first launch
    assert idle_ns(found, "needless-sync") > 0.75 * found["budget"]["idle_ns"]


@pytest.mark.parametrize("changes", [0, 2])
def test_an_upload_that_is_sometimes_new_stays_in_the_loop(report, changes):
    p = Program()
    table = p.malloc(MiB).address
    for step in range(12):
        version = 1 + min(step // 4, changes)
        copy(p, UPLOAD, table, 1 << 20, MiB, ns=2 * MS, hashes=(version, version), at=7)
        launch(p, 20 * US, table)
        p.sync()
    repeated = only(report(p.save()), "repeated-copy")

    assert repeated["count"] == 11 - changes
    assert ("before the loop" in repeated["fix"]) == (not changes)
    assert mentions(repeated["details"], "2 other calls brought new bytes") == bool(changes)


def test_pageable_downloads_of_middling_size_are_a_finding(report):
    p = Program()
    for _ in range(100):
        p.launch("step", 10 * US)
        p.sync()
        p.download(400 * KiB, ns=80 * US, at=5)
    slow = only(report(p.save()), "slow-copy")

    assert (slow["site"]["line"], slow["severity"]) == (5, "warning")


def test_allocating_and_freeing_one_buffer_are_one_finding(report):
    p = Program()
    for _ in range(21):
        scratch = p.malloc(MiB, takes=MS, at=3)
        p.launch("step", 10 * US)
        p.download(4, at=5)
        p.free(scratch, takes=2 * MS, at=6)
    lead, part = findings(report(p.save()), "slow-alloc")

    assert part["part_of"] == lead["id"]
    assert lead["saving_ns"] == pytest.approx(60 * MS, rel=0.03)


def test_a_helpers_callers_are_those_that_lose_most(report):
    def through(caller):
        return [Frame("release", "/work/main.cu", 3), Frame("main", "/work/main.cu", caller)]

    p = Program()
    for caller, ns in [(20, 5 * MS)] + [(30, MS)] * 20:
        p.launch("step", ns)
        p.free(at=through(caller))
        p.compute(MS)
    p.launch("sum")
    p.sync()

    assert only(report(p.save()), "free")["stack"][1]["line"] == 30


def test_small_copies_that_hardly_wait_are_all_counted_and_not_left_to_fix(report):
    p = Program()
    p.launch("first", 100 * US)
    for _ in range(200):
        p.upload(32 * KiB, ns=20 * US, at=5)
        p.launch("step", US)
        p.compute(50 * US)
    p.sync()
    blocking = only(report(p.save()), "blocking-copy")

    assert blocking["count"] == 200
    assert not blocking["command"]


def test_the_headline_says_that_the_program_failed(whywait):
    p = Program()
    p.launch("step")
    p.sync()
    p.exit(3)

    assert "and failed with status 3" in whywait("report", p.save()).stdout.splitlines()[0]


@either_side("host_ns", 2 * MS, 4 * MS)
def test_host_code_comes_first_if_it_is_the_largest_loss(whywait, report, host_ns, above):
    p = Program()
    for _ in range(20):
        p.launch("step", MS)
        p.sync()
        p.read_clock()
        p.compute(host_ns, at=5)
        p.call("cuMemGetInfo", takes=3 * MS, at=6)
    path = p.save()

    assert only(report(path), "host-code" if above else "slow-call")["id"] == 1
    whywait("report", "--fail-on", "warning", path, status=1)


def test_a_fix_is_promised_what_it_gains_by_itself(report):
    """Without the second wait, the first one's fix would let the host run further ahead."""
    p = Program()
    for _ in range(20):
        p.launch("long", 4 * MS)
        p.free(at=4)
        p.compute(5 * MS)
        p.launch("short", 1500 * US)
        p.download(4, at=7)
        p.compute(MS)
    p.launch("sum")
    p.sync()

    assert only(report(p.save()), "free")["saving_ns"] == pytest.approx(20 * 4 * MS, rel=0.02)


@either_side("delay_ns", 100 * US, 100 * US + 1)
def test_short_turns_of_another_process_are_a_doubt(report, delay_ns, above):
    p = Program()
    for _ in range(50):
        p.launch("step", delay=delay_ns)
        p.sync()
    assert mentions(report(p.save())["doubts"], "a GPU of its own") == above


@either_side("rounds", 2, 3)
def test_a_loops_timer_is_not_the_stop_of_an_outer_one(report, rounds, above):
    def read_clock(line):
        p.read_clock(at=[Frame("solve", "/work/main.cu", line), p.line(40)])

    p = Program()
    read_clock(2)
    for _ in range(rounds):
        p.launch("step", 5 * MS, at=4)
        read_clock(5)
        p.sync(at=6)
        read_clock(7)

    assert bool(findings(report(p.save()), "timer-misses-work")) != above


@pytest.mark.parametrize("own_ns", [0, 60 * US])
def test_the_hosts_faults_are_told_from_its_own_code(report, own_ns):
    """Each of 1,024 faults takes 40 µs, and the host then works on its 64 KiB."""
    p = Program()
    array = p.malloc(64 * MiB, MANAGED, at=3).address
    launch(p, MS, array)
    p.sync()
    for piece in range(1024):
        moved = p.now, p.now + 4 * US, array + piece * 64 * KiB, 64 * KiB
        p.recording.add(MIGRATION, "qqQQ", *moved, flags=ON_DEMAND | TO_HOST)
        p.compute(40 * US + own_ns, at=5)
    launch(p, MS, array)
    p.sync()
    found = report(p.save())

    assert idle_ns(found, "page-fault") == pytest.approx(1024 * 40 * US, rel=0.01)
    assert idle_ns(found, "host-code") == pytest.approx(1024 * own_ns, abs=MS // 5)

    # The counters took 55 parts in 155. A prefetch moves 64 MiB in 1.28 ms, and maps them in 3.97.
    saving_ns = 1024 * 40 * US / 1.55 - 5.25 * MS
    assert only(found, "page-fault")["saving_ns"] == pytest.approx(saving_ns, rel=0.01)


def test_faults_name_every_array_that_they_moved(report):
    p = Program()
    arrays = [p.malloc(MiB, MANAGED, at=line).address for line in (3, 4, 5)]
    launch(p, 11 * MS, *arrays)
    for page in range(100):
        start, address = p.now + page * 100 * US, arrays[page % 2] + 4096 * page
        p.recording.add(MIGRATION, "qqQQ", start, start + US, address, 4096, flags=ON_DEMAND)
    p.sync()
    faults = only(report(p.save()), "page-fault")

    assert faults["site"]["line"] == 3
    assert faults["fix"].endswith("allocated at main.cu:4")


@either_side("kernel_ns", 21 * US, 23 * US)
def test_async_regions_whose_arguments_take_longer_than_their_kernels(report, kernel_ns, above):
    runtime = [Frame("GOACC_parallel_keyed", module="/usr/lib/libgomp.so.1")]
    p = Program("main.f90")
    queue = p.stream()
    for _ in range(100):
        for line in 10, 20:
            for _ in range(10):
                p.upload(8, queue, at=line, via=runtime)
            p.launch("region", kernel_ns, queue, at=line, via=runtime)
            p.call("cuStreamAddCallback", stream=queue, at=line, via=runtime)
            p.free(at=line, via=runtime)
    found = findings(report(p.save()), "slow-copy")

    assert len(found) == (not above)
    for slow in found:
        assert "10 uploads and 1 host functions" in slow["evidence"]
        assert slow["fix"].startswith("take async off")
        assert slow["saving_ns"] == pytest.approx(200 * 10 * US, rel=0.05)  # 1 µs a copy


def test_a_runtimes_arguments_are_no_repeated_copy(report):
    runtime = Frame("GOACC_parallel_keyed", module="/usr/lib/libgomp.so.1")
    p = Program("main.f90")
    for size in KiB, MiB:
        device = p.malloc(size).address
        for _ in range(10):
            at = [runtime, p.line(size // KiB)]
            copy(p, UPLOAD, device, 1 << 20, size, ns=MS, hashes=(1, 1), at=at)
            launch(p, 20 * US, device)
            p.sync()

    assert only(report(p.save()), "repeated-copy")["site"]["line"] == 1024


@either_side("delay_ns", 10 * US, 10 * US + 1)
def test_a_short_delay_after_a_host_function_is_that_functions(report, delay_ns, above):
    p = Program()
    for _ in range(100):
        p.launch("first", 50 * US)
        p.call("cuLaunchHostFunc", stream=p.legacy, at=5)
        p.launch("second", 50 * US, delay=delay_ns)
    p.sync()

    assert (idle_ns(report(p.save()), "host-code") > 90 * delay_ns) == above


@either_side("size", 64 * KiB, 64 * KiB + 1)
def test_a_regions_own_block_gets_other_advice_than_its_arrays(report, size, above):
    runtime = [Frame("GOACC_parallel_keyed", module="/usr/lib/libgomp.so.1")]
    p = Program("main.f90")
    for _ in range(100):
        block = p.malloc(size, takes=40 * US, at=10, via=runtime)
        p.launch("region", at=10, via=runtime)
        p.sync(at=10, via=runtime)
        p.free(block, takes=30 * US, at=10, via=runtime)

    assert ("data region" in only(report(p.save()), "slow-alloc")["fix"]) == above
