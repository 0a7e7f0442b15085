"""What the page says about the GPU's idle time: a step's timeline, and the flame graph."""

import html

import pytest
from browser import Tab
from made_up import MS, US, Frame, Program
from paths import DATA
from probes import bars, colour_at, point_of, window
from runs import Run, taking_turns, training

ROWS = "view.panes[0].rows.map(row => row.lane.kind)"


def frames(tab):
    """The bars of the stack, as (depth, name, place, milliseconds)."""
    found = tab.run(
        "barsWhere(view.chart, bar => laneOf(view.chart, bar).kind === 'frames').map(bar => {"
        " const {name, site} = labelOf(view.chart, bar), {start, end} = view.chart.recorded.bars;"
        " return [laneOf(view.chart, bar).depth, name, site, (end[bar] - start[bar]) / 1e6]; })"
    )
    return [(depth, name, site, round(ms)) for depth, name, site, ms in found]


def test_one_click_leads_to_a_typical_step_with_its_gap_above_the_hosts_stack(show):
    tab = show(training(collects_in=[8]).save())
    tab.click("#typical")
    tab.settle()

    start, end = window(tab)
    assert tab.text("#title") == "A typical step takes 40 ms. The GPU is idle: input-bound 30 ms"
    assert end - start == pytest.approx(1.06 * 40 * MS, rel=0.01)
    assert tab.run(ROWS) == ["idle", "stream", "thread", "frames", "frames"]

    gap, loader = (
        next(bar for bar in found if start < bar["start"] < bar["end"] < end)
        for found in (bars(tab, "input-bound", kind="idle"), bars(tab, "__next__"))
    )
    assert (gap["start"], gap["end"]) == pytest.approx(
        (loader["start"], loader["end"]), abs=20 * US
    )
    assert colour_at(tab, *point_of(tab, gap["bar"])) == tab.run("cssColour('cause-input-bound')")

    step = tab.run("view.choice.step")
    tab.press("n")
    assert tab.run("location.hash").endswith(f"step={step + 1}")
    assert window(tab)[0] == pytest.approx(start + 40 * MS, rel=0.01)

    tab.press("p")
    tab.click_at(*point_of(tab, gap["bar"]))
    tab.settle()
    assert tab.run("view.choice.finding.cause") == "input-bound"


@pytest.mark.parametrize("name", ["training.wwt", "training.json.gz", "workloads/spectra.wwt"])
def test_the_gaps_and_the_flame_graph_agree_with_the_budget(show, name):
    tab = show(DATA / name, fragment="#view=idle")
    budget = tab.report["budget"]
    by_cause = {"unexplained": budget["unexplained_ns"]}
    for entry in budget["idle"]:
        by_cause[entry["cause"]] = by_cause.get(entry["cause"], 0) + entry["ns"]

    flame = dict(tab.run("[...page.flame.root.causes]"))
    assert flame == {cause: ns for cause, ns in by_cause.items() if ns}

    # The timeline leaves out gaps of under 2 µs, and draws the profiler's cost with the launches.
    tab.go("view=timeline")
    drawn = dict(tab.run("(b => idlingWithin(view.chart, b[0], b.at(-1)))(view.chart.bounds)"))
    assert tab.run("view.chart.lanes.filter(lane => lane.kind === 'idle').length") == 1
    assert sum(drawn.values()) == pytest.approx(budget["idle_ns"], abs=0.03 * budget["span_ns"])
    for cause in set(by_cause) - {"overhead", "launch-bound"}:
        near = by_cause.get("overhead", 0) + 0.01 * budget["span_ns"]
        assert drawn.get(cause, 0) == pytest.approx(by_cause[cause], abs=near), cause


def test_a_gap_with_several_causes_has_a_bar_for_each(show):
    tab = show(training(collects_in=[20]).save(), fragment="#view=timeline")
    (pause,) = bars(tab, "gc-pause", kind="idle")

    assert pause["end"] - pause["start"] == pytest.approx(200 * MS, rel=0.01)
    assert pause["start"] in [bar["end"] for bar in bars(tab, "input-bound", kind="idle")]


def test_a_pause_in_start_up_is_not_blamed_on_launching(show):
    p = Program()
    p.launch("set_up", MS, at=5)
    p.compute(100 * MS, at=6)
    for _ in range(30):
        p.launch("step", 10 * MS, at=10)
        p.sync(at=11)
    tab = show(p.save(), fragment="#view=timeline")

    idling = dict(tab.run("idlingWithin(view.chart, 0, view.chart.bounds[0])"))
    assert idling == {"not-judged": pytest.approx(99 * MS, rel=0.01)}


