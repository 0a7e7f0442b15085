// What is chosen and what is in view. The address holds the choice, so that each finding has a link
// and the browser's back button works; everything that chooses goes through it.

const NARROWEST_VIEW_NS = 200;
const LEAST_WAIT_NS = 5000; // as in the count of a finding

/** The bars of a feature, in order of time: those like the typical one that waited, or else all.
 * @param {Chart} chart @param {Feature} feature */
function occurrencesOf(chart, feature) {
  if (feature.bar < 0) return [];
  const { kind, name } = labelOf(chart, feature.bar);
  const least = waitedIn(chart.recorded, feature.bar) >= LEAST_WAIT_NS ? LEAST_WAIT_NS : 0;
  const index = chart.features.indexOf(feature);
  const belongs = chart.labels.map((it) =>
    it.feature === index && it.kind === kind && it.name === name);
  return barsWhere(chart, (bar) => bar === feature.bar ||
    (belongs[chart.label[bar]] && waitedIn(chart.recorded, bar) >= least));
}

/** The time that explains a bar: its work or its launch, the gap after it, and the next few like
 * it, so far as the bar stays wide enough to read.
 * @param {Chart} chart @param {number} bar @param {number[]} later @returns {[number, number]} */
function surroundings(chart, bar, later) {
  const { start, end } = chart.recorded.bars;
  const { first, count } = laneOf(chart, bar);
  const link = chart.link[bar];
  const isBrief = labelOf(chart, bar).kind === "call" && !waitedIn(chart.recorded, bar);
  const size = Math.max(end[bar] - start[bar], 1000) * (isBrief ? 3 : 1);
  const from = Math.max(Math.min(start[bar], start[link < 0 ? bar : link]), start[bar] - size);
  const gaps = chart.recorded.gaps[laneOf(chart, link < 0 ? bar : link).gpu] || newSpans(0);
  const gap = firstAbove(gaps.end, end[bar] + 20e3, 0, gaps.end.length);
  const ends = [
    end[Math.min(bar + 1, first + count - 1)],
    gaps.start[gap] < end[bar] + 20e3 ? Math.min(gaps.end[gap] + size / 2, end[bar] + 4 * size) : 0,
    ...later.map((next) => end[next]),
  ];
  let to = Math.max(start[bar] + 2.5 * size, ...ends.filter((ns) => ns < from + 9 * size));
  if (chart.recorded.end < to + (to - from) / 3) to = chart.recorded.end;
  return [from - (to - from) * 0.04, to + (to - from) * 0.04];
}

class View {
  /** @param {Analysis} analysis @param {Chart} chart */
  constructor(analysis, chart) {
    this.analysis = analysis;
    this.chart = chart;
    /** @type {Finding | undefined} */
    this.finding = undefined;
    /** The finding as the chart has it.
     * @type {Feature | undefined} */
    this.chosen = undefined;
    /** @type {?Run} */
    this.predicted = null;
    /** @type {number[]} */
    this.occurrences = [];
    /** @type {?Uint32Array} */
    this.matchesBefore = null;
    this.focus = this.hovered = -1; // bars
    this.from = 0;
    this.to = 1;
    this.lead = 0; // how much sooner the predicted run reaches the focus
    this.choices = 0; // so that a slow load cannot overtake a later choice
    this.isDue = false;
    this.panes = [new Pane("recorded"), new Pane("predicted")];
    this.overview = new Overview();
  }

