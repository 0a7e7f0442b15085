// The timeline: what it shows of the finding or the step that is chosen, and what is in view.

/** A shorter call is no occurrence of a wait, just as a finding's count leaves it out. */
const MIN_WAIT_NS = 5 * US;

// Zooming stops at this much time, and at this many times the run's length.
const MIN_VIEW_NS = 200;
const MAX_VIEW_RUNS = 1.25;

/** A gap that starts within this time of a bar's end counts as following it. */
const MAX_GAP_DELAY_NS = 20 * US;

// The view of a bar takes in up to three later occurrences. But it is at least the first and, for
// them, at most the second multiple of the bar's length, so that the bar stays wide enough to read.
const LATER_OCCURRENCES = 3;
const MIN_VIEW_BARS = 2.5;
const MAX_VIEW_BARS = 9;

/** The predicted run is not shifted by less than this share of the view, which would only puzzle.
 */
const MIN_SHIFT = 1 / 25;

/** A predicted run is shown if it gains this share of the steps, which would be printed as 1%. */
const MIN_PREDICTED_GAIN = 0.005;

/** The view of a step has this much more on either side. */
const STEP_MARGIN = 0.03;

/** The bars of a finding, in order of time: those with the name and kind of its typical bar. If
 * that one waited, only those count that did too.
 * @param {Chart} chart @param {LocalFinding} local */
function occurrencesOf(chart, local) {
  if (local.bar < 0) return [];

  const { kind, name } = labelOf(chart, local.bar);
  const index = chart.findings.indexOf(local);
  const isAlike = chart.labels.map((label) =>
    label.finding === index && label.kind === kind && label.name === name);
  const minWait = waitedIn(chart.recorded, local.bar) >= MIN_WAIT_NS ? MIN_WAIT_NS : 0;

  return barsWhere(chart, (bar) => {
    if (bar === local.bar) return true;
    return isAlike[chart.label[bar]] && waitedIn(chart.recorded, bar) >= minWait;
  });
}

/** The time at which the GPU's gap after a bar ends, or 0 if no gap follows it.
 * @param {Chart} chart @param {number} bar @param {Lane} lane one on that GPU */
function endOfGapAfter(chart, bar, lane) {
  const { start, end } = gapsOf(chart.recorded, lane);
  const soonAfter = chart.recorded.bars.end[bar] + MAX_GAP_DELAY_NS;

  const gap = firstAbove(end, soonAfter, 0, end.length);
  return start[gap] < soonAfter ? end[gap] : 0;
}

/** The span of time that explains a bar: its linked work or launch, the next bar in its lane, the
 * gap after it, and the later occurrences, as far as the bar stays wide enough to read.
 * @param {Chart} chart @param {number} bar @param {number[]} later @returns {[number, number]} */
function surroundings(chart, bar, later) {
  const { start, end } = chart.recorded.bars;
  const { first, count } = laneOf(chart, bar);
  const linked = chart.link[bar] < 0 ? bar : chart.link[bar];

  // A call that does not wait says little by itself, and so gets more around it.
  let length = Math.max(end[bar] - start[bar], US);
  if (labelOf(chart, bar).kind === "call" && !waitedIn(chart.recorded, bar)) length *= 3;
  const from = clamp(start[linked], start[bar] - length, start[bar]);

  const nextInLane = Math.min(bar + 1, first + count - 1);
  const ends = [nextInLane, ...later].map((it) => end[it]);
  const gapEnd = endOfGapAfter(chart, bar, laneOf(chart, linked));
  if (gapEnd) ends.push(Math.min(gapEnd + length / 2, end[bar] + 4 * length));

  const nearEnds = ends.filter((ns) => ns < from + MAX_VIEW_BARS * length);
  let to = Math.max(start[bar] + MIN_VIEW_BARS * length, ...nearEnds);

  // The end of the run is taken in if a third more of the view reaches it.
  if (chart.recorded.end < to + (to - from) / 3) to = chart.recorded.end;

  const margin = (to - from) * 0.04;
  return [from - margin, to + margin];
}

/** The bar at which the two runs are lined up, or -1. Earlier fixes move all that follows them, so
 * it is the first work that starts between `from` and the end of `bar`, or else `bar` itself.
 * @param {Chart} chart @param {number} bar or -1, for the first work at all @param {number} from */
