"""What the page's timeline shows, and how it answers the mouse and the keys."""

import functools
import random

import pytest
from browser import Tab
from made_up import Program
from paths import DATA
from probes import bars, colour_at, point_of, window
from runs import HOSTILE, Run, many_waits, taking_turns

MS = 1e6
SCENES = DATA / "scenes"


@pytest.fixture
def show(show):
    """Opens the page on its first finding."""
    return functools.partial(show, fragment="#finding=1")


def test_a_finding_opens_on_a_typical_wait_with_its_work_and_the_gap(show):
    tab = show(taking_turns())
    wait, kernel = bars(tab, "cudaFree")[0], bars(tab, "relax")[0]
    assert tab.text("#title").startswith("cudaFree stops the host")
    assert "200 ms in 10 calls" in tab.text("#title")
    assert "train.py:15" in tab.text("#finding-1")
    assert tab.report["findings"][0]["fix"] in tab.text("#finding-1 .fix")
    assert tab.run("view.focus") == wait["bar"]
    assert wait["link"] == kernel["bar"]
    start, end = window(tab)
    assert start < kernel["start"] and wait["end"] + 15 * MS < end < 200 * MS
    assert colour_at(tab, *point_of(tab, wait["bar"])) == tab.run("cssColour('wait-free')")
    assert colour_at(tab, *point_of(tab, kernel["bar"])) == tab.run("cssColour('kernel')")
    assert tab.run("view.chart.recorded.gaps[0].lengthSums.at(-1)") == pytest.approx(
        150 * MS, rel=0.01
    )


def test_the_predicted_run_is_the_one_that_the_saving_comes_from(show):
    tab = show(taking_turns())
    kernels = bars(tab, "relax", "view.predicted")
    assert [k["start"] for k in kernels] == pytest.approx(
        [20 * MS * i for i in range(10)], abs=0.1 * MS
    )
    assert all(call["waited"] == 0 for call in bars(tab, "cudaFree", "view.predicted"))
    (last,) = bars(tab, "cudaDeviceSynchronize", "view.predicted")
    assert last["waited"] == pytest.approx(50 * MS, rel=0.01)
    gain = tab.run("view.chart.recorded.end - view.predicted.end")
    assert gain == pytest.approx(tab.report["findings"][0]["saving_ns"], rel=0.001)
    tab.press("0")
    assert tab.run("byId('gain').ariaLabel") == "the run ends 150 ms sooner"


def test_a_later_occurrence_lines_the_runs_up(show):
    tab = show(taking_turns())
    tab.press("n", "n")
    assert tab.text("#occurrence") == "3 of 10"
    assert tab.run("location.hash") == "#finding=1&occurrence=3"
    shift = "view.panes[0].scene.scale.from - view.panes[1].scene.scale.from"
    assert tab.run(shift) == pytest.approx(2 * 15 * MS, rel=0.01)
    tab.click("#line-up")
    tab.until(f"{shift} === 0")


def test_choosing_a_finding_by_click_key_link_and_back_button(show):
    tab = show(many_waits(steps=300, sites=3), fragment="#finding=2")
    lines = [finding["site"]["line"] for finding in tab.report["findings"]]

    def assert_shows(number):
        tab.until(f"view.choice.finding.id === {number}")
        assert tab.run("labelOf(view.chart, view.focus).site") == f"train.py:{lines[number - 1]}"
        assert tab.run("document.querySelector('.detail').parentNode.id") == f"finding-{number}"
        start, end = window(tab)
        assert start < tab.run("view.chart.recorded.bars.start[view.focus]") < end < start + MS

    assert_shows(2)
    tab.click("#finding-1 > a")
    assert_shows(1)
    tab.press("j")
    assert_shows(2)
    tab.run("history.back()")
    assert_shows(1)
    tab.click_at(*point_of(tab, tab.run("view.focus") + 2))
    tab.until("view.choice.finding.id !== 1")
    assert tab.run("findingOf(view.chart, view.focus).id === view.choice.finding.id")