  /** Shows what the address names. With no address, that is the first finding. */
  async followAddress() {
    const { analysis } = this;
    const address = new URLSearchParams(location.hash.slice(1));
    const finding = address.has("finding") || address.has("process")
      ? analysis.findings[Number(address.get("finding")) - 1]
      : analysis.findings.find((f) => f.shown);
    const named = address.get("process") || (finding ? finding.worst_process : "");
    const index = Math.max(0, analysis.charts.indexOf(named));
    const choice = ++this.choices;
    const chart = index === this.chart.index ? this.chart : await loadChart(index);
    const feature = finding && chart.features.find((it) => it.finding === finding.id);
    const run = feature && feature.run >= 0 ? feature.run : chart.allFixed;
    const isWanted = run >= 0 && (!feature || (finding && finding.promises));
    const predicted = isWanted ? await loadRun(chart, run) : null;
    if (choice !== this.choices) return;
    if (chart !== this.chart) this.matchesBefore = null;
    Object.assign(this, { chart, finding, predicted, chosen: feature, hovered: -1 });
    this.occurrences = feature ? occurrencesOf(chart, feature) : [];
    this.describe(feature);
    const wanted = this.occurrences[Number(address.get("occurrence")) - 1];
    this.goTo(wanted !== undefined ? wanted : feature ? feature.bar : -1);
  }

  /** @param {Feature | undefined} feature */
  describe(feature) {
    const { analysis, chart, finding, predicted } = this;
    const title = byId("title");
    const process = analysis.charts[chart.index];
    openCard(analysis, finding);
    showLegend(chart);
    part("#process", HTMLSelectElement).value = process;
    if (finding && feature)
      fill(tint(title, inkOfCause(finding.cause)), ...storyOf(finding, feature, chart));
    else if (finding) fill(title, `This finding does not occur in ${process}.`);
    else fill(title, ...healthOf(analysis));
    fill(part("#recorded small", HTMLElement),
      chart.leftOut > 0 && `${counted(chart.leftOut, "bar")} left out: too many overlap`);
    byId("predicted").hidden = !predicted;
    byId("overview").style.height = predicted ? "" : "38px";
    fill(byId("no-prediction"), !predicted && "No predicted run: whywait promises no saving here.");
    if (predicted) this.describePrediction(predicted, feature);
    this.overview.picture = null;
  }

  /** @param {Run} run @param {Feature | undefined} feature */
  describePrediction(run, feature) {
    const isOwn = feature && feature.run >= 0;
    const partners = run.fixes > 1 ? ` and ${run.fixes - 1} more that it needs` : "";
    fill(byId("prediction"), `Predicted with ${isOwn ? `this fix${partners}` : "all fixes"}`);
    const small = part("#predicted small", HTMLElement);
    small.textContent = small.title = feature ? remarkOn(run, feature, this.chart) : "";
  }

  /** Zooms to a bar, or for -1 to the whole run.
   * @param {number} bar */
  goTo(bar) {
    const { chart, predicted } = this;
    const place = this.occurrences.indexOf(bar);
    this.focus = bar;
    byId("stepper").hidden = place < 0 || this.occurrences.length < 2;
    fill(byId("occurrence"), `${grouped(place + 1)} of ${grouped(this.occurrences.length)}`);
    this.arrange();
    for (const pane of this.panes) pane.reveal(this.featuredLanes());
    if (bar < 0) return this.showWhole();
    const later = place < 0 ? [] : this.occurrences.slice(place + 1, place + 4);
    const [from, to] = surroundings(chart, bar, later);
    const anchor = this.anchorOf(bar, from);
    const lead = predicted && anchor >= 0
      ? chart.recorded.bars.start[anchor] - predicted.bars.start[anchor] : 0;
    this.setLead(Math.abs(lead) > (to - from) / 25 ? lead : 0);
    this.show(from, to);
  }

  /** Earlier fixes move all that follows, so the runs are compared from the first work in view.
   * @param {number} bar @param {number} from */
  anchorOf(bar, from) {
    const { chart } = this;
    const { start } = chart.recorded.bars;
    const firsts = chart.lanes.filter((lane) => lane.kind === "stream").map(({ first, count }) => {
      let next = firstAbove(start, from, first, first + count);
      if (next < first + count && labelOf(chart, next).kind === "held") next++;
      return next < first + count && start[next] <= chart.recorded.bars.end[bar] ? next : -1;
    });
    const [earliest] = firsts.filter((it) => it >= 0).sort((a, b) => start[a] - start[b]);
    if (earliest !== undefined) return earliest;
    return labelOf(chart, bar).kind === "range" ? -1 : bar;
  }

