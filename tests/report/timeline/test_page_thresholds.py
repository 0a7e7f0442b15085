"""Each number that decides what the page says or draws, from both sides, in a browser.

A row is a JavaScript condition on X, a value that makes it false, and one that makes it true.
`f` and `local` are the first finding, which saves 150 ms, and `chart` is its chart.
"""

from made_up import Program
from runs import taking_turns

WORDS = {
    "a stack of 8 frames starts open": ("!stackOf({stack: Array(X).fill({})}).open", 8, 9),
    "a name has 60 characters": ("shortened('k'.repeat(X)).endsWith('…')", 60, 61),
    "the host is stopped by 100 µs": (
        "problemOf(f, {...local, blocked: X}, chart)[1].includes('stops the host')",
        99e3,
        100e3,
    ),
    "a note saves 0.5%": (
        "findingTitle(a, {...f, severity: 'note'}, {...local, saving: X * chart.recorded.end},"
        " chart).at(-1).textContent.includes('saves')",
        0.0049,
        0.0051,
    ),
    "a gain is 2% off the saving": (
        "gainRemark({gain: X * local.saving, end: 0}, local, chart) !== ''",
        1.019,
        1.021,
    ),
    "a gain is off by 0.1% of the run": (
        "gainRemark({gain: X, end: 1e9}, {...local, saving: 0}, chart) !== ''",
        0.9e6,
        1.1e6,
    ),
    "a fix saves 97% alone": (
        "gainRemark({gain: 0, end: 0}, {...local, alone: X * local.saving}, chart)"
        ".startsWith('alone')",
        0.975,
        0.965,
    ),
    "a row of the budget has 0.5%": (
        "partsOfBudget({budget: {span_ns: 1, compute_ns: X, idle: []}}).length === 1",
        0.0049,
        0.005,
    ),
    "the budget has 6 rows of idling": (
        "partsOfBudget({findings: [], budget: {span_ns: X, idle: Array(X).fill({ns: 1})}})"
        ".at(-1).name === 'idle: other causes'",
        6,
        7,
    ),
    "a part of the budget has its figure from 5%": ("partText(X) !== ''", 0.049, 0.05),
    "a part of the budget has its name from 22%": ("partText(X).includes('name')", 0.219, 0.22),
    "the headline tells of a wait of 1 ms": (
        "headlineOf({...a, host_wait_ns: X}).join('').includes('waited')",
        0.99e6,
        1e6,
    ),
    "a step's title names a cause of 2%": (
        "stepTitle({...chartOf([[0, X]], 'idle'), start: 0,"
        " recorded: {...runOf([[0, X]]), end: 100}}, 1, [0, 100]).length > 2",
        1.9,
        2,
    ),
    "a rank is late by 3% of a step": (
        "cellsOf([100 - X, 100 - X, 100].map(ns => ({periods:"
        " [{first: 1, steps: 1, uses: {'gpu-work': ns}}]})))[2][0].lateNs > 0",
        2.9,
        3.1,
    ),
    "the chart of steps ends at 3 usual steps": (
        "StepChart.prototype.topNs.call({member: {periods: []},"
        " steps: {median_ns: 100, outliers: [{ns: X}]}}) < X",
        300,
        301,
    ),
    "a click hits an outlier from 6 pixels": (
        "Boolean(StepChart.prototype.outlierAt.call({scale: new StepScale(0, 99, 0, 99),"
        " steps: {outliers: [{step: 9.5}]}}, 10 + X))",
        6.1,
        6,
    ),
    "the table has 300 kernels": (
        "(Object.assign(new KernelTable(a), {rows: Array(X).fill(page.kernels.rows[0])}).show(''),"
        " byId('kernels').textContent.includes('the first'))",
        300,
        301,
    ),
    "a frame of the flame graph has 0.1%": ("flameBox(X) !== undefined", 0.0009, 0.001),
    "a frame of the flame graph is named from 3%": ("flameBox(X).textContent !== ''", 0.029, 0.03),
    "a tip has 400 characters": (
        "tipOf({...chart, labels: chart.labels.map(it => ({...it, name: 'k'.repeat(X)}))},"
        " chart.recorded, local.bar)[0].length < X",
        400,
        401,
    ),
}