function anchorOf(chart, bar, from) {
  const { start, end } = chart.recorded.bars;
  const until = bar < 0 ? Infinity : end[bar];
  let anchor = -1;

  for (const { kind, first, count } of chart.lanes) {
    if (kind !== "stream") continue;

    let work = firstAbove(start, from, first, first + count);
    if (work < first + count && labelOf(chart, work).kind === "held") work++;
    if (work >= first + count || start[work] > until) continue;
    if (anchor < 0 || start[work] < start[anchor]) anchor = work;
  }
  if (anchor >= 0 || bar < 0) return anchor;
  return isReplayed(laneOf(chart, bar)) ? bar : -1;
}

/** The index of the run to draw under the recorded one, or -1.
 * @param {Chart} chart @param {Finding} [finding] @param {LocalFinding} [local] */
function predictionFor(chart, finding, local) {
  let index = chart.allFixed;
  if (finding && (!finding.saving || !local)) return -1;
  if (local && local.run >= 0) index = local.run;

  // A run that gains nothing would only repeat the recorded one.
  if (index < 0) return -1;
  const judged = chart.bounds.length ? lastOf(chart.bounds) - chart.bounds[0] : workSpanOf(chart);
  return chart.runs[index].gain >= judged * MIN_PREDICTED_GAIN ? index : -1;
}

/** The time from the start of the first work to the end of the last.
 * @param {Chart} chart */
function workSpanOf(chart) {
  const [from, to] = workBounds(chart);
  return to - from;
}

/** @param {Chart} chart @returns {[number, number]} */
function workBounds({ lanes, start, recorded }) {
  const streams = lanes.filter((lane) => lane.kind === "stream");
  if (!streams.length) return [start, recorded.end];

  const { bars } = recorded;
  return [
    streams.reduce((min, { first }) => Math.min(min, bars.start[first]), Infinity),
    streams.reduce((max, { first, count }) => Math.max(max, bars.end[first + count - 1]), 0),
  ];
}

/** What the address asks of the timeline. `step` is 0 if no step is chosen.
 * @typedef {{member: Member, entry: ChartEntry, finding?: Finding, occurrence: number,
 *   step: number, remark: string}} Choice */

class View {
  /** @param {Analysis} analysis @param {Chart} chart @param {Choice} choice */
  constructor(analysis, chart, choice) {
    this.analysis = analysis;
    this.chart = chart;
    this.choice = choice;
    this.panes = [new Pane("recorded"), new Pane("predicted")];
    this.overview = new Overview();

    /** The chosen finding with the figures of the chart's process, if it occurs there.
     * @type {LocalFinding | undefined} */
    this.chosen = undefined;
    /** @type {number[]} */
    this.occurrences = [];
    /** @type {?Run} */
    this.predicted = null;
    /** See Scene. It is null while nothing is searched for.
     * @type {?Uint32Array} */
    this.matchSums = null;
    /** Those that have had a bar in view since the last jump. The others take no room.
     * @type {Set<Lane>} */
    this.usedLanes = new Set();

    this.focus = -1; // the bar that was last gone to, or clicked
    this.hovered = -1;
    this.from = 0;
    this.to = 1;
    this.shift = 0; // how much later the predicted run is drawn, to line up

    this.lastRequest = 0;
    this.isDrawPending = false;
  }

  /** Loads and shows a choice.
   * @param {Choice} choice */
  async follow(choice) {
    const { entry, finding } = choice;
    const request = ++this.lastRequest;
    const chart = entry.index === this.chart.index ? this.chart : await loadChart(entry);
    const chosen = finding && chart.findings.find((local) => local.id === finding.id);

    // Without a finding, the room goes to the host's stacks unless a comparison is asked for.
    const run = predictionFor(chart, finding, chosen);
    const isWanted = finding || query("#compare", HTMLInputElement).checked;
    const predicted = run >= 0 && isWanted ? await loadRun(chart, run) : null;

    // A slow load must not overwrite what was chosen after it began.
    if (request !== this.lastRequest) return;

    if (chart !== this.chart) this.matchSums = null;
    Object.assign(this, { chart, choice, chosen, predicted, hovered: -1 });
    this.occurrences = chosen && !choice.step ? occurrencesOf(chart, chosen) : [];
    byId("comparing").hidden = run < 0 || Boolean(finding);
    this.describe();

    const bar = this.occurrences[choice.occurrence - 1] ?? chosen?.bar ?? -1;
    if (bar >= 0 && !choice.step) this.goTo(bar);
    else this.goToStep(choice.step);
  }

