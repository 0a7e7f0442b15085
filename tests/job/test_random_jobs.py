"""Seeded jobs, each with one fault or none, against the same job without it."""

import os
import random

import pytest
from idle_loops import DYNAMO, LOADER
from made_up import IO, MS, US, findings
from made_up_job import Job

SEEDS = range(int(os.environ.get("WHYWAIT_JOB_SEEDS", "40")))

# By the words of the finding: what the late rank does before its work, for so long.
FAULTS = {
    "held up in host code": lambda p, ns: p.sleep(ns, at=10),
    "waits for its input": lambda p, ns: p.sleep(ns, IO, at=10, via=LOADER),
    "collects garbage": lambda p, ns: p.compute(ns, at=10, in_gc=True),
    "compiles": lambda p, ns: p.compute(ns, at=10, via=DYNAMO),
    "loses time in CUDA calls": lambda p, ns: p.call("cuMemGetInfo_v2", at=10, takes=ns),
    "takes longer for as many kernels": None,
}


class Plan:
    def __init__(self, seed):
        draw = random.Random(seed)
        self.seed = seed
        self.shape = ["flat", "grid", "pipeline", "ring", "shift"][seed % 5]
        self.fault = draw.choice([*FAULTS, None, None])
        self.size = draw.choice([4, 6, 8])
        self.on_gpu = self.shape in ("flat", "grid") and draw.random() < 0.5
        self.late = draw.randrange(self.size)
        self.work_ns = draw.randrange(5 * MS, 30 * MS)
        self.late_ns = int(self.work_ns * draw.uniform(0.4, 2))
        self.transfer_ns = draw.randrange(50 * US, MS)

    def step(self, job, rank, is_faulty):
        work_ns = self.work_ns
        if is_faulty and rank == self.late and FAULTS[self.fault]:
            FAULTS[self.fault](job.ranks[rank], self.late_ns)
        elif is_faulty and rank == self.late:
            work_ns += self.late_ns
        job.work(rank, work_ns)

    def meet(self, job):
        ranks = job.everyone
        if self.shape == "ring":
            for rank in ranks[::2] + ranks[1::2]:
                job.message(rank, (rank + 1) % self.size, self.transfer_ns)
        elif self.shape == "grid":
            for group in [*zip(ranks[::2], ranks[1::2], strict=True), ranks[::2], ranks[1::2]]:
                job.all_reduce(self.transfer_ns, group)
        elif self.shape == "shift":
            job.shift(self.transfer_ns // 10)  # a one-way message's time passes for waiting
        elif self.shape == "flat":
            job.all_reduce(self.transfer_ns)

    def run(self, is_faulty):
        job = Job(self.size, self.seed, on_gpu=self.on_gpu, source="train.py")
        for p in job.ranks:
            p.malloc(4096, at=5)

        for _ in range(60 if self.shape == "pipeline" else 40):
            for rank in job.everyone:
                self.step(job, rank, is_faulty)
                if self.shape == "pipeline" and rank + 1 < self.size:
                    job.message(rank, rank + 1, self.transfer_ns)
            self.meet(job)
            job.end_step()
        return job


@pytest.mark.parametrize("seed", SEEDS)
def test_a_seeded_job(report, seed):
    plan = Plan(seed)
    job = plan.run(plan.fault is not None)

    stragglers = findings(report(*job.save()), "straggler")
    assert [f["rank"] for f in stragglers] == ([plan.late] if plan.fault else []), vars(plan)
    for found in stragglers:
        gain_ns = job.elapsed_ns() - plan.run(False).elapsed_ns()
        assert plan.fault in found["message"], vars(plan)
        assert found["site"]["line"] == (10 if FAULTS[plan.fault] else 20)
        assert abs(found["saving_ns"] - gain_ns) <= 0.03 * job.elapsed_ns(), vars(plan)
