// The map of a job: a row for each rank, and a column for each step.
//
// All ranks end a step together, since the early ones wait in collectives. So a rank's own time is
// its step less its communication. A cell whose own time is clearly above the median rank's takes
// the colour of what it spends more on. The others are the greener, the longer they communicate.

/** A rank is late in a step from this share of the step on, and fully coloured from the second. */
const MIN_LATE_SHARE = 0.03;
const FULL_LATE_SHARE = 0.15;

const RANK_MAP = { left: 58, right: 190, bottom: 20, maxHeight: 320, maxRow: 16 };

/** In a job of hundreds of ranks, a late cell covers its neighbours in order to be seen. */
const MIN_LATE_HEIGHT = 3;

/** A row gets its name and its figures if it is this high. */
const MIN_NAMED_ROW_HEIGHT = 12;

/** A period of one rank, and by how much a step of it is late.
 * @typedef {{period: Period, lateNs: number, use: string}} Cell */

/** @param {Period} period @param {string} use */
function useOfStep({ uses, steps }, use) {
  return (uses[use] || 0) / steps;
}

/** @param {Period} period */
function ownTimeOf(period) {
  return meanStepOf(period) - useOfStep(period, "communication");
}

/** Holds the periods of each member against the median member's, at the same steps.
 * @param {Member[]} members @returns {Cell[][]} */
function cellsOf(members) {
  /** @type {Map<number, Period | undefined>} */
  const usualAt = new Map();

  /** @param {number} step */
  const usualPeriod = (step) => {
    if (!usualAt.has(step)) {
      const all = members.flatMap(({ periods }) => periodAt(periods, step) || []);
      const median = medianOf(all.map(ownTimeOf));
      usualAt.set(step, all.find((period) => ownTimeOf(period) === median));
    }
    return usualAt.get(step);
  };

  return members.map(({ periods }) => periods.map((period) => {
    const usual = usualPeriod(period.first) || period;
    const excesses = Object.keys(period.uses).filter((use) => use !== "communication")
      .map((use) => /** @type {[string, number]} */ (
        [use, useOfStep(period, use) - useOfStep(usual, use)]));

    const lateNs = ownTimeOf(period) - ownTimeOf(usual);
    const isLate = lateNs >= meanStepOf(period) * MIN_LATE_SHARE && excesses.length > 0;
    return { period, lateNs: isLate ? lateNs : 0, use: isLate ? largestFirst(excesses)[0][0] : "" };
  }));
}

/** By how much a row's mean step is late, and for what mostly.
 * @param {Cell[]} cells */
function latenessOf(cells) {
  const totals = new Map();
  for (const { period, lateNs, use } of cells) addTo(totals, use, lateNs * period.steps);

  const steps = sumOf(cells.map(({ period }) => period.steps));
  return { ns: sumOf(totals.values()) / steps, use: largestFirst(totals)[0][0] };
}

class RankMap {
  /** @param {Member[]} members those that have steps, in order */
  constructor(members) {
    this.members = members;
    this.cells = cellsOf(members);
    this.canvas = query("#rank-map", HTMLCanvasElement);
    this.scale = new StepScale(0, 1, 0, 1);
    this.rowHeight = Math.min(RANK_MAP.maxRow, RANK_MAP.maxHeight / members.length);

    this.canvas.style.height = `${this.rowHeight * members.length + RANK_MAP.bottom}px`;
    this.canvas.onpointermove = (event) => showTip(event, this.tipAt(event));
    this.canvas.onpointerleave = hideTip;
    this.canvas.onclick = (event) => {
      const { row, step } = this.pointedAt(event);
      navigate({ step, process: members[row].name });
    };
    this.describe();
  }

  describe() {
    const uses = new Set(this.cells.flat().map((cell) => cell.use).filter(Boolean));

    byId("ranks").hidden = false;
    setChildren(query("#ranks small", HTMLElement),
      uses.size ? "a coloured cell is a rank that comes late" : "no rank comes late",
      "; click a cell to see its timeline");
    setChildren(query("#ranks .legend", HTMLElement),
      ...[...uses].map((use) => element("li", swatch(useColour(use)), `late: ${use}`)),
      element("li", swatch("wait-ranks"), "in time; the darker, the longer it is in collectives"));
  }