  /** Fills in the words for what is chosen. */
  describe() {
    const { analysis, chart, choice, chosen } = this;
    const leftOut = chart.leftOut && `${counted(chart.leftOut, "bar")} left out: too many overlap.`;

    setChildren(byId("title"), ...titleFor(analysis, choice, chart, chosen));
    setChildren(byId("remark"), [choice.remark, leftOut].filter(Boolean).join(" "));
    byId("remark").hidden = !choice.remark && !leftOut;

    this.describePrediction();
    this.overview.invalidate();
  }

  describePrediction() {
    const { chart, chosen, predicted } = this;

    byId("predicted").hidden = !predicted;
    query("#recorded h3", HTMLElement).hidden = !predicted;
    byId("overview").style.height = predicted ? "" : "38px";
    byId("axis").style.height = `${AXIS_HEIGHT + (chart.bounds.length ? STEPS_HEIGHT : 0)}px`;
    if (!predicted) return;

    let fixes = "all fixes";
    if (chosen && chosen.run >= 0) {
      fixes = "this fix";
      if (predicted.fixes > 1) fixes += ` and ${predicted.fixes - 1} more that it needs`;
    }
    setChildren(byId("prediction"), `Predicted with ${fixes}`);

    const remark = query("#predicted small", HTMLElement);
    remark.textContent = chosen && chart.whole ? gainRemark(predicted, chosen, chart) : "";
    remark.title = remark.textContent;
  }

  /** Zooms to a bar.
   * @param {number} bar */
  goTo(bar) {
    const { chart, occurrences } = this;
    const position = occurrences.indexOf(bar);

    this.focus = bar;
    if (!this.choice.step) {
      byId("stepper").hidden = position < 0 || occurrences.length < 2;
      setChildren(byId("occurrence"), `${grouped(position + 1)} of ${grouped(occurrences.length)}`);
    }

    const next = position + 1;
    const later = position < 0 ? [] : occurrences.slice(next, next + LATER_OCCURRENCES);
    const [from, to] = surroundings(chart, bar, later);
    this.setShift(this.shiftFor(bar, from, to));
    this.jump(from, to);
  }

  /** Zooms to the step of that number, or if the chart lacks it to all of the GPU's work.
   * @param {number} step */
  goToStep(step) {
    const { chart } = this;
    const bounds = stepBounds(chart, step);
    const [from, to] = bounds || workBounds(chart);
    const margin = (to - from) * STEP_MARGIN;

    this.focus = -1;
    byId("stepper").hidden = !bounds || chart.steps < 2;
    setChildren(byId("occurrence"), `step ${grouped(step)}`);

    this.setShift(this.shiftFor(-1, from, to));
    if (bounds || chart.whole) this.jump(from - margin, to + margin);
    else this.showWhole();
  }

  /** Shows a span of time with no lanes but its own.
   * @param {number} from @param {number} to */
  jump(from, to) {
    this.usedLanes = new Set(this.focusedLanes());
    this.show(from, to);
    showLegend(this.chart, this.from, this.to, Boolean(this.predicted));
    this.arrange();

    for (const pane of this.panes) {
      pane.scroller.scrollTop = 0;
      pane.reveal(this.focusedLanes());
    }
  }

  /** @param {number} bar @param {number} from @param {number} to */
  shiftFor(bar, from, to) {
    const { chart, predicted } = this;
    const anchor = anchorOf(chart, bar, from);
    if (!predicted || anchor < 0) return 0;

    const shift = chart.recorded.bars.start[anchor] - predicted.bars.start[anchor];
    return Math.abs(shift) > (to - from) * MIN_SHIFT ? shift : 0;
  }

  /** @param {number} shift */
  setShift(shift) {
    const direction = shift > 0 ? "later" : "earlier";

    this.shift = shift;
    byId("shifting").hidden = !shift;
    setChildren(byId("shift"), `drawn ${duration(Math.abs(shift))} ${direction}, to line up`);
  }

  /** The end of the longer run. */
  end() {
    return Math.max(this.chart.recorded.end, this.predicted ? this.predicted.end : 0);
  }

  length() {
    return this.end() - this.chart.start;
  }

  showWhole() {
    this.setShift(0);

    const start = overviewStart(this.chart);
    this.jump(start, start + (this.end() - start) * 1.01);
  }