def test_a_wrong_link_still_shows_a_step_or_the_summary(show):
    tab = show(taking_turns())
    for fragment in "finding=99", "finding=x&process=y", "step=-4", "step=1e9":
        tab.go(fragment)
        assert "takes 35 ms." in tab.text("#title"), fragment
    for fragment in "occurrence=-4", "%", "view=x":
        tab.go(fragment)
        assert tab.run("page.section") == "summary"


def test_zoom_and_pan(show):
    tab = show(taking_turns(), fragment="#finding=1&occurrence=4")
    start, end = window(tab)
    tab.press("ArrowRight")
    assert window(tab) == pytest.approx([start + (end - start) / 10, end + (end - start) / 10])
    tab.press("a", "+", "-")
    assert window(tab) == pytest.approx([start, end])
    wait = bars(tab, "cudaFree")[4]["bar"]
    x, y = point_of(tab, wait)
    tab.mouse("Wheel", x, y, deltaX=0, deltaY=-120)
    tab.until(f"view.to - view.from < {end - start} * 0.9")
    assert point_of(tab, wait)[0] == pytest.approx(x, abs=1)
    tab.mouse("Pressed", x, y, button="left", clickCount=1)
    tab.mouse("Moved", x + 80, y, button="left", buttons=1)
    tab.mouse("Released", x + 80, y, button="left", clickCount=1)
    tab.press("Shift")
    assert point_of(tab, wait)[0] == pytest.approx(x + 80, abs=2)


def test_hover_and_search(show):
    tab = show(taking_turns())
    wait, kernel = bars(tab, "cudaFree")[1], bars(tab, "relax")[1]
    tab.mouse("Moved", *point_of(tab, wait["bar"]))
    tab.until("!byId('tip').hidden")
    assert "waits 20 ms for relax (free)" in tab.text("#tip")
    assert "at train.py:15" in tab.text("#tip")
    tab.press("/", *"CUDAfree")
    assert tab.text("#matches") == "10 matches"
    assert colour_at(tab, *point_of(tab, wait["bar"])) == tab.run("cssColour('wait-free')")
    tab.press("Enter", "Enter")
    assert tab.run("view.focus") == wait["bar"]
    assert tab.run(f"searchAlpha(view.panes[0].scene, {kernel['bar']}, {kernel['bar'] + 1})") < 1


@pytest.mark.parametrize("dark", [False, True])
def test_the_theme_follows_the_system_and_the_key(show, dark):
    tab = show(taking_turns(), dark=dark)
    is_dark = "getComputedStyle(document.documentElement).colorScheme === 'dark'"
    point = point_of(tab, bars(tab, "relax")[0]["bar"])
    colour = colour_at(tab, *point)
    assert tab.run(is_dark) == dark
    tab.press("t")
    assert tab.run(is_dark) != dark
    assert colour_at(tab, *point) != colour


@pytest.mark.parametrize("text", HOSTILE)
def test_names_stay_text(show, tmp_path, text):
    file = text.replace("/", "") + ".py"
    run = taking_turns(kernel=text, span=text, file=f"/w/{text}/{file}")
    tab = show(run.write(tmp_path / f"{file}.json"))
    finding = tab.report["findings"][0]
    assert finding["range"] == text and text in finding["site"]["file"]
    assert f"“{text}”" in tab.text(".detail")
    assert finding["evidence"] in tab.text(".detail")
    assert file in tab.text("#finding-1 .place")
    assert text in tab.run("document.querySelector('.detail .own').title")
    for bar in (bars(tab, text)[0], bars(tab, finding["waited_for"][0]["instance"])[-1]):
        tab.run(f"view.goTo({bar['bar']})")
        tab.press("Shift")
        tab.mouse("Moved", *point_of(tab, bar["bar"]))
        tab.until(f"view.hovered === {bar['bar']}")
        assert tab.run(f"labelOf(view.chart, {bar['bar']}).name") in tab.text("#tip")
    assert tab.run("document.querySelectorAll('img, script:not([type])').length") == 1
    assert "alert" not in (tmp_path / "page.html").read_text()


