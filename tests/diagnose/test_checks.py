"""Whether a program looked at a failure, and what follows from that."""

import pytest
from made_up import MS, Frame, Program, findings, mentions, only

ERROR_READ, USE = 46, 47
INVALID_VALUE = 1


def fails(p, call, *words, line=10, result_is_read=False, via=(), **options):
    """Makes a call that fails. With None, the code that made it could not be followed."""
    call(*words, result=options.pop("result", INVALID_VALUE), at=line, via=via, **options)
    p.recording.add(ERROR_READ, "q", p.now, flags=1)
    if result_is_read is not None:
        stack = p.recording.stack([*via, p.line(line)])
        p.recording.add(USE, "II", stack, 0, flags=result_is_read)


def get_last_error(p):
    p.recording.add(ERROR_READ, "q", p.now, thread=p.id)
    p.compute(100)


def finish(p):
    p.launch("step", MS)
    p.sync()
    return p.save()


@pytest.mark.parametrize(
    ("options", "is_found"),
    [
        ({}, True),
        ({"result_is_read": True}, False),
        ({"result_is_read": None}, False),
        ({"result": 704}, False),  # peer access is already enabled
        ({"via": [Frame("cudnnCreate", module="/lib/libcudnn.so.9")]}, False),
    ],
)
def test_a_failure_must_be_known_to_be_unseen(report, options, is_found):
    p = Program()
    fails(p, p.call, "cuMemcpyHtoD", **options)
    assert bool(findings(report(finish(p)), "call-failed")) == is_found


@pytest.mark.parametrize("by_same_thread", [True, False])
def test_the_thread_may_ask_for_the_error_later(report, by_same_thread):
    p = Program()
    fails(p, p.call, "cuMemcpyHtoD")
    p.launch("first")
    get_last_error(p if by_same_thread else p.thread())
    assert bool(findings(report(finish(p)), "call-failed")) != by_same_thread


def tune(blocks, checks):
    p = Program()
    for block in blocks:
        if block > 512:
            fails(p, p.launch, "score", block=block, grid=4096 // block)
        else:
            p.launch("score", MS, block=block, grid=4096 // block, at=10)
        if checks:
            get_last_error(p)
        p.sync()
        p.read_clock()
    get_last_error(p)
    return p


@pytest.mark.parametrize("blocks", [(1024, 512, 256), (256, 512, 1024)])
def test_a_tuner_that_checks_each_launch_is_right(report, blocks):
    assert not findings(report(tune(blocks, checks=True).save()), "launch-failed")


def test_a_tuner_that_checks_only_at_its_end_picks_the_refused_launch(report):
    refusal = only(report(tune((1024, 512, 256), checks=False).save()), "launch-failed")
    assert mentions(refusal["details"], "looks faster")


def test_a_check_handles_nothing_if_the_kernel_never_runs_or_the_program_gives_up(report):
    assert only(report(tune([1024], checks=True).save()), "launch-failed")

    p = tune((512, 1024), checks=True)
    p.exit(1)
    assert only(report(p.save()), "launch-failed")


def test_a_program_that_fails_gets_no_all_clear(whywait):
    p = Program()
    p.launch("step", 100 * MS)
    p.sync()
    p.exit(3)
    assert "no all-clear: the program failed, with status 3" in whywait("report", p.save()).stdout