  /** @param {number} lead */
  setLead(lead) {
    this.lead = lead;
    byId("lining").hidden = !lead;
    const direction = lead > 0 ? "later" : "earlier";
    fill(byId("lead"), `drawn ${duration(Math.abs(lead))} ${direction}, to line up`);
  }

  showWhole() {
    const end = Math.max(this.chart.recorded.end, this.predicted ? this.predicted.end : 0);
    this.setLead(0);
    this.show(0, end * 1.01);
  }

  /** @param {number} from @param {number} to */
  show(from, to) {
    const end = Math.max(this.chart.recorded.end, this.predicted ? this.predicted.end : 0);
    const span = clamp(to - from, NARROWEST_VIEW_NS, end * 1.25);
    this.from = clamp(from, -span / 10, end - span * 0.7);
    this.to = this.from + span;
    this.redraw();
  }

  /** @param {number} share of the view's width */
  pan(share) {
    const step = (this.to - this.from) * share;
    this.show(this.from + step, this.to + step);
  }

  /** @param {number} factor @param {number} pivot from 0 to 1: what stays in place */
  zoom(factor, pivot = 0.5) {
    const old = this.to - this.from;
    const span = clamp(old * factor, NARROWEST_VIEW_NS, this.chart.recorded.end * 1.25);
    const from = this.from + (old - span) * pivot;
    this.show(from, from + span);
  }

  featuredLanes() {
    const bars = this.focus < 0 ? [] : [this.focus, this.chart.link[this.focus]];
    return bars.filter((bar) => bar >= 0).map((bar) => laneOf(this.chart, bar));
  }

  /** Gives the rows the greatest height at which both panes fit, and shares out the room. */
  arrange() {
    const { lanes } = this.chart;
    const featured = new Set(this.featuredLanes());
    const lists = [lanes, this.predicted ? lanes.filter((lane) => lane.kind !== "ranges") : []];
    const room = byId("panes").clientHeight - (this.predicted ? 98 : 62);
    let rows = lists.map(() => /** @type {Row[]} */ ([]));
    for (let height = TALLEST_ROW; height >= THINNEST_ROW; height -= 2) {
      rows = lists.map((list) => stackRows(list, height, featured));
      if (heightOf(rows[0]) + heightOf(rows[1]) <= room) break;
    }
    const lower = Math.min(heightOf(rows[1]), Math.max(room * 0.45, room - heightOf(rows[0])));
    this.panes[0].arrange(rows[0], Math.max(0, room - lower));
    this.panes[1].arrange(rows[1], Math.max(0, lower));
  }

  /** For when the window or the theme has changed. */
  refresh() {
    inks.clear();
    this.overview.picture = null;
    this.arrange();
    this.redraw();
  }

  redraw() {
    if (!this.isDue) requestAnimationFrame(() => this.draw());
    this.isDue = true;
  }

  draw() {
    const { chart, predicted, chosen, matchesBefore, from, to } = this;
    const [above, below] = this.panes;
    const width = byId("axis").clientWidth;
    const marked = [this.focus, this.hovered].filter((bar) => bar >= 0);
    const scale = new Scale(from, to, width);
    this.isDue = false;
    this.overview.draw(chart, predicted, from, to);
    drawAxis(scale);
    above.draw({ scale, chart, run: chart.recorded, chosen, matchesBefore }, marked);
    if (!predicted) return;
    const lead = part("#line-up", HTMLInputElement).checked ? this.lead : 0;
    const moved = new Scale(from - lead, to - lead, width);
    below.draw({ scale: moved, chart, run: predicted, chosen, matchesBefore }, marked);
    drawGain(above, below);
  }
}
