"""The account of memory, on made-up recordings: which waits can go, and its five causes."""

import re

import pytest
from made_up import (
    DEVICE,
    DOWNLOAD,
    MANAGED,
    MS,
    PINNED,
    UPLOAD,
    US,
    KiB,
    MiB,
    Program,
    either_side,
    findings,
    only,
)
from made_up_memory import MIGRATION, ON_DEMAND, copy, key_of, launch

VARIABLES = 41
READ_BLOCK, IN_BLOCK = 1 << 63, 1 << 62


def causes_at(report, p, line):
    p.sync()
    return {f["cause"] for f in report(p.save())["findings"] if f["site"]["line"] == line}


def wait_in_loop(p, *addresses):
    for _ in range(4):
        launch(p, 4 * MS, *addresses)
        p.sync(at=7)
        p.compute(3 * MS)
    launch(p, MS)


@pytest.mark.parametrize("memory", [PINNED, MANAGED])
@pytest.mark.parametrize("is_handed", [False, True])
def test_only_memory_that_a_kernel_is_handed_keeps_a_wait(report, memory, is_handed):
    p = Program()
    field, pool = p.malloc(KiB), p.malloc(MiB, memory)
    wait_in_loop(p, pool.address + 512 if is_handed else field.address)
    assert causes_at(report, p, 7) == {"sync" if is_handed else "needless-sync"}


@pytest.mark.parametrize("way", ["upload", "launch", "variable"])
def test_an_address_that_has_escaped_makes_it_unknown(report, way):
    p = Program()
    table, pinned = p.malloc(KiB), p.malloc(KiB, PINNED)
    if way == "upload":
        copy(p, UPLOAD, table.address, 1 << 20, 8, ns=20 * US, holds=[pinned.address])
    elif way == "launch":
        launch(p, US, table.address, pinned.address)
    else:
        p.recording.add(VARIABLES)
        launch(p, US, pinned.address)
    p.sync()

    wait_in_loop(p, table.address)
    p.sync()
    (wait,) = [f for f in findings(report(p.save()), "sync") if f["site"]["line"] == 7]
    assert "unknown" in wait["message"] and "stored address" in wait["message"]


def test_a_line_that_is_needed_once_stays(report):
    p = Program()
    field, pinned = p.malloc(KiB), p.malloc(KiB, PINNED)
    for step in range(9):
        launch(p, 4 * MS, pinned.address if step == 4 else field.address)
        p.sync(at=7)
    launch(p, MS)
    assert causes_at(report, p, 7) == {"sync"}


@pytest.mark.parametrize("shares", [False, True])
def test_a_wait_orders_streams_only_if_they_share_memory(report, shares):
    p = Program()
    x, y = p.malloc(KiB), p.malloc(KiB)
    a, b = p.stream(blocking=False), p.stream(blocking=False)
    launch(p, 4 * MS, x.address, stream=a)
    p.sync(a, at=7)
    p.sync(b)
    launch(p, MS, (x if shares else y).address, stream=b)
    assert causes_at(report, p, 7) == {"sync" if shares else "needless-sync"}


@pytest.mark.parametrize("block", ["empty", "names it", "named late", "unread", "being written"])
def test_a_kernel_reaches_what_its_pinned_memory_points_to(report, block):
    p = Program()
    x, y, mailbox = p.malloc(KiB), p.malloc(KiB), p.malloc(KiB, PINNED)
    a, b = p.stream(blocking=False), p.stream(blocking=False)
    empty, naming = [mailbox.address | READ_BLOCK], [x.address | IN_BLOCK]
    launch(p, 4 * MS, x.address, stream=a)
    p.sync(a, at=7)

    if block == "being written":
        copy(p, DOWNLOAD, y.address, mailbox.address, 8, ns=MS, stream=b)
    read = {"names it": empty + naming, "unread": []}.get(block, empty)
    launch(p, MS, mailbox.address, *read, stream=b)
    after = empty + naming if block == "named late" else empty
    p.call(
        "cuStreamSynchronize", until=p.now + 3 * MS, stream=b, operands=(0, key_of(p, after), 0, 0)
    )

    assert causes_at(report, p, 7) == {"needless-sync" if block == "empty" else "sync"}


@pytest.mark.parametrize("runs_on", [False, True])
def test_a_kernel_that_runs_on_beside_pinned_memory_may_be_told_of_the_results(report, runs_on):
    p = Program()
    x, mailbox = p.malloc(KiB), p.malloc(KiB, PINNED)
    a, b = p.stream(blocking=False), p.stream(blocking=False)
    launch(p, (9 if runs_on else 1) * MS, mailbox.address, mailbox.address | READ_BLOCK, stream=b)
    launch(p, 4 * MS, x.address, stream=a)
    p.sync(a, at=7)
    launch(p, MS, x.address, stream=a)
    assert causes_at(report, p, 7) == {"sync" if runs_on else "needless-sync"}


