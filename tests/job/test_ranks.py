"""Jobs with a known answer. A saving is held against the same job made up without its fault."""

import pytest
from made_up import FOREVER, MS, POLL, SECOND, Program, findings, mentions, only
from made_up_job import ALL_REDUCE, BARRIER, POSTED, RECEIVE, SEND, STEPS, WAIT, Job, training

libraries = pytest.mark.parametrize("on_gpu", [False, True], ids=["mpi", "nccl"])


def assert_saves(saving_ns, faulty, mended):
    gain_ns = faulty.elapsed_ns() - mended.elapsed_ns()
    assert abs(saving_ns - gain_ns) <= 0.03 * faulty.elapsed_ns()


@libraries
def test_the_late_rank_is_named_with_its_line(report, on_gpu):
    job = training(on_gpu, {2: 30 * MS})
    found = report(*job.save())

    straggler = only(found, "straggler")
    assert (straggler["id"], straggler["rank"], straggler["site"]["line"]) == (1, 2, 10)
    assert_saves(straggler["saving_ns"], job, training(on_gpu))
    assert_saves(found["predicted_saving_ns"], job, training(on_gpu))
    assert only(found, "host-code")["part_of"] == 1

    for row, skew in zip(found["job"]["ranks"], job.skews, strict=True):
        assert abs(row["offset_ns"] - (job.skews[0] - skew)) < MS // 10
        assert (row["wait_ns"] < MS) == (row["rank"] == 2)
    assert found["budget"]["communication_ns"] > 0.4 * found["budget"]["span_ns"]


@libraries
def test_ranks_that_keep_pace_get_no_straggler(report, on_gpu):
    assert not findings(report(*training(on_gpu).save()), "straggler")


def test_ranks_that_do_different_things_in_the_same_time_keep_pace(report):
    job = training(False, {0: 10 * MS}, {0: 10 * MS}, size=2)

    assert not findings(report(*job.save()), "straggler")


@libraries
def test_a_slow_gpu(report, on_gpu):
    job = training(on_gpu, works={1: 30 * MS})

    straggler = only(report(*job.save()), "straggler")
    assert straggler["rank"] == 1
    assert "as many kernels" in straggler["message"]
    assert_saves(straggler["saving_ns"], job, training(on_gpu))


def test_a_saving_stops_at_the_next_slowest_rank(report):
    job = training(True, {2: 30 * MS}, {0: 30 * MS})

    first = report(*job.save())["findings"][0]
    assert first["rank"] == 2
    assert_saves(first["saving_alone_ns"], job, training(True, works={0: 30 * MS}))


@libraries
def test_lateness_spreads_through_groups_that_overlap(report, on_gpu):
    groups = [(0, 1), (2, 3), (4, 5), (0, 2, 4), (1, 3, 5)]
    job = training(on_gpu, {5: 15 * MS}, size=6, groups=groups)

    straggler = only(report(*job.save()), "straggler")
    assert straggler["rank"] == 5
    assert_saves(straggler["saving_ns"], job, training(on_gpu, size=6, groups=groups))


def pipeline(slow_ns):
    job = Job(4, seed=3)
    for _ in range(2 * STEPS):
        for stage in range(4):
            job.work(stage, slow_ns if stage == 2 else 10 * MS)
            if stage < 3:
                job.message(stage, stage + 1)
    return job


def test_the_slow_stage_of_a_pipeline(report):
    job = pipeline(25 * MS)

    straggler = only(report(*job.save()), "straggler")
    assert straggler["rank"] == 2
    assert_saves(straggler["saving_ns"], job, pipeline(10 * MS))


def halo_exchange(sleep_ns):
    job = Job(2, seed=4)
    for _ in range(STEPS):
        job.ranks[1].sleep(sleep_ns, at=10)
        for rank in job.everyone:
            job.work(rank, 10 * MS)
            for kind in (RECEIVE, SEND):
                job.enter(rank, kind, peer=1 - rank, flags=POSTED)
                job.leave(rank, 0, request=kind)
        end = max(map(job.now, job.everyone)) + MS
        for rank in job.everyone:
            for request in (RECEIVE, SEND):
                job.enter(rank, WAIT, request=request)
            job.leave(rank, end)
    return job