  /** Where rows are thinner than the pointer, it is the latest rank near it.
   * @param {MouseEvent} event */
  pointedAt({ offsetX, offsetY }) {
    const step = this.scale.step(offsetX);
    const reach = this.rowHeight < MIN_LATE_HEIGHT ? MIN_LATE_HEIGHT : 0;
    const [from, to] = [offsetY - reach, offsetY + reach]
      .map((y) => clamp(Math.floor(y / this.rowHeight), 0, this.members.length - 1));

    /** @param {number} row */
    const cellOf = (row) => this.cells[row].find((it) => step < it.period.first + it.period.steps);
    let row = from;
    for (let other = from; other <= to; other++)
      if ((cellOf(other)?.lateNs ?? 0) > (cellOf(row)?.lateNs ?? 0)) row = other;
    return { row, step, cell: cellOf(row) };
  }

  /** @param {MouseEvent} event @returns {Child[]} */
  tipAt(event) {
    const { row, cell } = this.pointedAt(event);
    if (!cell) return [];

    const late = cell.lateNs > 0 && `, ${duration(cell.lateNs)} after the median rank`;
    return [`${this.members[row].name}${late || ""}`, ...periodTip(cell.period)];
  }

  /** @param {number} row @returns {Band} */
  bandOf(row) {
    const top = Math.floor(row * this.rowHeight);
    const height = Math.max(1, Math.floor((row + 1) * this.rowHeight) - top);
    return { top, height: height > 5 ? height - 2 : height };
  }

  draw() {
    const { canvas, members, cells } = this;
    const ctx = clearCanvas(canvas);
    const first = Math.min(...members.map(({ periods }) => periods[0].first));
    const ends = members.map(({ periods }) => lastOf(periods).first + lastOf(periods).steps);
    const right = canvas.clientWidth - Math.min(RANK_MAP.right, canvas.clientWidth / 3);
    this.scale = new StepScale(first, Math.max(...ends), RANK_MAP.left, right);

    // The late cells come last, since a row of pixels may stand for several ranks.
    cells.forEach((ofRow, row) => ofRow.forEach(({ period }) => {
      const box = this.scale.box(period, this.bandOf(row));
      const share = useOfStep(period, "communication") / meanStepOf(period);
      fillBox(ctx, box, "side");
      fillBox(ctx, box, "wait-ranks", 0.1 + 0.8 * share);
    }));
    cells.forEach((ofRow, row) => ofRow.filter((cell) => cell.lateNs).forEach((cell) => {
      const { top, height } = this.bandOf(row);
      const box = this.scale.box(cell.period, { top, height: Math.max(height, MIN_LATE_HEIGHT) });
      const strength = cell.lateNs / meanStepOf(cell.period) / FULL_LATE_SHARE;
      fillBox(ctx, box, "side");
      fillBox(ctx, box, useColour(cell.use), clamp(strength, 0.3, 1));
    }));

    this.drawNames(ctx, right + 10);
    this.scale.drawNumbers(ctx, canvas.clientHeight - 8);
  }

  /** Names each row that there is room for, the latest ranks first.
   * @param {Context} ctx @param {number} x of the figures */
  drawNames(ctx, x) {
    const rows = this.cells.map((cells, row) => ({ row, ...latenessOf(cells) }));
    const spacing = this.rowHeight < MIN_NAMED_ROW_HEIGHT ? 2 * MIN_NAMED_ROW_HEIGHT : 0;
    /** @type {number[]} */
    const taken = [];

    for (const { row, ns, use } of rows.sort((a, b) => b.ns - a.ns)) {
      const { top, height } = this.bandOf(row);
      const y = Math.max(6, top + height / 2 + 0.5);
      if (taken.some((other) => Math.abs(other - y) < spacing)) continue;
      taken.push(y);

      const { name, periods } = this.members[row];
      const total = sumOf(periods.map((period) => meanStepOf(period) * period.steps));
      const isLate = ns >= (total / sumOf(periods.map((it) => it.steps))) * MIN_LATE_SHARE;
      const waits = percent(sumOf(periods.map(({ uses }) => uses.communication || 0)), total);
      const late = `${duration(ns)} late`;
      const wordings = isLate ? [`${late}: ${use}`, late] : [`${waits} in collectives`, waits];
      const colour = isLate ? "text" : "faint";

      setFont(ctx, 11, isLate ? 700 : 400);
      const names = [name, name.replace(/^\D+/, "")];
      drawText(ctx, fitText(ctx, names, RANK_MAP.left - 8), RANK_MAP.left - 8, y, "right", colour);
      drawText(ctx, fitText(ctx, wordings, this.canvas.clientWidth - x), x, y, "left", colour);
    }
  }
}
