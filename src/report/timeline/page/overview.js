// What surrounds the panes: an overview of both runs in full, the time axis, and the arrow that
// measures the gain.

const MIN_TICK_SPACING = 110;
const AXIS_HEIGHT = 22;
const STEPS_HEIGHT = 22;

/** Narrower steps would be a grey band. */
const MIN_STEP_WIDTH = 4;

/** A smaller share of the run is a pixel or two in the overview, and is not marked there. */
const MIN_OVERVIEW_GAIN = 1 / 500;

/** Nor is a gain in the panes that is no wider than this. */
const MIN_GAIN_WIDTH = 3;

/** For each colour, the share that it has of each column's time. A thread counts with its waits,
 * and a GPU with what is known to be work or idling.
 * @param {Scene} scene @param {Lane[]} lanes */
function sharesByColour({ scale, chart, run }, lanes) {
  const colours = chart.labels.map((label) =>
    (["held", "untimed"].includes(label.kind) ? "" : colourOfLabel(label)));
  /** @type {Map<string, Float32Array>} */
  const shares = new Map();

  for (const { kind, first, count } of lanes) {
    for (let bar = first; bar < first + count; bar++) {
      const start = run.bars.start[bar];
      const end = kind === "thread" ? start + waitedIn(run, bar) : run.bars.end[bar];
      if (end === start || !colours[chart.label[bar]]) continue;

      const colour = kind === "thread" ? colourOfWait(chart, bar) : colours[chart.label[bar]];
      const columns = shares.get(colour) || new Float32Array(scale.width);
      const left = Math.max(scale.x(start), GUTTER);
      const right = Math.min(scale.x(end), scale.width);

      shares.set(colour, columns);
      for (let x = Math.floor(left); x < right; x++)
        columns[x] += Math.min(right, x + 1) - Math.max(left, x);
    }
  }
  return shares;
}

/** Fills each column of a band from the bottom, with each colour by its share.
 * @param {Scene} scene @param {Lane[]} lanes @param {Band} band @param {number} layers how many
 * GPUs the lanes belong to */
function drawShares(scene, lanes, band, layers) {
  const { ctx, scale } = scene;
  const filled = new Float32Array(scale.width);
  for (const [colour, columns] of sharesByColour(scene, lanes))
    columns.forEach((sum, x) => {
      const share = sum / layers;
      const height = Math.min(share, 1 - filled[x]) * band.height;
      const top = band.top + band.height * (1 - filled[x]) - height;

      if (height > 0) fillBox(ctx, { left: x, right: x + 1, top, height }, colour);
      filled[x] += share;
    });
}

/** Draws a run as two bands, the GPU over the host's waits, after its name and length.
 * @param {Scene} scene @param {string} name @param {number} top */
function drawRunSummary(scene, name, top) {
  const { ctx, scale, chart, run } = scene;
  const hostBand = { top: top + 18, height: 5 };

  /** @param {string} kind */
  const lanesOf = (kind) => chart.lanes.filter((lane) => lane.kind === kind);
  const ofGpus = [...lanesOf("stream"), ...(isPredicted(run) ? [] : lanesOf("idle"))];
  const gpus = new Set(ofGpus.map((lane) => lane.gpu)).size;

  fillBox(ctx, scale.box(scale.from, run.end, hostBand), "host");
  drawShares(scene, lanesOf("thread"), hostBand, 1);
  drawShares(scene, ofGpus, { top, height: 17 }, gpus);

  setFont(ctx, 12, 600);
  drawText(ctx, name, 0, top + 12, "left", "text");
  setFont(ctx, 12);
  drawText(ctx, duration(run.end - scale.from), GUTTER - 8, top + 12, "right", "faint");
}

/** Where an overview begins. A start-up that is longer than all the rest would squeeze that, and is
 * left out up to a little before the GPU's first work.
 * @param {Chart} chart */
function overviewStart(chart) {
  const [firstWork] = workBounds(chart);
  const rest = chart.recorded.end - firstWork;
  return firstWork - chart.start > rest ? firstWork - rest / 50 : chart.start;
}

/** @param {Chart} chart */
function overviewName(chart) {
  if (!chart.whole) return "This clip";
  return overviewStart(chart) ? "The last" : "Whole run";
}

/** Draws a two-headed arrow across a box, around the first wording that fits between its heads.
 * Returns whether one did.
 * @param {Context} ctx @param {Box} box @param {string[]} wordings */
