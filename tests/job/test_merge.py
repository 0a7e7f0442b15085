"""How the findings of a job's processes become one."""

from made_up import MS, Program, findings, mentions, only


def rank_with_frees(rank, frees):
    p = Program(rank=rank)
    for _ in range(frees):
        p.launch("step", 10 * MS)
        p.free(at=20)
        p.compute(8 * MS)
    p.launch("sum", 1 * MS)
    p.sync()
    return p.save()


def test_the_words_have_the_jobs_count_and_the_worst_ranks_time(report):
    free = only(report(rank_with_frees(0, 3), rank_with_frees(1, 5)), "free")

    assert (free["count"], free["worst_rank"], free["blocked_ns"]) == (8, 1, 50 * MS)
    assert free["evidence"].startswith("8 calls in 2 processes, 50 ms waiting")


def test_different_causes_on_neighbouring_lines_stay_apart(report):
    first, second = Program(rank=0), Program(rank=1)
    first.launch("step", 10 * MS)
    first.free(at=21)
    second.launch("step", 10 * MS)
    second.download(4, at=20)

    job = report(first.save(), second.save())

    assert [len(findings(job, cause)) for cause in ("free", "readback")] == [1, 1]


def test_a_doubt_in_any_rank_stays_with_the_advice(report):
    def rank(number, kernel_ms, modules):
        p = Program(rank=number, modules=modules)
        for _ in range(3):
            p.launch("step", kernel_ms * MS)
            p.sync(at=20)
            p.compute(8 * MS)
        p.sync()
        return p.save()

    job = report(rank(0, 10, []), rank(1, 5, ["/usr/lib/libmpi.so.40"]))

    needless = only(job, "needless-sync")
    assert needless["worst_rank"] == 0
    assert needless["inferred"]
    assert mentions(needless["details"], "handed to MPI")


def test_the_operations_that_an_exit_loses_are_summed(report):
    def rank(number):
        p = Program(rank=number)
        p.launch("step", 10 * MS, at=20)
        return p.save()

    assert only(report(rank(0), rank(1)), "exit-pending")["evidence"].startswith("2 operations")