def test_of_two_waits_that_would_order_streams_the_cheaper_stays(report):
    p = Program()
    x, y = p.malloc(KiB), p.malloc(KiB)
    a, b = p.stream(blocking=False), p.stream(blocking=False)
    launch(p, 100 * US, x.address, stream=a)
    p.sync(at=6)
    launch(p, 4 * MS, y.address, stream=a)
    p.sync(at=7)
    launch(p, MS, x.address, stream=b)
    assert causes_at(report, p, 7) == {"needless-sync"}
    assert causes_at(report, p, 6) == {"sync"}


def test_a_thread_cannot_rely_on_the_wait_of_another(report):
    p = Program()
    field, pinned = p.malloc(KiB), p.malloc(KiB, PINNED)
    other = p.thread()
    launch(p, MS, pinned.address)
    other.compute(10 * US)
    other.sync()
    p.compute(2 * MS)
    launch(p, 4 * MS, field.address)
    p.sync(at=7)
    launch(p, MS, field.address)
    assert "needless-sync" not in causes_at(report, p, 7)


@either_side("surplus", 49 * US, 50 * US)
def test_a_wait_is_wide_from_50_us_of_surplus(report, surplus, above):
    p = Program()
    field, halo = p.malloc(KiB), p.malloc(KiB, PINNED)
    launch(p, MS, halo.address)
    launch(p, surplus, field.address)
    p.sync(at=7)
    launch(p, MS, field.address)
    assert causes_at(report, p, 7) == {"wide-sync" if above else "sync"}


def test_a_narrower_wait_lets_the_host_work_beside_the_rest(report):
    p = Program()
    field, halo = p.malloc(KiB), p.malloc(KiB, PINNED)
    for _ in range(10):
        launch(p, MS, halo.address, at=5)
        launch(p, 4 * MS, field.address)
        p.sync(at=7)
        p.compute(3 * MS)
    launch(p, MS, field.address)
    p.sync()

    wide = only(report(p.save()), "wide-sync")
    assert "main.cu:5" in wide["fix"]
    assert wide["saving_ns"] == pytest.approx(30 * MS, rel=0.02)


def round_trips(steps, whole_hash_of_upload=lambda step: 0):
    p = Program()
    field = p.malloc(MiB).address
    for step in range(steps):
        hashes = 10 + step, whole_hash_of_upload(step)
        copy(p, UPLOAD, field, 1 << 20, MiB, ns=2 * MS, hashes=hashes, at=7)
        launch(p, 20 * US, field)
        copy(p, DOWNLOAD, field, 1 << 20, MiB, ns=2 * MS, hashes=(11 + step, 101 + step), at=9)
    return p.save()


@either_side("repeats", 1, 2)
def test_an_upload_must_repeat_twice(report, repeats, above):
    assert bool(findings(report(round_trips(repeats + 1)), "repeated-copy")) == above


def test_a_round_trip_saves_both_copies(report):
    repeated = only(report(round_trips(11, lambda step: 100 + step)), "repeated-copy")
    assert re.search(r"uploads the \d+ MiB that were just downloaded", repeated["message"])
    assert (repeated["site"]["line"], repeated["count"]) == (7, 10)
    assert repeated["saving_ns"] == pytest.approx(40 * MS, rel=0.02)


def test_a_change_that_the_samples_miss_clears_the_line(report):
    assert not findings(report(round_trips(11, lambda step: 5 * (step == 3))), "repeated-copy")


@pytest.mark.parametrize("flags", [0, ON_DEMAND], ids=["prefetched", "on demand"])
def test_faults_are_blamed_on_their_allocation(report, flags):
    p = Program()
    p.malloc(MiB, MANAGED, at=3)
    array = p.malloc(MiB, MANAGED, at=4).address
    launch(p, 11 * MS, array)
    for page in range(101):
        start = p.now + page * 100 * US
        p.recording.add(
            MIGRATION, "qqQQ", start, start + US, array + 4096 * page, 4096, flags=flags
        )
    p.sync()

    faults = findings(report(p.save()), "page-fault")
    assert [f["site"]["line"] for f in faults] == [4] * flags

    # Of the 10 ms, the counters themselves took 55 parts in 155.
    assert all(f["saving_ns"] == pytest.approx(6.45 * MS, rel=0.01) for f in faults)


def pipeline(chunks, streams, downloads=True):
    p = Program()
    device, host = p.malloc(8 * MiB, DEVICE).address, p.malloc(8 * MiB, PINNED).address
    lanes = [p.stream() for _ in range(streams)]
    for i in range(30):
        offset, lane = i % chunks * MiB, lanes[i % streams]
        copy(p, UPLOAD, device + offset, host + offset, MiB, ns=MS, stream=lane)
        launch(p, MS, device, stream=lane, at=7)
        if downloads:
            copy(p, DOWNLOAD, device + offset, host + offset, MiB, ns=MS, stream=lane)
    p.sync()
    return p.save()