def test_the_stack_has_the_users_frames_and_where_they_enter_a_library(show):
    p = Program()
    stack = [
        Frame("kernel_inner", module="/usr/lib/libopenblas.so"),
        Frame("driver_inner", module="/usr/lib/libopenblas.so"),
        Frame("dgemm", module="/usr/lib/libopenblas.so"),
        Frame("solve", "/w/solve.c", 7),
        Frame("main", "/w/main.cu", 20),
    ]
    p.launch("first", MS, at=[Frame("main", "/w/main.cu", 19)])
    p.compute(10 * MS, at=stack)
    p.launch("second", MS, at=[Frame("main", "/w/main.cu", 21)])
    p.sync(at=[Frame("main", "/w/main.cu", 22)])

    assert frames(show(p.save(), fragment="#view=timeline")) == [
        (0, "main", "main.cu:19", 0),
        (0, "main", "main.cu:20", 10),
        (1, "solve", "solve.c:7", 10),
        (2, "dgemm", "libopenblas.so", 10),
        (3, "kernel_inner", "libopenblas.so", 10),
        (0, "main", "main.cu:21", 0),
        (0, "main", "main.cu:22", 1),
    ]


def test_operators_keep_their_own_times_and_are_found(show):
    run = Run()
    for name in "aten::add", "aten::add", "aten::gelu":
        run.add("cpu_op", name, run.now, 2000)
        run.compute(1000)
        run.launch("elementwise", 100)
        run.compute(3000)
    run.wait()
    tab = show(run)

    tab.press("/", *"aten::add")
    tab.settle()
    assert [frame[1:] for frame in frames(tab)][1:] == [("aten::add", "", 2), ("aten::gelu", "", 2)]
    assert (tab.run("page.section"), tab.text("#matches")) == ("timeline", "2 matches")
    tab.press("Enter")
    assert tab.run("labelOf(view.chart, view.focus).kind") == "operator"


def test_a_recording_of_pytorch_has_operators_and_python_frames(show):
    tab = show(DATA / "training.wwt", fragment="#view=timeline")
    labels = {(label["kind"], label["name"]) for label in tab.run("view.chart.labels")}

    assert {("operator", "aten::item"), ("frame", "<module>")} <= labels
    assert not any("_call_impl" in name or "c10::" in name for _, name in labels)


def test_a_lane_takes_room_only_where_it_has_bars(show):
    p = Program()
    p.launch("set_up", MS, p.stream())
    p.sync()
    for _ in range(10):
        p.launch("step", 10 * MS)
        p.sync()
    tab = show(p.save(), fragment="#step=5")

    assert tab.run(ROWS).count("stream") == 1
    tab.press("0")
    assert tab.run(ROWS).count("stream") == 2


def test_a_prediction_takes_room_only_if_it_gains(show):
    p = Program()
    for _ in range(10):
        p.launch("step", 10 * MS)
        p.free()
    tab = show(p.save(), fragment="#finding=1")
    assert tab.run("[view.chosen.run >= 0, byId('predicted').hidden]") == [True, True]

    tab = show(taking_turns(), fragment="#view=timeline")
    assert tab.run("byId('predicted').hidden")
    tab.click("#compare")
    tab.until("view.predicted")
    assert not tab.run("byId('predicted').hidden")
    assert tab.text("#prediction") == "Predicted with all fixes"


def test_the_flame_graph_zooms_and_is_searched(show):
    tab = show(training(collects_in=[20]).save(), fragment="#view=idle")
    widths = (
        "Object.fromEntries([...byId('flame').children]"
        ".map(box => [box.ariaLabel, Math.round(parseFloat(box.style.width))]))"
    )

    assert tab.run(widths).items() >= {"__next__": 82, "input-bound": 82, "gc-pause": 18}.items()
    assert tab.text("#idle-lines tr").startswith("main train.py:41input-bound")

    tab.click("#flame [aria-label=gc-pause]")
    assert tab.run(widths) == {"all idle time": 100, "main": 100, "gc-pause": 100}

    tab.click("#flame button")
    tab.press("/", *"__NEXT")
    assert tab.text("#matches") == "1 match"
    assert tab.text("#flame button:not(.unmatched)").startswith("__next__")


def test_the_flame_graph_leaves_out_callers_that_all_stacks_have(show):
    p = Program()
    stack = [Frame(f"level_{i}", "/w/main.cu", i + 1) for i in range(6)]
    p.launch("first", MS, at=stack)
    p.compute(100 * MS, at=stack)
    p.launch("second", MS, at=stack)
    p.sync(at=stack)
    tab = show(p.save(), fragment="#view=idle")
    names = "[...byId('flame').children].map(box => box.ariaLabel)"

    assert tab.run(names) == ["all idle time", "level_2", "level_1", "level_0", "host-code"]
    tab.click("#flame button")
    assert tab.run(names)[1] == "level_5"


def test_the_page_works_in_a_notebooks_frame(browser, whywait, tmp_path):
    page = whywait("report", "--html", "-", training().save()).stdout
    check = """<script>ready.then(async page => {
        byId("typical").click();
        await new Promise(done => addEventListener("hashchange", done));
        await page.shown;
        byId("next").click();
        await new Promise(done => setTimeout(done));
        parent.postMessage(byId("title").textContent, "*");
    })</script>"""
    notebook = tmp_path / "notebook.html"
    notebook.write_text(
        "<script>const told = new Promise(done => onmessage = event => done(event.data))</script>"
        f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(page + check)}"></iframe>'
    )

    tab = Tab(browser)
    tab.load(notebook)
    assert tab.run("told").startswith("Step ")
    tab.close()