def test_posted_messages_are_waited_for_later(report):
    job = halo_exchange(20 * MS)

    straggler = only(report(*job.save()), "straggler")
    assert straggler["rank"] == 1
    assert_saves(straggler["saving_ns"], job, halo_exchange(0))


def test_lateness_that_moves_blames_no_rank(report):
    job = Job(4, seed=4)
    for step in range(STEPS + 2):
        job.ranks[step % 4].sleep(30 * MS, at=10)
        for rank in job.everyone:
            job.work(rank, 20 * MS)
        job.all_reduce()

    straggler = only(report(*job.save()), "straggler")
    assert (straggler["rank"], straggler["site"]["line"]) == (None, 10)
    assert straggler["saving_ns"] == pytest.approx((STEPS + 2) * 30 * MS, rel=0.05)


def test_a_rank_that_waits_anyway_is_promised_nothing(report):
    job = Job(2)
    for _ in range(STEPS):
        job.ranks[0].launch("first", 5 * MS, at=18)
        job.ranks[0].free(at=19)
        job.ranks[0].compute(4 * MS)
        job.work(0, 5 * MS)
        job.work(1, 40 * MS)
        job.all_reduce()
    paths = job.save()

    assert only(report(paths[0]), "free")["saving_ns"] > 100 * MS
    free = only(report(*paths), "free")
    assert free["saving_ns"] < MS
    assert free["severity"] == "note"


@libraries
def test_communication_is_the_transfer_without_the_waiting(report, on_gpu):
    found = report(*training(on_gpu, {2: 30 * MS}, transfer=8 * MS).save())

    communication = only(found, "communication")
    assert communication["site"]["line"] == 30
    assert communication["blocked_ns"] == pytest.approx(found["steps"]["count"] * 8 * MS, rel=0.05)


def test_missing_ranks_and_second_runs_are_notices(report):
    late, healthy = training(True, {2: 30 * MS}).save(), training(True).save()
    assert mentions(report(*late[1:3])["notices"], "only 2 of the job's 4 ranks")

    earlier = [path.rename(path.with_name(f"1-{path.name}")) for path in healthy]
    later = [path.rename(path.with_name(f"2-{path.name}")) for path in late]
    both = report(*later, *earlier)
    assert mentions(both["notices"], "several runs")
    assert only(both, "straggler")["rank"] == 2


def named(paths, second, pid=None):
    """As a whywait for each rank names them, or one for all."""
    stamp = f"20260101-1200{second:02}"
    return [p.rename(p.with_name(f"{stamp}-{pid or p.stem}.{p.name}")) for p in paths]


@pytest.mark.parametrize(("pid", "gap_s"), [(None, 1), (None, 30), (77, 30)])
def test_of_two_runs_only_the_later_is_reported(report, pid, gap_s):
    earlier = named(training(True, {2: 30 * MS}, size=6).save(), 0, pid)
    later = named(training(True, {1: 30 * MS}).save(), gap_s, pid)
    del later[2]

    both, alone = report(*later, *earlier), report(*later)
    assert both["notices"].pop().startswith("this report leaves out 6 files of an earlier run")
    assert both == alone


def test_a_restart_within_one_run_loses_no_file(report):
    first, second = (named(training(True, size=2).save(), 0, pid=77) for _ in range(2))

    assert report(*first, *second)["processes"] == 4


@libraries
def test_a_hang_names_who_has_not_come_and_where_it_is(report, on_gpu):
    job = training(on_gpu)
    for rank in (0, 1, 3):
        job.hang_in_all_reduce(rank)
    job.ranks[2].sleep(10 * MS, at=77)

    hang = only(report(*job.stopped(3 * SECOND)), "straggler")
    assert (hang["severity"], hang["rank"], hang["site"]["line"]) == ("error", 2, 30)
    assert hang["evidence"].startswith("ranks 0-1, 3 entered")
    assert hang["details"] == ["rank 2: last seen at main.cu:77"]