def test_a_job_opens_on_the_worst_rank_and_offers_the_others(show):
    healthy = Run(rank=10)
    healthy.launch("relax", 1000, line=14)
    healthy.wait(line=20)
    tab = show(taking_turns(rank=0, kernel_us=5000), healthy, taking_turns(rank=2))
    names = tab.run("[...byId('process').options].map(option => option.text)")
    assert names == ["rank 0", "rank 2", "rank 10"]
    assert tab.run("byId('process').value") == "rank 2"
    assert "200 ms in 10 calls" in tab.text("#title")
    tab.run("byId('process').focus()")
    tab.run("byId('process').value = 'rank 0'; byId('process').onchange()")
    tab.until("location.hash.endsWith('rank+0') && view.chart.index !== 0")
    assert "50 ms in 10 calls" in tab.text("#title")
    assert tab.run("view.predicted.gain") == pytest.approx(50 * MS, rel=0.01)
    tab.run("location.hash = 'finding=1&process=rank 10'")
    tab.until("!view.chosen")
    assert tab.text("#remark") == "The page has no occurrence of this finding in rank 10."


def test_findings_without_a_run_of_their_own_say_what_they_show(show):
    tab = show(many_waits(steps=300, sites=30), fragment="#finding=30")
    assert tab.run("view.chart.findings.filter(local => local.run >= 0).length") == 24
    last = tab.run("view.chart.findings.findLast(it => it.cause === 'free').id")
    tab.run(f"location.hash = 'finding={last}'")
    tab.until(f"view.choice.finding.id === {last}")
    assert tab.text("#prediction") == "Predicted with all fixes"
    assert "only the first 24 fixes get a run of their own" in tab.text("#predicted small")


def test_drawing_depends_on_the_width_and_not_on_the_events(show):
    tab = show(many_waits(steps=40, sites=2, launches=1000))
    tab.run(
        "window.fills = 0; const kind = CanvasRenderingContext2D.prototype, real = kind.fillRect;"
        "kind.fillRect = function (...box) { fills++; real.apply(this, box); }"
    )
    tab.press("0")
    assert tab.run("view.chart.bars") > 80_000
    assert 100 < tab.run("fills") < 10_000


def test_work_without_a_record_is_not_called_idle(show):
    run = Run()
    run.launch("seen", 1000)
    run.wait()
    run.call("cudaLaunchKernel", 4)
    run.call("cudaDeviceSynchronize", 50_000)
    tab = show(run)
    assert tab.run("view.chart.recorded.end") > 50 * MS
    assert tab.run("view.chart.recorded.gaps[0].lengthSums.at(-1)") < 0.1 * MS
    assert "no stack" in tab.text(".detail")


def test_a_recording_shows_its_source_and_stack(show):
    tab = show(SCENES / "scratch_free.wwt")
    finding = tab.report["findings"][0]
    assert tab.text(".detail pre mark").split()[:2] == [
        str(finding["site"]["line"]),
        "cudaFree(scratch);",
    ]
    assert tab.text(".detail .own").startswith("scratch_free waits.cu:")
    assert tab.run("document.querySelectorAll('.detail ol li').length") == len(finding["stack"])


# In one script, since the browser would paint a frame after each.
VISIT_FINDINGS = """async (ids) => {
  const seen = [];
  for (const id of ids) {
    history.replaceState(null, '', `#finding=${id}`);
    await page.follow();
    view.draw();

    const { chart, chosen, choice, focus, from, to } = view;
    const start = chart.recorded.bars.start[focus];
    seen.push({
      cause: chosen.cause, process: byId('process').value, remark: byId('remark').textContent,
      step: choice.step, has_steps: !!chart.steps, has_focus: chart.whole || focus >= 0,
      is_in_view: from <= start && start < to,
    });
  }
  return seen;
}"""


def test_every_finding_of_every_scene_comes_into_view(show):
    tab = show(SCENES)  # as the processes of one job
    findings = tab.report["findings"]
    views = tab.run(f"({VISIT_FINDINGS})({[finding['id'] for finding in findings]})")

    in_view = 0
    for finding, view in zip(findings, views, strict=True):
        assert (view["cause"], view["process"]) == (finding["cause"], finding["worst_process"])
        if finding["cause"] == "launch-bound" and view["has_steps"]:
            assert view["step"] > 0
        elif view["has_focus"]:
            assert view["is_in_view"], finding
            in_view += 1
        else:
            assert "no occurrence" in view["remark"] and finding["severity"] == "note"
    assert in_view > 50