def test_independent_chunks_in_one_stream_could_overlap(report):
    serialized = only(report(pipeline(chunks=8, streams=1, downloads=False)), "serialized")
    assert serialized["site"]["line"] == 7
    assert serialized["saving_ns"] == pytest.approx(28 * MS, rel=0.03)


def test_copies_that_go_both_ways_at_once_take_40_percent_longer(report):
    serialized = only(report(pipeline(8, 1, downloads=True)), "serialized")

    # Each chunk that overlaps takes 1.4 ms, where it took 3.
    assert serialized["count"] == 28
    assert serialized["saving_ns"] == pytest.approx(28 * 1.6 * MS, rel=0.03)


def test_chunks_that_share_a_buffer_could_not(report):
    assert not findings(report(pipeline(chunks=1, streams=1)), "serialized")


def test_chunks_in_several_streams_are_left_alone(report):
    assert not findings(report(pipeline(chunks=8, streams=4)), "serialized")


def chains(streams, *, ns=5 * MS, off_by=0):
    """Three kernels for one stream after another. A stream's first waits for the last one of the
    stream that shares its queue to start."""
    p = Program()
    lanes = [p.stream(blocking=False) for _ in range(streams)]
    for i, lane in enumerate(lanes):
        held_until = lanes[i - 1 if streams <= 8 else i - 8].idle_at - ns + off_by
        is_held = i >= min(8, streams - 1)
        for k in range(3):
            delay = held_until - p.now - 5 * US if is_held and k == 0 else 0
            p.launch("step", ns, lane, grid=1, delay=delay, at=7)
    p.sync()
    return p.save()


def test_streams_that_share_a_hardware_queue_hold_each_other_up(report):
    whole = report(chains(16))
    serialized = only(whole, "serialized")
    assert (serialized["site"]["line"], serialized["count"]) == (7, 8)
    assert "16 streams share 8 hardware queues" in serialized["message"]
    assert "CUDA_DEVICE_MAX_CONNECTIONS=32" in serialized["fix"]
    assert serialized["saving_ns"] == pytest.approx(10 * MS, rel=0.05)
    assert "another process" not in str(whole)


@either_side("streams", 8, 9)
def test_a_late_kernel_shares_a_queue_only_beyond_eight_streams(report, streams, above):
    assert bool(findings(report(chains(streams)), "serialized")) == above


@either_side("off_by", -45 * US, -60 * US)
def test_a_held_kernel_starts_within_50_us_of_the_one_ahead(report, off_by, above):
    assert bool(findings(report(chains(9, off_by=off_by)), "serialized")) != above


@either_side("ns", 70 * US, 85 * US)
def test_a_held_kernel_starts_100_us_late(report, ns, above):
    """It waits for two kernels, less the 50 µs that the launches between take."""
    assert bool(findings(report(chains(9, ns=ns)), "serialized")) == above


def test_an_arrays_start_is_no_race_with_the_first_chunk(report):
    assert not findings(report(pipeline(chunks=8, streams=4)), "race")


@pytest.mark.parametrize("form", ["racy", "waits", "late", "takes turns"])
def test_a_race_needs_an_overlap_and_no_kernel_that_waits(report, form):
    p = Program()
    data, lane = p.malloc(MiB).address, p.stream(blocking=False)
    copy(p, UPLOAD, data, 1 << 20, MiB, ns=100 * US, at=7)
    if form == "waits":
        p.sync(p.legacy)
    if form == "late":
        p.compute(MS)
    launch(p, MS, data, stream=lane)
    if form == "takes turns":
        launch(p, MS, data)
    p.sync()

    races = findings(report(p.save()), "race")
    assert [(f["severity"], f["site"]["line"]) for f in races] == [("error", 7)] * (form == "racy")


@pytest.mark.parametrize(("host_ns", "left_ns"), [(3 * MS, 0), (7 * MS, 3 * MS)])
def test_the_host_code_that_a_narrower_wait_would_hide_is_that_waits(report, host_ns, left_ns):
    p = Program()
    field, halo = p.malloc(KiB), p.malloc(KiB, PINNED)
    for _ in range(10):
        launch(p, MS, halo.address)
        launch(p, 4 * MS, field.address)
        p.sync(at=7)
        p.compute(host_ns, at=8)
    launch(p, MS, field.address)
    p.sync()

    found = report(p.save())
    idle_ns = {entry["cause"]: entry["ns"] for entry in found["budget"]["idle"]}
    rounds = found["budget"]["idle_ns"] / host_ns
    assert idle_ns["wide-sync"] / rounds == pytest.approx(host_ns - left_ns, rel=0.01)
    assert idle_ns.get("host-code", 0) / rounds == pytest.approx(left_ns, rel=0.01)