function drawMeasure(ctx, box, wordings) {
  const text = fitText(ctx, [...wordings, ""], widthOf(box) - 36);
  const x = (box.left + box.right) / 2;
  const y = box.top + box.height / 2;

  fillBox(ctx, box, "chosen");
  drawText(ctx, text, x, y, "center", "accent");

  const hasRoomForHeads = widthOf(box) >= 24;
  if (hasRoomForHeads) {
    const halfText = text ? ctx.measureText(text).width / 2 + 5 : 0;
    drawArrow(ctx, [x - halfText, y, box.left, y], "accent", 1.5);
    drawArrow(ctx, [x + halfText, y, box.right, y], "accent", 1.5);
  }
  return text !== "";
}

class Overview {
  constructor() {
    this.canvas = query("#overview", HTMLCanvasElement);
    this.scale = new Scale(0, 1, 1);

    /** The runs as last drawn. Panning and zooming only move the frame over them.
     * @type {?HTMLCanvasElement} */
    this.cached = null;
  }

  invalidate() {
    this.cached = null;
  }

  /** @param {Context} ctx @param {Chart} chart @param {?Run} predicted */
  drawRuns(ctx, chart, predicted) {
    const start = overviewStart(chart);
    const end = Math.max(start + 1, chart.recorded.end, predicted ? predicted.end : 0);
    const scale = new Scale(start, end, this.canvas.clientWidth);
    const scene = { ctx, scale, chart, matchSums: null };
    this.scale = scale;

    drawRunSummary({ ...scene, run: chart.recorded }, overviewName(chart), 5);
    if (!predicted) return;

    drawRunSummary({ ...scene, run: predicted }, "Fixed", 38);
    if (predicted.gain < (end - start) * MIN_OVERVIEW_GAIN) return;

    const box = scale.box(predicted.end, chart.recorded.end, { top: 38, height: 23 });
    const sooner = `${duration(predicted.gain)} sooner`;
    setFont(ctx, 13, 700);
    if (drawMeasure(ctx, box, [`ends ${sooner}`, sooner])) return;

    setFont(ctx, 12, 700);
    drawText(ctx, `ends ${sooner}`, scale.width, 70, "right", "accent");
  }

  /** Draws the runs, with a frame around the time that the panes show.
   * @param {Chart} chart @param {?Run} predicted @param {number} from @param {number} to */
  draw(chart, predicted, from, to) {
    const ctx = clearCanvas(this.canvas);
    if (!this.canvas.width || !this.canvas.height) return;

    if (this.cached) {
      ctx.drawImage(this.cached, 0, 0, this.canvas.clientWidth, this.canvas.clientHeight);
    } else {
      this.drawRuns(ctx, chart, predicted);
      this.cached = copyOf(this.canvas);
    }

    const frame = this.scale.box(from, to, { top: 2, height: 29 });
    frame.left = Math.max(frame.left, GUTTER);
    frame.right = Math.min(frame.right, this.scale.width - 1);
    strokeBox(ctx, frame, "text", 1.5);
  }
}

/** The next number that is 1, 2 or 5 times a power of ten.
 * @param {number} min */
function roundStep(min) {
  const decade = 10 ** Math.floor(Math.log10(min));
  return decade * ([1, 2, 5].find((factor) => factor * decade >= min) || 10);
}

/** The time between ticks.
 * @param {Scale} scale */
function tickStep(scale) {
  return roundStep(MIN_TICK_SPACING * scale.nsPerPixel);
}

/** Draws each step in view as a box with its number and its length.
 * @param {Context} ctx @param {Scale} scale @param {Chart} chart @param {number} chosen */
function drawSteps(ctx, scale, { bounds, firstStep }, chosen) {
  const band = { top: AXIS_HEIGHT + 2, height: STEPS_HEIGHT - 4 };
  let i = Math.max(0, firstAbove(bounds, scale.from, 0, bounds.length) - 1);

  while (i + 1 < bounds.length && bounds[i] < scale.to) {
    const box = snapped(scale.box(bounds[i], bounds[i + 1], band));

    if (widthOf(box) >= MIN_STEP_WIDTH) {
      const step = grouped(firstStep + i);
      const isChosen = firstStep + i === chosen;
      const wordings = [`step ${step}  ·  ${duration(bounds[i + 1] - bounds[i])}`, `step ${step}`];

      box.left = Math.max(box.left + 1, GUTTER);
      fillBox(ctx, box, isChosen ? "chosen" : "side");
      setFont(ctx, 11, isChosen ? 600 : 400);
      caption(ctx, box, [...wordings, step, ""], isChosen ? "accent" : "faint");
    }

    // No more than one step a pixel is looked at.
    i = Math.max(i + 1, firstAbove(bounds, bounds[i] + scale.nsPerPixel, i, bounds.length) - 1);
  }
}