def test_the_default_stream_holds_work_back_until_it_is_fixed(show):
    tab = show(SCENES / "legacy_between_streams.wwt")
    assert tab.run("labelOf(view.chart, view.focus).kind") == "held"
    assert tab.run("laneOf(view.chart, view.chart.link[view.focus]).name") == "default stream"
    assert tab.run("waitedIn(view.chart.recorded, view.focus)") > 10 * MS
    assert tab.run("waitedIn(view.predicted, view.focus)") == 0
    assert tab.run("byId('gain').ariaLabel").endswith(" ms sooner")


def test_a_hang_points_to_work_without_a_record(show):
    tab = show(SCENES / "free_behind_endless.wwt")
    wait, work = tab.run(
        "[view.focus, view.chart.link[view.focus]].map(i => labelOf(view.chart, i))"
    )
    assert (wait["name"], wait["state"]) == ("cudaFree", "unfinished")
    assert (work["name"], work["kind"]) == ("spin", "untimed")
    assert tab.run(
        "view.chart.recorded.gaps[0].end.at(-1) < view.chart.recorded.bars.start[view.focus]"
    )
    assert tab.run("byId('predicted').hidden")


def test_a_refused_launch_is_marked(show):
    tab = show(SCENES / "too_many_threads.wwt")
    assert tab.run("labelOf(view.chart, view.focus).state") == "failed"
    assert colour_at(tab, *point_of(tab, tab.run("view.focus"))) == tab.run(
        "cssColour('wait-failure')"
    )


def test_a_run_without_gpu_work(show):
    run = Run()
    run.call("cudaGetDeviceCount", 3)
    tab = show(run, fragment="#view=timeline")
    assert tab.text("#title") == "No GPU work was recorded."
    tab.press("j", "n", "0", "+", "ArrowLeft")


@pytest.mark.parametrize("size", [(420, 900), (1366, 768), (1920, 1080)])
def test_many_lanes_scroll_and_nothing_overflows(show, size):
    run, pick = Run(), random.Random(1)
    for _ in range(5):
        for stream in range(200):
            run.launch("k" * 5000, pick.randint(10, 900) + 3000 * (stream == 150), stream=stream)
        run.wait(line=5)
        run.compute(2000)
    tab = show(run, size=size)
    shows_work = "view.panes[0].visibleRows().includes(view.panes[0].rowOf(view.focus))"
    assert tab.run(shows_work)
    assert tab.run("document.documentElement.scrollWidth") <= size[0]
    assert tab.run("byId('panes').scrollHeight - byId('panes').clientHeight") == 0
    tab.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown")
    assert tab.run("view.panes[0].scroller.scrollTop") > 0


def test_a_file_that_is_cut_off_says_so(browser, whywait, tmp_path):
    whywait("report", "--html", "page.html", taking_turns().write(tmp_path / "run.json"))
    page = tmp_path / "page.html"
    page.write_text(page.read_text().partition('<script type="text/plain" id="bars-0"')[0])
    tab = Tab(browser)
    tab.load(page)
    tab.until("byId('headline').textContent.includes('cannot be shown')")
    assert "cut off" in tab.text("#headline")
    tab.close()


def test_a_percentage_is_rounded_once_as_in_the_terminal(show, whywait):
    p = Program()  # the fix saves 17.497%, which is 17.50% to two decimals
    p.launch("step", 200 * 10**6)
    p.free()
    p.compute(174_970_000)
    p.launch("rest", 625_026_000)
    p.sync()

    trace = p.save()
    assert "Saves about 175 ms (17%)" in whywait("report", trace).stdout
    assert "Saves about 175 ms (17%)" in show(trace).text("#finding-1 .fix")


def test_a_finding_about_idling_opens_on_the_pause_that_keeps_the_gpu_idle(show):
    p = Program("train.py")
    for _ in range(10):
        p.launch("step", 10_000_000)
        p.sync()
        p.read_clock()
        p.compute(30_000_000, at=5, in_gc=True)
    tab = show(p.save())

    pauses = bars(tab, "gc-pause", kind="call")
    assert tab.run("view.focus") in [pause["bar"] for pause in pauses]
    assert [round(pause["waited"] / MS) for pause in pauses] == [30] * 9