VIEW = {
    "a prediction gains 0.5% of the steps": (
        "predictionFor({allFixed: 0, runs: [{gain: X}], bounds: [0, 1000]}) === 0",
        4.9,
        5,
    ),
    "a nested lane fills 3% of the view": (
        "takesRoom(chartOf([[0, X]]), {...lane(1), kind: 'frames', depth: 1}, 0, 100)",
        2.9,
        3,
    ),
    "two frames last through the view": (
        "tellingFrames(chartOf([[0, 100]]), Array(X).fill(lane(1)), 0, 100).length < X",
        2,
        3,
    ),
    "a frame lasts through the view but for 5%": (
        "tellingFrames(chartOf([[X, 100]]), Array(3).fill(lane(1)), 0, 100).length < 3",
        5.1,
        5,
    ),
    "a helper thread makes under 2% of the calls": (
        "lanesWithin({...chartOf([[0, 100], [200, 300]]), lanes: ["
        " {kind: 'frames', count: 1, first: 0}, {kind: 'thread', count: X, first: 1},"
        " {kind: 'thread', count: 100 - X, first: 1, name: 'main'}]"
        ".map(it => ({name: 'helper', gpu: -1, ...it}))}, 0, 100).some(it => it.kind === 'frames')",
        1,
        2,
    ),
    "six rows stay tall": (
        "stackRows(Array(X).fill(lane(1)), 14, new Set())[0].height === 14",
        6,
        7,
    ),
    "the view has 200 ns": ("(view.show(0, X), view.to - view.from === X)", 199, 200),
    "the view has 1.25 runs": (
        "(view.show(0, X * view.length()), view.to - view.from < (X - 0.001) * view.length())",
        1.25,
        1.26,
    ),
    "a gap follows a bar within 20 µs": (
        "endOfGapAfter({recorded: runOf([[0, 10]], [[10 + X, 1e6]])}, 0, {gpu: 0}) > 0",
        20_000,
        19_999,
    ),
    "the view of a bar has 2.5 times its length": (
        "viewOf([[0, 1e6], [1e6, X * 1e6]])[1] > 2.501e6",
        2.5,
        2.51,
    ),
    "the view of a bar has up to 9 times its length": (
        "viewOf([[0, 1e6], [1e6, X * 1e6]])[1] > 3e6",
        9,
        8.99,
    ),
    "the runs are lined up from a 25th of the view": (
        "view.shiftFor.call({chart: chartOf([[X, 500]]), predicted: runOf([[0, 500]])}, 0, 0, 1000)"
        " !== 0",
        40,
        41,
    ),
}

# On the scale of HELPERS, a nanosecond is a pixel.
DRAWING = {
    "a cluster is 2 pixels wide": (
        "draws('drawCluster', () => drawLane(sceneOf([[0, 0.1], [X, X + 0.1]]), lane(2), band))",
        2.1,
        1.9,
    ),
    "a caption needs 28 pixels": ("draws('caption', () => drawGap(ctx, box(X), 1))", 27, 28),
    "a gap casts its colour from 12 pixels": (
        "draws('fillBox', () => drawIdleShadows(sceneOf([[0, X]]), lane(1), band))",
        11,
        12,
    ),
    "a step is drawn from 4 pixels": (
        "draws('fillBox', () => drawSteps(ctx, scale, {bounds: [0, X], firstStep: 1}, 0))",
        3,
        4,
    ),
    "hatching needs 8 pixels": ("draws('hatchBox', () => drawGap(ctx, box(X), 1))", 7, 8),
    "host code is captioned from 60 pixels": (
        "draws('caption', () => drawHostCode(sceneOf([[0, 10], [10 + X, 99]]), lane(2), band))",
        59,
        60,
    ),
    "a stretch has bars of up to 12 pixels": ("isStretch(X, 0)", 12.5, 12),
    "a stretch has gaps of up to 3 pixels": ("isStretch(11, X, 0.5)", 3.25, 3),
    "a stretch is four fifths work": ("isStretch(8, X)", 2.35, 2.25),
    "ticks are 110 pixels apart": ("tickStep({nsPerPixel: 1000 / X}) === 1000", 109, 111),
    "the overview marks a gain of 0.2%": (
        "draws('drawMeasure', () => view.overview.drawRuns(ctx, chart,"
        " {...view.predicted, gain: X * chart.recorded.end}))",
        0.0019,
        0.0021,
    ),
    "a gain is marked from 3 pixels": (
        "draws('drawGuide', () => drawGain({scene: sceneOf([[0, 500]])},"
        " {scene: {scale, run: {gain: X}}}))",
        3,
        3.1,
    ),
    "a wait gets an arrow from 10 pixels": (
        "draws('drawArrow', () => pane.drawWaitArrows.call({waitArrowEnds: () => []},"
        " {scale, run: {...runOf([[0, 50]]), waitSums: [0, X]}}, {lane: lane(1)}))",
        10,
        11,
    ),
    "the pointer hits from 3 pixels": (
        "pane.hit.call({scroller: {scrollTop: 0}, rows: [{...band, lane: lane(1)}],"
        " scene: sceneOf([[0, 50]])}, scale.x(50 + X), 5).bar === 0",
        3.1,
        2.9,
    ),
    "text needs a width of 22": ("fitText(ruler, ['a'], X) === 'a'", 21, 22),
    "text needs a height of 11": (
        "draws('drawText', () => caption(ctx, {...box(99), height: X}, ['a'], 'text'))",
        10,
        11,
    ),
    "two lines need a height of 40": (
        "captionTwoLines(ctx, {...box(99), height: X}, 'a', 'b', 'text')",
        39,
        40,
    ),
    "300 characters are measured": ("fitText(ruler, ['k'.repeat(X)], 1e6).length < X", 300, 301),
    "a clipped text keeps 4 characters": ("fitText(ruler, ['k'.repeat(99)], X) !== ''", 59, 61),
}

