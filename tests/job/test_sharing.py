"""Processes that take turns on a GPU."""

import json

import pytest
from made_up import MS, SECOND, Device, Program, either_side, findings, only
from made_up_job import STEPS, Job

GPU, OTHER_GPU = 11, 12


def on_one_node(gpus):
    job = Job(len(gpus), gpus=gpus)
    job.skews = [0] * len(gpus)
    for p in job.ranks:
        p.now = 0
    return job


def taking_turns(gpus, turn_ns=4 * MS, late_ns=0):
    """Each rank's kernel of 1 ms starts `turn_ns` late. Rank 0 sleeps for `late_ns`."""
    job = on_one_node(gpus)
    for _ in range(STEPS):
        job.ranks[0].sleep(late_ns, at=10)
        for rank, p in enumerate(job.ranks):
            p.launch("step", MS, delay=0 if late_ns and not rank else turn_ns, at=20)
            p.download(4, at=21)
        job.all_reduce(MS // 10)
    return job


def process(number, start_ns=0):
    p = Program(devices=[Device(identity=GPU)])
    p.now = start_ns
    for _ in range(STEPS):
        p.launch(f"step{number}", MS, delay=4 * MS, at=20)
        p.download(4, at=21)
    return p.save()


def shared_ns(found):
    return sum(e["ns"] for e in found["budget"]["idle"] if e["cause"] == "shared-gpu")


def test_turns_are_named_with_what_a_gpu_each_would_save(report):
    job = taking_turns([GPU, GPU])
    found = report(*job.save())
    gain_ns = job.elapsed_ns() - taking_turns([GPU, OTHER_GPU], 0).elapsed_ns()

    first = found["findings"][0]
    assert (first["cause"], first["severity"]) == ("shared-gpu", "warning")
    assert first["message"] == "2 processes take turns on one GPU"
    assert "the rest goes to switching" in first["details"][0]
    assert first["saving_ns"] == pytest.approx(gain_ns, rel=0.05)
    assert found["predicted_saving_ns"] >= first["saving_ns"]

    assert shared_ns(found) == pytest.approx(gain_ns, rel=0.05)
    assert found["budget"]["unexplained_ns"] < found["budget"]["span_ns"] / 100
    assert "may share it" not in str(found)


@pytest.mark.parametrize("gpus", [[GPU, OTHER_GPU], [0, 0]], ids=["two", "unknown"])
def test_delays_stay_unexplained_without_a_gpu_in_common(report, gpus):
    found = report(*taking_turns(gpus).save())

    assert not findings(found, "shared-gpu")
    assert found["budget"]["unexplained_ns"] > found["budget"]["span_ns"] / 2
    assert "may share it" in str(found)


def test_a_timeline_names_the_turns_of_those_who_share(whywait):
    recordings = taking_turns([GPU, OTHER_GPU, GPU]).save()
    events = json.loads(whywait("report", "--perfetto", "-", *recordings).stdout)["traceEvents"]

    def processes_with(cause):
        return {event["pid"] for event in events if cause in event["name"]}

    assert len(processes_with("shared-gpu")) == 2
    assert len(processes_with("unexplained") - processes_with("shared-gpu")) == 1


def test_only_those_who_share_are_counted(report):
    found = report(*taking_turns([GPU, OTHER_GPU, GPU]).save())

    assert only(found, "shared-gpu")["processes"] == 2
    assert shared_ns(found) == pytest.approx(2 * found["budget"]["unexplained_ns"], rel=0.05)


def test_turns_cost_nothing_in_a_rank_that_waits_for_another_anyway(report):
    found = report(*taking_turns([GPU, GPU], late_ns=20 * MS).save())

    assert found["findings"][0]["cause"] == "straggler"
    assert only(found, "shared-gpu")["saving_ns"] < MS


@either_side("turn_ns", 9 * MS, 11 * MS)
def test_a_rank_that_is_late_mostly_by_its_turns_is_no_straggler(report, turn_ns, above):
    job = on_one_node([GPU, GPU])
    for _ in range(STEPS):
        job.ranks[0].compute(10 * MS)  # unsampled, and so unexplained
        for p, delay_ns in zip(job.ranks, (turn_ns, MS), strict=True):
            p.launch("step", MS, delay=delay_ns, at=20)
            p.download(4, at=21)
        job.all_reduce(MS // 10)

    assert bool(findings(report(*job.save()), "straggler")) != above


def test_work_that_starts_at_once_has_no_finding(report):
    assert not findings(report(*taking_turns([GPU, GPU], 0).save()), "shared-gpu")


@pytest.mark.parametrize(("start_ns", "shares"), [(0, True), (SECOND, False)])
def test_processes_take_turns_only_if_they_run_at_the_same_time(report, start_ns, shares):
    found = report(process(1), process(2, start_ns))

    assert bool(findings(found, "shared-gpu")) == shares
