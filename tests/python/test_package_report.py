"""whywait.report() gives what the command gives, as objects."""

import gc
import gzip
import html
import os
from pathlib import Path

import pytest
import whywait as package
from paths import DATA, ROOT, WHYWAIT

SOLVER = ROOT / "examples/solver.wwt"


@pytest.fixture(autouse=True)
def command_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{WHYWAIT.parent}:{os.environ['PATH']}")


def test_it_agrees_with_the_command(whywait, report):
    found = package.report(SOLVER)
    assert found.json == report(SOLVER)
    assert str(found) == whywait("report", SOLVER).stdout
    assert found.complete

    free = next(finding for finding in found.findings if finding.cause == "free")
    assert (Path(free.site.file).name, free.source.strip()) == ("solver.cu", "cudaFree(scratch);")
    assert (free.severity, free.count) == ("warning", 12)
    assert free.saving_ns == free.json["saving_ns"] > 0


def test_steps_and_budget_are_objects():
    found = package.report(DATA / "training.wwt")
    steps, budget = found.json["steps"], found.json["budget"]

    assert (found.steps.count, found.steps.median_ns) == (steps["count"], steps["median_ns"])
    assert found.steps.site.line == steps["site"]["line"]
    assert [(idle.cause, idle.ns) for idle in found.budget.idle] == [
        (idle["cause"], idle["ns"]) for idle in budget["idle"]
    ]

    b = found.budget
    assert b.span_ns == b.compute_ns + b.transfer_ns + b.communication_ns + b.idle_ns > 0
    assert b.idle_ns == b.unexplained_ns + sum(idle.ns for idle in b.idle)


def test_keywords_are_options(tmp_path):
    (tmp_path / "known").write_text("version 1\n\ncause free\nreason it is known\n")
    found = package.report(SOLVER, suppressions=tmp_path / "known", range="--none")
    assert "free" not in [finding.cause for finding in found.findings]
    assert any("no range is named '--none'" in notice for notice in found.notices)


def test_a_notebook_gets_the_page_even_from_another_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(SOLVER.parent)
    found = package.report(SOLVER.name)
    monkeypatch.chdir(tmp_path)

    frame = found._repr_html_()
    assert frame.startswith("<iframe ") and frame.count("<") == 2
    assert html.unescape(frame).count("<script") == found.html().count("<script") > 0


class Profile:
    """Like torch.profiler.profile, it can be exported once."""

    is_saved = False

    def export_chrome_trace(self, path):
        if self.is_saved:
            raise RuntimeError("Trace is already saved.")
        self.is_saved = True
        Path(path).write_bytes(gzip.decompress((DATA / "training.json.gz").read_bytes()))


def test_a_profile_is_exported_for_as_long_as_its_report_lives(report):
    profile = Profile()
    found = package.report(profile)
    stored = report(DATA / "training.json.gz")["findings"]
    assert [(f.cause, f.count) for f in found.findings] == [
        (f["cause"], f["count"]) for f in stored
    ]
    assert stored

    with pytest.raises(package.Error, match="give whywait the file"):
        package.report(profile)

    (export,) = found.traces
    assert export.exists()
    del found
    gc.collect()
    assert not export.parent.exists()


def test_mistakes_are_named(monkeypatch, tmp_path):
    with pytest.raises(package.Error, match=r"^cannot read .*missing: No such file"):
        package.report(tmp_path / "missing")
    with pytest.raises(TypeError, match="a path or a torch"):
        package.report(3)

    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(package.Error, match="nor on PATH"):
        package.report(SOLVER)


def test_marks_leave_a_bare_program_as_it_is():
    def step():
        yield 1

    assert package.no_wait()(len) is len
    with pytest.raises(KeyError), package.range("step"), package.may_wait():
        raise KeyError
    with pytest.raises(TypeError, match="use `with` inside"):
        package.no_wait()(step)
    with pytest.raises(TypeError, match="takes a name"):
        package.range(step)
