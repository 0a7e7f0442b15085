"""The numbers that decide whether a call waited, under which cause, and whether it had to."""

from load.foreign import Export
from made_up import (
    CALL_NS,
    LOADING,
    MS,
    PINNED,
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


def finish(p):
    """Ends with more work and a wait for it, so that no earlier wait is needed as the last."""
    p.launch("last")
    p.sync()
    return p.save()


@either_side("wait_ns", 5 * US - 1, 5 * US)
def test_a_wait_counts_from_5_us(report, wait_ns, above):
    p = Program()
    p.launch("step", wait_ns)
    p.free()
    assert bool(findings(report(finish(p)), "free")) == above


@either_side("wait_ns", 5 * US - 1, 5 * US)
def test_a_scripts_wait_of_less_than_5_us_is_said_to_find_the_gpu_idle(report, wait_ns, above):
    p = Program("train.py")
    p.launch("step", wait_ns)
    p.download(4)
    evidence = only(report(finish(p)), "readback")["evidence"]
    assert ("happened to be idle" in evidence) != above


@either_side("work_ns", 20 * US, 20 * US + 1)
def test_work_that_ends_within_20_us_of_a_wait_does_not_end_the_idle_time(report, work_ns, above):
    p = Program()
    p.launch("step", MS)
    p.free()
    p.launch("brief", work_ns - CALL_NS)
    p.compute(MS)
    idle_ns = only(report(finish(p)), "free")["idle_after_ns"]
    assert idle_ns == (CALL_NS if above else MS + 2 * CALL_NS)


@either_side("events", 63, 64)
def test_the_awaited_work_is_sought_behind_63_events(report, events, above):
    p = Program()
    p.launch("step", MS)
    for _ in range(events):
        p.record_event()
    p.free()
    awaited = [work["name"] for work in only(report(finish(p)), "free")["waited_for"]]
    assert awaited == ([] if above else ["step"])


@either_side("longest_ns", 8_990 * US, 9_010 * US)
def test_other_work_is_mentioned_unless_one_kernel_is_90_percent(report, longest_ns, above):
    p = Program()
    p.launch("long", longest_ns)
    p.launch("short", 10 * MS - longest_ns)
    p.free()
    assert only(report(finish(p)), "free")["evidence"].endswith("and for other work") != above


@either_side("locked_ns", MS - 1, MS)
def test_a_lock_is_mentioned_if_it_kept_other_threads_for_1_ms(report, locked_ns, above):
    p = Program()
    worker = p.thread()
    p.launch("step", 10 * MS)
    p.free()
    worker.compute_until(p.now - locked_ns)
    worker.launch("other")
    p.join(worker)
    assert mentions(only(report(finish(p)), "free")["details"], "holds a lock") == above


# Copies.


@either_side("size", 4 * KiB, 4 * KiB + 1)
def test_a_download_of_up_to_4_kib_is_a_readback(report, size, above):
    p = Program()
    p.launch("step", MS)
    p.download(size)
    assert only(report(finish(p)), "blocking-copy" if above else "readback")


@either_side("pause_ns", 200 * US, 200 * US + 1)
def test_a_wait_within_200_us_of_an_async_copy_belongs_to_it(report, pause_ns, above):
    p = Program()
    value = p.malloc(4, PINNED)
    p.launch("step", MS)
    p.download(4, p.legacy, host=value)
    p.compute(pause_ns)
    p.sync()
    assert bool(findings(report(finish(p)), "readback")) != above


def test_a_librarys_wait_belongs_to_its_copy_after_any_pause(report):
    p = Program("train.py")
    via = [Frame("to", "/venv/lib/python3.12/site-packages/torch/_tensor.py", 9)]
    p.launch("step", 5 * MS)
    p.upload(4 * MiB, p.legacy, at=5, via=via)
    p.compute(2 * MS)
    p.sync(p.legacy, at=5, via=via)

    found = report(finish(p))
    assert only(found, "blocking-copy")["site"]["line"] == 5
    assert not findings(found, "needless-sync")


@either_side("between", 15, 16)
def test_a_wait_among_the_16_calls_after_an_async_copy_belongs_to_it(report, between, above):
    p = Program()
    value = p.malloc(4, PINNED)
    p.launch("step", MS)
    p.download(4, p.legacy, host=value)
    p.queries(between)
    p.sync()
    assert bool(findings(report(finish(p)), "readback")) != above


@either_side("size", 256 * KiB - 1, 256 * KiB)
def test_staging_a_pageable_upload_counts_from_256_kib(report, size, above):
    p = Program()
    p.upload(size, p.legacy, takes=30 * US)
    assert bool(findings(report(finish(p)), "pageable-copy")) == above


@either_side("size", MiB - 1, MiB)
def test_a_copy_is_blamed_for_its_transfer_from_1_mib(report, size, above):
    p = Program()
    p.launch("step", 100 * US)
    p.download(size, ns=5 * MS)
    assert ("the whole transfer" in only(report(finish(p)), "blocking-copy")["message"]) == above


@either_side("transfer_ns", MS, MS + 1)
def test_a_copy_is_blamed_for_a_transfer_of_over_1_ms(report, transfer_ns, above):
    p = Program()
    p.launch("step", 100 * US)
    p.download(16 * MiB, ns=transfer_ns)
    assert ("the whole transfer" in only(report(finish(p)), "blocking-copy")["message"]) == above


@either_side("transfer_ns", 5 * MS, 5 * MS + 1)
def test_a_copy_is_blamed_for_a_transfer_that_is_longer_than_its_wait(report, transfer_ns, above):
    p = Program()
    p.launch("step", 5 * MS)
    p.download(16 * MiB, ns=transfer_ns)
    assert ("the whole transfer" in only(report(finish(p)), "blocking-copy")["message"]) == above


@either_side("wait_ns", MS - 1, MS)
def test_the_wait_before_a_long_transfer_is_mentioned_from_1_ms(report, wait_ns, above):
    p = Program()
    p.launch("step", wait_ns)
    p.download(16 * MiB, ns=5 * MS)
    assert ("earlier work" in only(report(finish(p)), "blocking-copy")["evidence"]) == above


@either_side("size", MiB, MiB + 1)
def test_fix_is_suggested_for_uploads_of_up_to_1_mib(report, size, above):
    p = Program()
    p.launch("step", 10 * MS)
    p.upload(size)
    p.compute(5 * MS)
    command = only(report(finish(p)), "blocking-copy")["command"]
    assert command == (None if above else "whywait --fix app")


@either_side("size", MiB, MiB + 1)
def test_under_fix_a_held_upload_of_up_to_1_mib_is_not_the_programs_fault(report, size, above):
    p = Program(modules=["/opt/whywait/libwhywait-fix.so"])
    p.launch("step", 10 * MS)
    p.upload(size, p.legacy, takes=10 * MS)
    assert only(report(finish(p)), "pageable-copy" if above else "unexplained")


# Whether a wait is needed.


@either_side("between", 15, 16)
def test_a_free_guards_a_download_unless_a_wait_is_among_the_next_16_calls(report, between, above):
    p = Program()
    result = p.malloc(MiB, PINNED)
    p.launch("step", MS)
    p.download(MiB, p.legacy, host=result)
    p.free()
    p.queries(between)
    p.sync()
    assert mentions(only(report(finish(p)), "free")["details"], "relies on this hidden") == above


@either_side("call_ns", MS, MS + 1)
def test_a_wait_of_over_1_ms_for_no_known_work_is_taken_as_needed(report, call_ns, above):
    p = Program()
    p.sync(takes=call_ns)
    messages = [finding["message"] for finding in report(finish(p))["findings"]]
    assert mentions(messages, "does not show what it protects") == above


@either_side("timed_rounds", 0, 1)
def test_a_line_whose_wait_is_needed_in_one_round_is_needed_in_all(report, timed_rounds, above):
    p = Program()
    for index in range(10):
        p.launch("step", MS)
        p.sync()
        if index < timed_rounds:
            p.read_clock()
    assert bool(findings(report(finish(p)), "needless-sync")) != above


# The legacy default stream.


@either_side("delay_ns", 20 * US - 1, 20 * US)
def test_the_legacy_stream_is_blamed_for_a_delay_of_20_us(report, delay_ns, above):
    p = Program()
    first, second = p.stream(), p.stream()
    p.launch("one", MS, first)
    p.memset(4)
    p.compute_until(p.legacy.idle_at - delay_ns - CALL_NS)
    p.launch("two", MS, second)
    p.sync()
    assert bool(findings(report(p.save()), "default-stream")) == above


@either_side("operations", 66, 67)
def test_a_run_of_up_to_66_operations_on_the_legacy_stream_is_blamed(report, operations, above):
    p = Program()
    first, second = p.stream(), p.stream()
    p.launch("one", MS, first)
    for _ in range(operations):
        p.memset(4)
    p.launch("two", MS, second)
    p.sync()
    assert bool(findings(report(p.save()), "default-stream")) != above


# Start-up.


@either_side("call_ns", MS - 1, MS)
def test_starting_the_driver_counts_from_1_ms(report, call_ns, above):
    p = Program()
    p.call("cuInit", takes=call_ns)
    assert bool(findings(report(finish(p)), "first-call")) == above


@either_side("call_ns", MS - 1, MS)
def test_loading_code_counts_from_1_ms(report, call_ns, above):
    p = Program()
    p.launch("step", takes=call_ns, mark=LOADING)
    assert bool(findings(report(finish(p)), "module-load")) == above


@either_side("call_ns", 20 * MS, 20 * MS + 1)
def test_in_an_import_an_early_call_of_over_20_ms_hides_the_start(report, tmp_path, call_ns, above):
    export = Export()
    export.call("cudaMalloc_v3020", 1000, 1000 + call_ns, 1)
    export.launch(30 * MS, 2)
    found = report(export.write(tmp_path / "run.sqlite"))
    assert bool(findings(found, "first-call")) == above
