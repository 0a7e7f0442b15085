// What frames the panes: both runs in full, the time axis, and the measure of the gain.

/** The host's waits over the GPU's work, in a thin band.
 * @param {Scene} scene @param {number} top */
function drawSummary(scene, top) {
  const { pen, scale, chart, run } = scene;
  const [host, gpu] = [{ top, height: 11 }, { top: top + 12, height: 11 }];
  fillBox(pen, scale.box(0, run.end, host), "host");
  for (const lane of chart.lanes) {
    /** @param {number} first @param {number} last */
    const draw = (first, last) => {
      const isHost = lane.kind === "thread";
      const before = isHost ? run.waitedBefore : run.bars.before;
      const bar = weightiest(before, first, last);
      if (before[last] === before[first] || labelOf(chart, bar).kind === "held") return;
      const until = run.bars.start[last - 1] + before[last] - before[last - 1];
      const box = snapped(scale.box(run.bars.start[first], until, isHost ? host : gpu));
      const share = (before[last] - before[first]) / scale.nsPerPixel / (box.right - box.left);
      const colour = isHost ? inkOfWait(chart, bar) : "kernel";
      const most = labelOf(chart, bar).kind === "untimed" ? 0.3 : 1;
      fillBox(pen, box, colour, clamp(share, 0.1, most));
    };
    if (lane.kind !== "ranges")
      visit(run.bars, lane.first, lane.first + lane.count, scale, (i) => draw(i, i + 1), draw);
  }
}

/** The wording that fits between a measure's arrowheads, or "".
 * @param {Pen} pen @param {Box} box @param {string[]} wordings */
function measureText(pen, box, wordings) {
  return fitting(pen, [...wordings, ""], box.right - box.left - 36);
}

/** A two-headed arrow around its words.
 * @param {Pen} pen @param {Box} box @param {string} text */
function drawMeasure(pen, box, text) {
  const [x, y] = [(box.left + box.right) / 2, box.top + box.height / 2];
  const half = text ? pen.measureText(text).width / 2 + 5 : 0;
  fillBox(pen, box, "chosen");
  write(pen, text, x, y, "center", "accent");
  if (box.right - box.left < 24) return;
  arrow(pen, [x - half, y, box.left, y], "accent", 1.5);
  arrow(pen, [x + half, y, box.right, y], "accent", 1.5);
}

class Overview {
  constructor() {
    this.canvas = part("#overview", HTMLCanvasElement);
    /** The runs as last drawn; panning only moves the frame over them.
     * @type {?HTMLCanvasElement} */
    this.picture = null;
    this.scale = new Scale(0, 1, 1);
  }

  /** @param {Pen} pen @param {Chart} chart @param {?Run} predicted */
  drawRuns(pen, chart, predicted) {
    const runs = predicted ? [chart.recorded, predicted] : [chart.recorded];
    const end = Math.max(1, ...runs.map((run) => run.end));
    const scale = (this.scale = new Scale(0, end, this.canvas.clientWidth));
    runs.forEach((run, i) => {
      const top = 5 + i * 33;
      drawSummary({ pen, scale, chart, run, matchesBefore: null }, top);
      setFont(pen, 12, 600);
      write(pen, i ? "Fixed" : "Whole run", 0, top + 12, "left", "text");
      setFont(pen, 12);
      write(pen, duration(run.end), GUTTER - 8, top + 12, "right", "faint");
    });
    if (!predicted || predicted.gain < end / 500) return;
    const box = scale.box(predicted.end, chart.recorded.end, { top: 38, height: 23 });
    const gain = duration(predicted.gain);
    setFont(pen, 13, 700);
    const text = measureText(pen, box, [`ends ${gain} sooner`, `${gain} sooner`]);
    drawMeasure(pen, box, text);
    setFont(pen, 12, 700);
    if (!text) write(pen, `ends ${gain} sooner`, scale.width, 70, "right", "accent");
  }

