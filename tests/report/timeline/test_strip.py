"""The strip under the terminal's first finding."""

import pytest
from made_up import FOREVER, SECOND, Program, either_side
from runs import Run, many_waits, taking_turns


@pytest.fixture
def strip(whywait, tmp_path):
    def of(run, columns=100):
        trace = run.write(tmp_path / "run.json")
        lines = whywait("report", "--all", trace, env={"COLUMNS": columns}).stdout.splitlines()
        rows = [line for line in lines if line.startswith(("     host ", "     GPU  "))]
        assert all(len(row) <= columns for row in rows)
        return [row[10:] for row in rows]

    return of


def test_the_gpu_works_while_the_host_waits_and_then_the_other_way(strip):
    host, gpu = strip(taking_turns())
    assert " waits 20 ms " in host and " idle 15 ms " in gpu
    assert [cell == "█" for cell in host] == [cell != "█" for cell in gpu]
    assert gpu.index("█") < host.index("█")
    wait, gap = host.index("█"), host.count("█")
    assert wait / gap == pytest.approx(20 / 15, rel=0.1)


def test_only_the_first_finding_has_one(strip):
    assert len(strip(many_waits(steps=30, sites=3, launches=40))) == 2


def test_a_busy_gpu_shows_no_gap(strip):
    run = Run()
    for _ in range(5):
        run.launch("long", 50_000, stream=8)
    run.wait()
    host, gpu = strip(run)
    assert "waits 250 ms" in host and set(gpu) == {"█"}


@pytest.mark.parametrize(("columns", "cells"), [(70, 60), (69, 30), (40, 30), (39, None)])
def test_it_fits_the_terminal(strip, columns, cells):
    rows = strip(taking_turns(), columns)
    assert len(rows) == (2 if cells else 0)
    assert all(len(row) >= cells for row in rows)


def wait_then_gap(wait_us, gap_us):
    """A wait with as much GPU work before it, and after its gap, as any strip could show."""
    run = Run()
    run.launch("before", 10 * wait_us)
    run.compute(9 * wait_us)
    run.wait("cudaFree", line=15)
    run.compute(gap_us)
    run.launch("after", 10 * wait_us)
    run.compute(10 * wait_us)
    run.wait(line=20)
    return run


def test_it_shows_a_tenth_more_on_either_side(strip):
    host, gpu = strip(wait_then_gap(20_000, 20_000))
    assert len(host) - len(host.lstrip("█")) == 5  # of 60 cells, 50 are the wait and its gap
    assert len(gpu) - len(gpu.rstrip("█")) == 5


@either_side("gap_us", 39_000, 47_000)
def test_it_shows_a_gap_of_twice_the_wait(strip, gap_us, above):
    _, gpu = strip(wait_then_gap(20_000, gap_us))
    assert gpu.endswith("····" if above else "█████")


@either_side("hangs", 3, 4)
def test_the_first_4_findings_can_have_one(whywait, tmp_path, hangs, above):
    """The hangs rank before the free, which is first once they are suppressed."""
    p = Program()
    p.launch("step", SECOND)
    p.free(at=99)
    p.compute(SECOND)
    p.launch("endless", FOREVER)
    for line in range(1, hangs + 1):
        p.thread().sync(at=line)
    p.compute(20 * SECOND)
    p.kill()

    (tmp_path / "known").write_text("version 1\ncause hang\nreason known\n")
    text = whywait("report", "--suppressions", "known", p.save()).stdout
    assert f"{hangs} suppressed" in text
    assert ("     host " in text) != above