HELPERS = """
const {analysis: a, choice: {finding: f}, chosen: local, chart, panes: [pane]} = view;
const ctx = document.createElement("canvas").getContext("2d");
const ruler = {measureText: (text) => ({width: 10 * text.length})};
const scale = new Scale(0, 1000, GUTTER + 1000);
const band = {top: 0, height: 20};
const box = (width) => ({...band, left: 0, right: width});
const lane = (count) => ({kind: "stream", gpu: 0, first: 0, count});

function spansOf(pairs) {
  const lengthSums = [0];
  for (const [start, end] of pairs) lengthSums.push(lengthSums.at(-1) + end - start);
  return {start: pairs.map((it) => it[0]), end: pairs.map((it) => it[1]), lengthSums};
}
const runOf = (bars, gaps = []) => ({
  bars: spansOf(bars), gaps: [spansOf(gaps)], end: bars.at(-1)[1],
  waitSums: Array(bars.length + 1).fill(0),
});
const chartOf = (bars, kind = "stream") => ({
  recorded: runOf(bars), lanes: [{...lane(bars.length), kind}],
  labels: [{kind: "kernel", name: "k"}],
  label: bars.map(() => 0), link: bars.map(() => -1), whole: true,
});
const sceneOf = (bars) => ({ctx, scale, chart: chartOf(bars), run: runOf(bars)});

const partText = (ns) => stackedPart({budget: {span_ns: 1}}, {name: "name", ns, place: {}}).text;

// The box of a frame with that share of the flame graph.
function flameBox(ns) {
  const node = {name: "f", place: "", ns, children: [], causes: new Map()};
  new Flame(a, {}, {...node, ns: 1, children: [node]}).drawGraph();
  return byId("flame").children[1];
}

// The view of the first bar, without its margins, in a run that goes on for long.
function viewOf(bars) {
  const [from, to] = surroundings(chartOf([...bars, [1e9, 2e9]]), 0, []);
  return [0, to + from];
}

// Whether `action` calls the page's function of that name.
function draws(name, action) {
  const original = window[name];
  let isCalled = false;
  window[name] = () => (isCalled = true);
  action();
  window[name] = original;
  return isCalled;
}

// Whether eight bars are captioned as one stretch. The gap in their middle is `gap` wide.
function isStretch(width, gap, otherGaps = gap) {
  const bars = [...Array(8).keys()].map((i) => i * (width + otherGaps))
    .map((start, i) => (i < 4 ? start : start + gap - otherGaps))
    .map((start) => [start, start + width]);
  return draws("caption", () => captionStretches(sceneOf(bars), lane(8), band));
}
"""


def test_each_row(show):
    tab = show(taking_turns(), fragment="#finding=1")
    rows = WORDS | DRAWING | VIEW

    found = {
        name: tab.run(f"(() => {{ {HELPERS} return {values}.map(X => {condition}); }})()")
        for name, (condition, *values) in rows.items()
    }
    assert found == dict.fromkeys(rows, [False, True])


def test_a_click_moves_by_less_than_4_pixels(show):
    tab = show(taking_turns(), fragment="#finding=1")
    tab.run("window.clicks = 0; clickBar = () => clicks++")
    x, y = tab.run("(at => [at.x + 400, at.y + 20])(view.panes[0].canvas.getBoundingClientRect())")

    for distance in 3, 4:
        tab.mouse("Pressed", x, y, button="left", clickCount=1)
        tab.mouse("Moved", x + distance, y, button="left")
        tab.mouse("Released", x + distance, y, button="left", clickCount=1)
        assert tab.run("clicks") == 1


def test_an_occurrence_waits_for_5_us(show):
    p = Program()
    for kernel_ns in [10**7, 4900, 5000]:
        p.launch("step", kernel_ns)
        p.free()

    tab = show(p.save(), fragment="#finding=1")
    assert tab.run("view.occurrences.map(bar => waitedIn(view.chart.recorded, bar))") == [1e7, 5000]