def many_chunks(copy_ns=MS, uploads=1):
    """They are independent, and the host is far ahead of them."""
    p = Program()
    device, host = p.malloc(8 * MiB, DEVICE).address, p.malloc(8 * MiB, PINNED).address
    lane = p.stream()
    for chunk in range(100):
        for part in range(uploads):
            offset = (chunk % 8 * 16 + part) * 64 * KiB
            copy(p, UPLOAD, device + offset, host + offset, 64 * KiB, ns=copy_ns, stream=lane)
        launch(p, 2 * copy_ns, device, stream=lane, at=7)
    p.sync()
    return p.save()


@either_side("copy_ns", 20 * US - 1, 20 * US)
def test_a_copy_is_worth_overlapping_from_20_us_on(report, copy_ns, above):
    assert bool(findings(report(many_chunks(copy_ns=copy_ns)), "serialized")) == above


@either_side("uploads", 8, 9)
def test_a_chunk_has_up_to_eight_copies(report, uploads, above):
    assert bool(findings(report(many_chunks(uploads=uploads)), "serialized")) != above


def test_an_upload_overtakes_two_chunks_at_most(report):
    """One kernel is long, so the more chunks pass it, the more is won."""
    p = Program()
    device, host = p.malloc(8 * MiB, DEVICE).address, p.malloc(8 * MiB, PINNED).address
    lane = p.stream()
    for chunk in range(8):
        copy(p, UPLOAD, device + chunk * MiB, host + chunk * MiB, MiB, ns=10 * MS, stream=lane)
        launch(p, 100 * MS if chunk == 3 else US, device, stream=lane, at=7)
    p.sync()
    assert only(report(p.save()), "serialized")["saving_ns"] == pytest.approx(20 * MS, rel=0.02)


@either_side("own_ns", 90 * US, 110 * US)
def test_host_functions_hold_each_other_up_from_100_us_on(report, own_ns, above):
    p = Program()
    lanes = [p.stream(blocking=False) for _ in range(2)]
    for _ in range(20):
        start = p.now + 50 * US
        for lane in lanes:
            p.launch("before", start - p.now - 2 * US, lane, grid=1, at=5)
            p.call("cuLaunchHostFunc", stream=lane, at=6)
        for turn, lane in enumerate(lanes, 1):
            p.launch("after", US, lane, grid=1, delay=turn * own_ns, at=7)
        p.sync(at=8)
    assert bool(findings(report(p.save()), "serialized")) == above


def faults(p, array, gap_ns=100 * US):
    for page in range(11):
        start = p.now + page * (gap_ns + US)
        p.recording.add(
            MIGRATION, "qqQQ", start, start + US, array + 4096 * page, 4096, flags=ON_DEMAND
        )


@either_side("gap_ns", 500 * US, 500 * US + 1)
def test_faults_up_to_500_us_apart_are_one_stall(report, gap_ns, above):
    p = Program()
    array = p.malloc(MiB, MANAGED).address
    launch(p, 6 * MS, array)
    faults(p, array, gap_ns)
    p.sync()
    assert (sum(f["saving_ns"] for f in findings(report(p.save()), "page-fault")) < MS) == above


@either_side("others", 2047, 2048)
def test_a_faults_allocation_is_sought_among_the_last_2048(report, others, above):
    p = Program()
    array = p.malloc(MiB, MANAGED, at=3).address
    for _ in range(others):
        p.malloc(KiB, MANAGED, at=4)
    launch(p, 6 * MS, array)
    faults(p, array, 400 * US)
    p.sync()
    assert ("page-fault" in causes_at(report, p, 3)) != above


@either_side("between", 250, 260)
def test_a_race_is_certain_only_with_under_256_launches_to_search(report, between, above):
    p = Program()
    data, other = p.malloc(MiB).address, p.malloc(MiB).address
    host = p.malloc(MiB, PINNED).address
    up, lane = p.stream(blocking=False), p.stream(blocking=False)
    copy(p, UPLOAD, data, host, MiB, ns=10 * MS, stream=up)
    for _ in range(between):
        launch(p, US, other, stream=lane)
    launch(p, MS, data, stream=lane)
    p.sync()
    assert bool(findings(report(p.save()), "race")) != above


@either_side("arrays", 128, 129)
def test_a_wait_can_go_if_it_covers_work_on_up_to_128_arrays(report, arrays, above):
    p = Program()
    for array in [p.malloc(KiB) for _ in range(arrays)]:
        launch(p, 100 * US, array.address)
    p.sync(at=7)
    launch(p, MS)
    assert causes_at(report, p, 7) == {"sync" if above else "needless-sync"}