def test_a_watchdogs_calls_do_not_say_where_a_rank_is(report):
    job = training(True, size=2)
    job.hang_in_all_reduce(0)
    job.ranks[1].sleep(10 * MS, at=77)
    job.ranks[1].thread("watchdog").call("cuEventQuery", at=[])

    hang = only(report(*job.stopped(3 * SECOND)), "straggler")
    assert hang["details"] == ["rank 1: last seen at main.cu:77"]


@pytest.mark.parametrize("culprit_hangs", [False, True])
def test_a_call_that_hangs_behind_a_collective_is_a_part_of_it(whywait, report, culprit_hangs):
    job = training(True, size=2)
    job.hang_in_all_reduce(0)
    job.ranks[0].sync(at=50)
    if culprit_hangs:
        job.ranks[1].launch("spin", FOREVER)
        job.ranks[1].sync(at=50)
    paths = job.stopped(3 * SECOND)

    found = report(*paths)
    lead = None if culprit_hangs else only(found, "straggler")["id"]
    assert only(found, "hang")["part_of"] == lead
    assert "keep pace" not in whywait("report", *paths).stdout


def test_a_hang_in_different_collectives(report):
    job = training(False, size=2)
    job.enter(0, ALL_REDUCE)
    job.enter(1, BARRIER, line=50)

    hang = only(report(*job.stopped(3 * SECOND)), "straggler")
    assert "different collectives" in hang["message"]
    assert hang["details"] == ["rank 1: waiting in MPI_Barrier at main.cu:50"]


def test_the_picture_of_many_ranks_keeps_the_late_one(whywait):
    job = Job(130)
    for _ in range(8):
        job.ranks[100].sleep(10 * MS, at=10)
        for rank in job.everyone:
            job.work(rank, 5 * MS)
        job.all_reduce()

    assert f"0 {'█' * 33}▁{'█' * 10} 129" in whywait("report", *job.save()).stdout


def test_a_launcher_with_an_inherited_rank_is_not_counted(report):
    def idle(rank):
        p = Program(rank=rank)
        p.call("cuInit")
        return p.save()

    ranks = training(False, size=2).save()

    assert report(*ranks, idle(0))["processes"] == 2
    assert report(*ranks, idle(2))["processes"] == 3


def polling(is_joined, wait_ns, others_ns):
    """Rank 0 waits for some process in each step, and then has 2 ms of work."""
    job = Job(2)
    for _ in range(STEPS):
        job.ranks[0].sleep(wait_ns, POLL, at=10)
        job.work(0, 2 * MS)
        job.work(1, others_ns)
        if is_joined:
            job.all_reduce()
    return job


@pytest.mark.parametrize("others_ms", [2, 8, 15])
def test_the_jobs_replay_rates_a_wait_for_another_process(report, others_ms):
    job = polling(True, 10 * MS, others_ms * MS)

    saving_ns = sum(
        f["saving_ns"] or 0
        for f in report(*job.save())["findings"]
        if (f["site"] or {}).get("line") == 10
    )
    assert_saves(saving_ns, job, polling(True, 0, others_ms * MS))


@pytest.mark.parametrize(("others_ms", "outside_ms"), [(2, 8), (8, 2), (11, 0)])
def test_without_collectives_a_wait_beyond_the_others_work_is_its_own(
    report, others_ms, outside_ms
):
    wait = only(report(*polling(False, 10 * MS, others_ms * MS).save()), "host-code")

    assert wait["saving_ns"] == pytest.approx(STEPS * outside_ms * MS, abs=12 * MS)  # one step
    assert wait["saving_in_span_ns"] == wait["saving_ns"]


def checkpoint_writer():
    p = Program("writer.cu")
    for _ in range(STEPS):
        p.sleep(9 * MS, at=20)
        p.download(64)
    return p.save()


def test_a_process_without_kernels_does_not_leave_the_gpu_idle(report):
    trainer = Program()
    for _ in range(STEPS):
        trainer.launch("step", 10 * MS)
    trainer.sync()
    path = trainer.save()

    alone, together = report(path), report(path, checkpoint_writer())

    assert together["budget"] == alone["budget"]
    assert not only(together, "host-code")["saving_ns"]


def test_a_program_that_only_copies_keeps_its_idle_time(report):
    assert only(report(checkpoint_writer()), "host-code")["saving_ns"] > STEPS * 8 * MS
