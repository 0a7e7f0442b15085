// What surrounds the panes: an overview of both runs in full, the time axis, and the arrow that
// measures the gain.

const MIN_TICK_SPACING = 110;

/** A smaller share of the run is a pixel or two in the overview, and is not marked there. */
const MIN_OVERVIEW_GAIN = 1 / 500;

/** Nor is a gain in the panes that is no wider than this. */
const MIN_GAIN_WIDTH = 3;

/** Draws a thread's waits, or a stream's work, into a thin band that all lanes of its kind share.
 * @param {Scene} scene @param {Lane} lane @param {Band} band */
function drawLaneSummary({ ctx, scale, chart, run }, lane, band) {
  const isHost = lane.kind === "thread";
  const sums = isHost ? run.waitSums : run.bars.lengthSums;

  /** @param {number} first @param {number} last */
  const draw = (first, last) => {
    const total = sums[last] - sums[first];
    const bar = weightedMedian(sums, first, last);
    const { kind } = labelOf(chart, bar);
    if (!total || kind === "held") return;

    const end = run.bars.start[last - 1] + sums[last] - sums[last - 1];
    const box = snapped(scale.box(run.bars.start[first], end, band));
    const density = total / scale.nsPerPixel / widthOf(box);

    // Work without a record stays pale, since it may not have run.
    const maxAlpha = kind === "untimed" ? 0.3 : 1;
    const colour = isHost ? colourOfWait(chart, bar) : "kernel";
    fillBox(ctx, box, colour, clamp(density, 0.1, maxAlpha));
  };
  visit(run.bars, lane.first, lane.first + lane.count, scale, (i) => draw(i, i + 1), draw);
}

/** Draws a whole run as two bands, the host's waits over the GPU's work, after its name and length.
 * @param {Scene} scene @param {string} name @param {number} top */
function drawRunSummary(scene, name, top) {
  const { ctx, scale, chart, run } = scene;
  const hostBand = { top, height: 11 };
  const gpuBand = { top: top + 12, height: 11 };

  fillBox(ctx, scale.box(0, run.end, hostBand), "host");
  for (const lane of chart.lanes) {
    if (lane.kind === "thread") drawLaneSummary(scene, lane, hostBand);
    if (lane.kind === "stream") drawLaneSummary(scene, lane, gpuBand);
  }

  setFont(ctx, 12, 600);
  drawText(ctx, name, 0, top + 12, "left", "text");
  setFont(ctx, 12);
  drawText(ctx, duration(run.end), GUTTER - 8, top + 12, "right", "faint");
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
    const end = Math.max(1, chart.recorded.end, predicted ? predicted.end : 0);
    const scale = new Scale(0, end, this.canvas.clientWidth);
    const scene = { ctx, scale, chart, matchSums: null };
    this.scale = scale;

    drawRunSummary({ ...scene, run: chart.recorded }, "Whole run", 5);
    if (!predicted) return;

    drawRunSummary({ ...scene, run: predicted }, "Fixed", 38);
    if (predicted.gain < end * MIN_OVERVIEW_GAIN) return;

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
    frame.right = Math.min(frame.right, this.scale.width - 1);
    strokeBox(ctx, frame, "text", 1.5);
  }
}

/** The time between ticks: 1, 2 or 5 times a power of ten.
 * @param {Scale} scale */
function tickStep(scale) {
  const min = MIN_TICK_SPACING * scale.nsPerPixel;
  const decade = 10 ** Math.floor(Math.log10(min));
  return decade * ([1, 2, 5].find((factor) => factor * decade >= min) || 10);
}

/** @param {Scale} scale */
function drawAxis(scale) {
  const ctx = clearCanvas(query("#axis", HTMLCanvasElement));
  setFont(ctx, 11);
  drawLine(ctx, [GUTTER, 21.5, scale.width, 21.5], "line");

  const step = tickStep(scale);
  const first = Math.max(0, Math.ceil(scale.from / step));
  for (let i = 0; i < scale.width / MIN_TICK_SPACING; i++) {
    const ns = (first + i) * step;
    if (ns >= scale.to) break;

    const x = Math.round(scale.x(ns)) + 0.5;
    const text = fitText(ctx, [instant(ns, step), ""], scale.width - x - 4);
    drawLine(ctx, [x, 8, x, 22], "line");
    drawText(ctx, text, x + 4, 13, "left", "faint");
  }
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
  if (recorded.end <= scale.to)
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
