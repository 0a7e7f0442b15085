"""Made-up jobs: one Program for each rank, each with a clock of its own, meeting at collectives."""

import os
import random
import subprocess
from collections import Counter

from made_up import CALL_NS, FOREVER, MS, SECOND, US, Device, Program

COMMUNICATOR, COLLECTIVE, COLLECTIVE_END = 43, 44, 45
ALL_REDUCE, BARRIER, SEND, RECEIVE, WAIT = 1, 5, 10, 11, 12
ON_GPU, POSTED = 1, 2
STEPS = 30
NAMES = {ALL_REDUCE: "Allreduce", BARRIER: "Barrier", SEND: "Send", RECEIVE: "Recv", WAIT: "Wait"}


class Job:
    """With `on_gpu` its collectives are NCCL's, and otherwise MPI's."""

    def __init__(self, size, seed=0, *, on_gpu=False, source="main.cu", gpus=None):
        self.random = random.Random(seed)
        self.on_gpu = on_gpu
        devices = [[Device(identity=gpu)] for gpu in gpus or [0] * size]
        self.ranks = [Program(source, rank=rank, devices=devices[rank]) for rank in range(size)]
        self.everyone = tuple(range(size))
        self.skews = [self.random.randrange(5 * SECOND) for _ in self.ranks]
        self.counts = Counter()
        for p, skew in zip(self.ranks, self.skews, strict=True):
            p.now = skew

    def about(self, ns):
        """Within 1%."""
        return int(ns * self.random.uniform(0.99, 1.01))

    def elapsed_ns(self):
        return max(p.now - skew for p, skew in zip(self.ranks, self.skews, strict=True))

    def enter(self, rank, kind, group=None, *, peer=-1, line=30, stack=None, flags=0, request=0):
        """Records that a rank calls a collective."""
        p, group = self.ranks[rank], group or self.everyone
        number = 1 + hash(group) % (1 << 60)
        if not self.counts[rank, group]:
            p._add(COMMUNICATOR, "Qii", number, len(group), group.index(rank))
        self.counts[rank, group] += 1

        series = rank, group, (kind, peer) if kind in (SEND, RECEIVE, WAIT) else None
        self.counts[series] += 1
        name = "ncclAllReduce" if self.on_gpu else f"MPI_{NAMES[kind]}"
        ids = p.recording.name(name), p.recording.stack(stack or [p.line(line)])
        fields = p.now, number, 4096, request, self.counts[series], peer, *ids, kind, 0
        p._add(COLLECTIVE, "q3QIi4I", *fields, flags=flags | (ON_GPU if self.on_gpu else 0))

    def leave(self, rank, job_ns, request=0):
        p = self.ranks[rank]
        p.now = max(p.now + US, job_ns + self.skews[rank])
        p._add(COLLECTIVE_END, "qQ", p.now, request)

    def now(self, rank):
        return self.ranks[rank].now - self.skews[rank]

    def all_reduce(self, ns=MS, group=None, line=30):
        group = group or self.everyone
        for rank in group:
            self.enter(rank, ALL_REDUCE, group, line=line)

        if not self.on_gpu:
            end = max(map(self.now, group)) + ns
            for rank in group:
                self.leave(rank, end)
            return

        members = [(self.ranks[rank], self.skews[rank]) for rank in group]
        starts = [max(p.now + CALL_NS, p.legacy.ready_at()) - skew for p, skew in members]
        for (p, _), start in zip(members, starts, strict=True):
            p.launch("ncclDevKernel_AllReduce", max(starts) + ns - start, at=line)

    def hang_in_all_reduce(self, rank):
        self.enter(rank, ALL_REDUCE)
        if self.on_gpu:
            self.ranks[rank].launch("ncclDevKernel_AllReduce", FOREVER, at=30)

    def message(self, source, target, ns=100 * US):
        """The sender waits for the receiver."""
        self.enter(source, SEND, peer=target, line=31)
        self.enter(target, RECEIVE, peer=source, line=32)
        end = max(self.now(source), self.now(target)) + ns
        self.leave(source, end)
        self.leave(target, end)

    def shift(self, ns=100 * US):
        """Each rank posts a message to the next, and one from the one before, and waits for both.
        A send is buffered."""
        size = len(self.ranks)
        for rank in self.everyone:
            for kind, peer in (RECEIVE, rank - 1), (SEND, rank + 1):
                self.enter(rank, kind, peer=peer % size, flags=POSTED)
                self.leave(rank, 0, request=kind)

        sent = [self.now(rank) for rank in self.everyone]
        for rank in self.everyone:
            for request in (RECEIVE, SEND):
                self.enter(rank, WAIT, request=request)
            self.leave(rank, sent[rank - 1] + ns)

    def work(self, rank, ns):
        """A kernel, and the wait for it that MPI needs."""
        self.ranks[rank].launch("step", self.about(ns), at=20)
        if not self.on_gpu:
            self.ranks[rank].download(4, at=21)

    def end_step(self):
        for p in self.ranks if self.on_gpu else []:
            p.download(4, at=40)

    def save(self):
        return [p.save() for p in self.ranks]

    def stopped(self, after_ns):
        for p in self.ranks:
            p.compute(after_ns)
            p.kill()
        return self.save()


def training(on_gpu, sleeps=None, works=None, size=4, groups=None, transfer=MS):
    """`sleeps` and `works` give, by rank, what differs from no sleep and 20 ms of kernels."""
    job = Job(size, seed=size, on_gpu=on_gpu)
    for _ in range(STEPS):
        for rank, p in enumerate(job.ranks):
            if rank in (sleeps or {}):
                p.sleep(sleeps[rank], at=10)
            job.work(rank, (works or {}).get(rank, 20 * MS))
        for group in groups or [None]:
            job.all_reduce(transfer, group)
        job.end_step()
    return job


def as_if_run(whywait, recording, folder, options=()):
    """Has a rank's own whywait take a recording for that of its program. No rank ends last."""
    program = "sh", "-c", 'LD_PRELOAD= cp "$0" "$WHYWAIT_TRACE.1.wwt"', recording
    env = {**os.environ, "PMI_RANK": "1", "PMI_SIZE": "2"}
    command = [whywait, "run", "-o", folder, *options, *program]
    subprocess.run(command, cwd=folder.parent, env=env, check=True)