  /** @param {Chart} chart @param {?Run} predicted @param {number} from @param {number} to */
  draw(chart, predicted, from, to) {
    const pen = freshPen(this.canvas);
    if (!this.canvas.width || !this.canvas.height) return;
    if (this.picture) {
      pen.drawImage(this.picture, 0, 0, this.canvas.clientWidth, this.canvas.clientHeight);
    } else {
      this.drawRuns(pen, chart, predicted);
      this.picture = copyOf(this.canvas);
    }
    const frame = this.scale.box(from, to, { top: 2, height: 29 });
    outline(pen, { ...frame, right: Math.min(frame.right, this.scale.width - 1) }, "text", 1.5);
  }
}

/** @param {Scale} scale */
function drawAxis(scale) {
  const pen = freshPen(part("#axis", HTMLCanvasElement));
  const least = 110 * scale.nsPerPixel;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) || 10);
  setFont(pen, 11);
  line(pen, [GUTTER, 21.5, scale.width, 21.5], "line");
  const first = Math.max(0, Math.ceil(scale.from / step));
  for (let i = 0; i < scale.width / 100 && (first + i) * step < scale.to; i++) {
    const x = Math.round(scale.x((first + i) * step)) + 0.5;
    line(pen, [x, 8, x, 22], "line");
    const text = fitting(pen, [instant((first + i) * step, step), ""], scale.width - x - 4);
    write(pen, text, x + 4, 13, "left", "faint");
  }
}

/** Two moments that are the same point of the program: the ends of the runs if they are in view,
 * or else those of the last work in view.
 * @param {Chart} chart @param {Run} predicted @param {Scale} scale
 * @returns {?{what: string, before: number, after: number}} */
function landmark(chart, predicted, scale) {
  const { recorded } = chart;
  if (recorded.end <= scale.to)
    return { what: "the run ends", before: recorded.end, after: recorded.end - predicted.gain };
  let last = -1;
  for (const { kind, first, count } of chart.lanes) {
    const bar = firstAbove(recorded.bars.end, scale.to, first, first + count) - 1;
    if (kind === "stream" && bar >= first && labelOf(chart, bar).kind !== "held")
      last = last < 0 || recorded.bars.end[bar] > recorded.bars.end[last] ? bar : last;
  }
  if (last < 0 || recorded.bars.end[last] < scale.from) return null;
  const [before, after] = [recorded.bars.end[last], predicted.bars.end[last]];
  return { what: "the same work is done", before, after };
}

/** Shows under the predicted pane how far ahead it is, with lines up through the panes.
 * @param {Pane} above @param {Pane} below */
function drawGain(above, below) {
  const canvas = part("#gain", HTMLCanvasElement);
  const pen = freshPen(canvas);
  if (!above.scene || !below.scene) return;
  const { scale, chart } = above.scene;
  const mark = landmark(chart, below.scene.run, scale);
  const after = mark ? mark.after + scale.from - below.scene.scale.from : 0;
  const shows = mark && mark.before - after > 3 * scale.nsPerPixel;
  const words = shows ? `${duration(mark.before - after)} sooner` : "";
  canvas.setAttribute("aria-label", shows ? `${mark.what} ${words}` : "no gain in view");
  if (!shows) return;
  const box = scale.box(after, mark.before, { top: 2, height: 26 });
  box.left = Math.max(box.left, GUTTER);
  setFont(pen, 14, 700);
  const sentence = `${mark.what} ${words}`;
  const text = measureText(pen, box, [sentence, `done ${words}`]);
  const onRight = box.left < scale.width / 2;
  drawMeasure(pen, box, text);
  if (!text && onRight) write(pen, sentence, box.right + 6, 15, "left", "accent");
  else if (!text) write(pen, sentence, box.left - 6, 15, "right", "accent");
  /** @param {Pen} onto @param {Pane} pane @param {number} x */
  const plumb = (onto, pane, x) =>
    line(onto, [x, 0, x, heightOf(pane.rows)], "accent", 1.5, [5, 4]);
  plumb(above.scene.pen, above, box.right);
  plumb(below.scene.pen, below, box.right);
  if (box.left > GUTTER) plumb(below.scene.pen, below, box.left);
}