  /** At most a tenth of the view lies before the run, and three tenths after it.
   * @param {number} from @param {number} to */
  show(from, to) {
    const span = clamp(to - from, MIN_VIEW_NS, this.length() * MAX_VIEW_RUNS);

    this.from = clamp(from, this.chart.start - span / 10, this.end() - span * 0.7);
    this.to = this.from + span;
    this.useLanesInView();
    this.redraw();
  }

  /** @param {number} share of the view's width */
  pan(share) {
    const step = (this.to - this.from) * share;
    this.show(this.from + step, this.to + step);
  }

  /** @param {number} factor above 1 to show more time
   * @param {number} pivot the point that stays in place, from 0 at the left to 1 at the right */
  zoom(factor, pivot = 0.5) {
    const oldSpan = this.to - this.from;
    const span = clamp(oldSpan * factor, MIN_VIEW_NS, this.length() * MAX_VIEW_RUNS);
    const from = this.from + (oldSpan - span) * pivot;

    this.show(from, from + span);
  }

  /** The lanes of the focus and of its link. */
  focusedLanes() {
    if (this.focus < 0) return [];

    const bars = [this.focus, this.chart.link[this.focus]].filter((bar) => bar >= 0);
    return bars.map((bar) => laneOf(this.chart, bar));
  }

  /** Gives room to the lanes that have come into view. None loses it here, so that the rows do not
   * jump about during a drag. */
  useLanesInView() {
    const { chart, predicted, usedLanes, from, to, shift } = this;
    const before = usedLanes.size;

    for (const lane of lanesWithin(chart, from, to)) usedLanes.add(lane);
    for (const lane of chart.lanes.filter(isReplayed))
      if (predicted && hasBarWithin(predicted, lane, from - shift, to - shift)) usedLanes.add(lane);
    if (usedLanes.size > before) this.arrange();
  }

  /** Gives the rows the greatest height at which both panes fit, and shares the room between them.
   */
  arrange() {
    const lanes = inOrderOfRows(this.chart.lanes).filter((lane) => this.usedLanes.has(lane));
    const predictedLanes = this.predicted ? lanes.filter(isReplayed) : [];
    const focused = new Set(this.focusedLanes());
    const headingsHeight = this.predicted ? 98 : 2;
    const room = byId("panes").clientHeight - headingsHeight;

    let upper = /** @type {Row[]} */ ([]);
    let lower = /** @type {Row[]} */ ([]);
    for (let height = MAX_ROW_HEIGHT; height >= MIN_ROW_HEIGHT; height -= 2) {
      upper = stackRows(lanes, height, focused);
      lower = stackRows(predictedLanes, height, focused);
      if (heightOf(upper) + heightOf(lower) <= room) break;
    }

    // If they do not fit even so, the predicted pane gets a little less than half.
    const lowerRoom = Math.min(heightOf(lower), Math.max(room * 0.45, room - heightOf(upper)));
    this.panes[0].arrange(upper, Math.max(0, room - lowerRoom));
    this.panes[1].arrange(lower, Math.max(0, lowerRoom));
  }

  /** For when the window's size or the theme has changed. */
  refresh() {
    this.overview.invalidate();
    this.arrange();
    this.redraw();
  }

  /** Draws at the next frame, once however often it is asked. */
  redraw() {
    if (!this.isDrawPending) requestAnimationFrame(() => this.draw());
    this.isDrawPending = true;
  }

  draw() {
    const { chart, predicted, chosen, matchSums, from, to } = this;
    const [upper, lower] = this.panes;
    const highlighted = [this.focus, this.hovered].filter((bar) => bar >= 0);
    this.isDrawPending = false;
    if (byId("timeline").hidden) return;

    const scale = new Scale(from, to, upper.canvas.clientWidth);
    this.overview.draw(chart, predicted, from, to);
    drawAxis(scale, chart, this.choice.step);
    upper.draw({ scale, chart, run: chart.recorded, chosen, matchSums }, highlighted);
    if (!predicted) return;

    const shift = query("#line-up", HTMLInputElement).checked ? this.shift : 0;
    const shifted = new Scale(from - shift, to - shift, scale.width);
    lower.draw({ scale: shifted, chart, run: predicted, chosen, matchSums }, highlighted);
    drawGain(upper, lower);
  }
}
