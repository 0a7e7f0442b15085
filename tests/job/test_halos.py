"""Advice on a rank must hold whatever the other ranks send, and however few they are."""

import pytest
from made_up import MS, UPLOAD, US, MiB, findings, mentions
from made_up_job import Job
from made_up_memory import copy, launch


@pytest.mark.parametrize("is_received", [True, False])
def test_an_upload_of_what_was_just_received_is_no_repeat(report, is_received):
    job = Job(2)
    halos = [p.malloc(MiB).address for p in job.ranks]
    for _ in range(20):
        job.shift()
        for p, halo in zip(job.ranks, halos, strict=True):
            if not is_received:
                launch(p, 20 * US, halo)
            copy(p, UPLOAD, halo, 1 << 20, MiB, ns=2 * MS, hashes=(1, 1), at=7)
            launch(p, 20 * US, halo)
            p.sync()

    assert bool(findings(report(*job.save()), "repeated-copy")) != is_received


@pytest.mark.parametrize("size", [1, 2])
def test_a_job_of_one_rank_waits_for_no_other(report, size):
    job = Job(size)
    for _ in range(20):
        for rank in range(size):
            job.work(rank, MS)
        job.all_reduce()

    assert mentions(report(job.save()[0])["doubts"], "ranks wait") == (size > 1)
