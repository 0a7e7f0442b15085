"""The page of a long run: its sums are those of the whole, and its timelines are clips."""

import json

import pytest
from blocks import Page
from made_up import MS, Program
from probes import bars, window
from runs import training

SLICED = {"WHYWAIT_SLICE": 200}


def page_of(whywait, program, env=SLICED):
    return Page(whywait("report", "--html", "-", program.save(), env=env).stdout)


def test_slices_add_up_to_the_steps_and_the_flame_graph_of_the_whole(show):
    recording = training(steps=200, launches=10, collects_in=[120]).save()
    whole, cut = (show(recording, fragment="#view=idle", env=env) for env in ({}, SLICED))
    steps = (
        "page.analysis.members[0].periods.map(it => [it.first, Math.round(meanStepOf(it) / 1e6)])"
    )
    lines = "idleByLine(page.flame.root).slice(0, 2).map(it => [it.frame.place, it.cause, it.ns])"

    assert cut.run(steps) == whole.run(steps)
    assert cut.run(lines) == whole.run(lines)
    assert [line[:2] for line in cut.run(lines)] == [
        ["train.py:41", "input-bound"],
        ["train.py:50", "gc-pause"],
    ]


def test_a_long_run_has_a_typical_step_the_slow_one_and_the_findings(show):
    tab = show(training(steps=200, launches=10, collects_in=[120]).save(), env=SLICED)
    (outlier,) = tab.report["steps"]["outliers"]

    tab.go("view=timeline")
    assert tab.text("#title") == "A typical step takes 40 ms. The GPU is idle: input-bound 30 ms"
    assert not tab.run("view.chart.whole")

    tab.go(f"step={outlier['step']}")
    (pause,) = bars(tab, "gc-pause", kind="idle")
    assert tab.text("#title").startswith(f"Step {outlier['step']} takes 240 ms.")
    assert pause["start"] + tab.run("view.chart.offset") == pytest.approx(121 * 40 * MS, rel=0.01)
    assert tab.run("byId('remark').hidden")

    for finding in tab.report["findings"]:
        tab.go(f"finding={finding['id']}")
        start, end = window(tab)
        assert start <= tab.run("view.chart.recorded.bars.start[view.focus]") < end
        assert tab.run("view.chosen.saving") == finding["saving_ns"]


def test_a_step_that_no_clip_has_leads_to_the_nearest(show):
    tab = show(training(steps=200, launches=10).save(), env=SLICED)
    steps = "page.analysis.members[0].charts.map(it => [it.firstStep, it.firstStep + it.steps])"
    kept = {step for first, end in tab.run(steps) for step in range(first, end)}
    missing = min(set(range(1, 200)) - kept)

    tab.go(f"step={missing}")
    assert abs(tab.run("view.choice.step") - missing) == min(abs(it - missing) for it in kept)
    assert tab.text("#remark").endswith(f"This is the nearest to step {missing}.")


def test_a_clips_prediction_starts_with_it_and_gains_only_its_own_share(show):
    p = Program()
    for _ in range(1000):
        p.launch("step", 20 * MS)
        p.free()
        p.compute(15 * MS)
    tab = show(p.save(), fragment="#finding=1", env=SLICED)
    recorded, predicted = (
        bars(tab, "step", run) for run in ("view.chart.recorded", "view.predicted")
    )

    assert predicted[0]["start"] == recorded[0]["start"]
    assert tab.run("view.predicted.gain") == pytest.approx(15 * MS * len(recorded), abs=31 * MS)


def test_the_page_does_not_grow_with_the_run(whywait):
    short, long = (page_of(whywait, training(steps, launches=10)) for steps in (100, 1000))

    assert len(long.clips) <= len(short.clips) + 1
    assert long.outline["bars"] <= 1.1 * short.outline["bars"]
    assert len(json.loads(long.blocks["periods"])[0]) <= 2 * 512


def test_a_typical_step_has_four_neighbours_on_either_side(whywait):
    p = Program()
    for step in range(600):
        p.launch("step", 10 * MS + abs(step - 320) * 200_000 * (-1) ** step // 30)
        p.sync()
    clip = page_of(whywait, p).clips[0]

    assert (clip["typicalStep"] - clip["firstStep"], clip["steps"]) == (4, 9)


def test_the_ten_slowest_steps_keep_their_clips(whywait, report):
    p = training(steps=600, launches=10, collects_in=range(25, 600, 50))
    slow = report(p.save(), env=SLICED)["steps"]
    clips = page_of(whywait, p).clips
    kept = {clip["firstStep"] + i for clip in clips for i in range(clip["steps"])}

    assert slow["outlier_count"] == 12
    assert {outlier["step"] for outlier in slow["outliers"]} <= kept