/** The times count from the start of the run, of which the chart may be a later part.
 * @param {Scale} scale @param {Chart} chart @param {number} chosenStep */
function drawAxis(scale, chart, chosenStep) {
  const ctx = clearCanvas(query("#axis", HTMLCanvasElement));
  setFont(ctx, 11);
  drawLine(ctx, [GUTTER, AXIS_HEIGHT - 0.5, scale.width, AXIS_HEIGHT - 0.5], "line");

  const step = tickStep(scale);
  const first = Math.max(0, Math.ceil((scale.from + chart.offset) / step));
  for (let i = 0; i < scale.width / MIN_TICK_SPACING; i++) {
    const ns = (first + i) * step;
    if (ns - chart.offset >= scale.to) break;

    const x = Math.round(scale.x(ns - chart.offset)) + 0.5;
    const text = fitText(ctx, [instant(ns, step), ""], scale.width - x - 4);
    drawLine(ctx, [x, 8, x, AXIS_HEIGHT], "line");
    drawText(ctx, text, x + 4, 13, "left", "faint");
  }
  drawSteps(ctx, scale, chart, chosenStep);
}

/** The bar of GPU work that is the last to end within the view, or -1.
 * @param {Chart} chart @param {Scale} scale */
function lastWorkInView(chart, scale) {
  const { end } = chart.recorded.bars;
  let last = -1;

  for (const { kind, first, count } of chart.lanes) {
    if (kind !== "stream") continue;

    const bar = firstAbove(end, scale.to, first, first + count) - 1;
    if (bar < first || end[bar] < scale.from || labelOf(chart, bar).kind === "held") continue;
    if (last < 0 || end[bar] > end[last]) last = bar;
  }
  return last;
}

/** One point of the program, with the time at which each run reaches it: the end of the run if that
 * is in view, or else the end of the last work in view.
 * @param {Chart} chart @param {Run} predicted @param {Scale} scale
 * @returns {?{what: string, before: number, after: number}} */
function comparisonPoint(chart, predicted, scale) {
  const { recorded } = chart;
  if (recorded.end <= scale.to && chart.whole)
    return { what: "the run ends", before: recorded.end, after: recorded.end - predicted.gain };

  const bar = lastWorkInView(chart, scale);
  if (bar < 0) return null;
  return {
    what: "the same work is done",
    before: recorded.bars.end[bar],
    after: predicted.bars.end[bar],
  };
}

/** Draws a dashed line down through a pane.
 * @param {Pane} pane @param {number} x */
function drawGuide({ scene, rows }, x) {
  if (scene) drawLine(scene.ctx, [x, 0, x, heightOf(rows)], "accent", 1.5, [5, 4]);
}

/** Shows under the predicted pane how far it is ahead of the recorded one.
 * @param {Pane} recorded @param {Pane} predicted */
function drawGain(recorded, predicted) {
  const canvas = query("#gain", HTMLCanvasElement);
  const ctx = clearCanvas(canvas);
  canvas.setAttribute("aria-label", "no gain in view");
  if (!recorded.scene || !predicted.scene) return;

  const { scale, chart } = recorded.scene;
  const point = comparisonPoint(chart, predicted.scene.run, scale);
  if (!point) return;

  // The predicted run may be shifted to line up, and then only the gain since that point shows.
  const after = point.after + scale.from - predicted.scene.scale.from;
  const gain = point.before - after;
  if (gain <= MIN_GAIN_WIDTH * scale.nsPerPixel) return;

  const sooner = `${duration(gain)} sooner`;
  const sentence = `${point.what} ${sooner}`;
  const box = scale.box(after, point.before, { top: 2, height: 26 });
  box.left = Math.max(box.left, GUTTER);
  canvas.setAttribute("aria-label", sentence);

  setFont(ctx, 14, 700);
  if (!drawMeasure(ctx, box, [sentence, `done ${sooner}`])) {
    if (box.left < scale.width / 2) drawText(ctx, sentence, box.right + 6, 15, "left", "accent");
    else drawText(ctx, sentence, box.left - 6, 15, "right", "accent");
  }

  drawGuide(recorded, box.right);
  drawGuide(predicted, box.right);
  if (box.left > GUTTER) drawGuide(predicted, box.left);
}
