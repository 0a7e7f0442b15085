"""The strip under the terminal's first finding."""

import pytest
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
