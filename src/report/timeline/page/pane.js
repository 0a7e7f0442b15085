// One run's timeline: its rows, their names, and the arrows between them. The canvas is only as
// tall as what shows of it, and stays in place while a spacer scrolls beneath it.

/** A lane at its place in a pane.
 * @typedef {Band & {lane: Lane}} Row */

const MIN_ROW_HEIGHT = 14;
const MAX_ROW_HEIGHT = 100;

// The lanes of the focus and of its link stay high enough for a caption. Other threads give way to
// them, and ranges and a stream's further lanes are always thin.
const MIN_FOCUSED_ROW_HEIGHT = 26;
const MAX_OTHER_THREAD_HEIGHT = 24;
const MAX_MINOR_ROW_HEIGHT = 15;

const ROW_GAP = 3;
const PANE_PADDING = 4;

/** A narrower wait gets its arrow only when it is pointed at. */
const MIN_ARROWED_WIDTH = 10;

/** The pointer hits a bar from this far away, if nothing lies right under it. */
const HIT_TOLERANCE = 3;

/** @param {Lane} lane @param {number} wanted @param {Set<Lane>} focused */
function rowHeight(lane, wanted, focused) {
  if (lane.kind === "ranges") return Math.min(wanted, MAX_MINOR_ROW_HEIGHT);
  if (focused.has(lane)) return Math.max(wanted, MIN_FOCUSED_ROW_HEIGHT);
  if (lane.depth) return Math.min(wanted, MAX_MINOR_ROW_HEIGHT);

  const isOtherThread = lane.kind === "thread" && [...focused].some((it) => it.kind === "thread");
  if (isOtherThread) return Math.min(wanted, MAX_OTHER_THREAD_HEIGHT);
  return wanted;
}

/** @param {Lane[]} lanes @param {number} wantedHeight @param {Set<Lane>} focused
 * @returns {Row[]} */
function stackRows(lanes, wantedHeight, focused) {
  // Before each GPU's first lane there is room for the arrows.
  const gpuGap = clamp(wantedHeight * 0.7, 12, 36);
  let top = PANE_PADDING;

  return lanes.map((lane, i) => {
    if (i && lane.gpu !== lanes[i - 1].gpu) top += gpuGap;

    const row = { lane, top, height: rowHeight(lane, wantedHeight, focused) };
    top += row.height + ROW_GAP;
    return row;
  });
}

/** @param {Row[]} rows */
function heightOf(rows) {
  const last = rows[rows.length - 1];
  if (!last) return 0;
  return last.top + last.height + PANE_PADDING;
}

/** @param {Row} row */
function rowFontSize({ height }) {
  if (height >= 34) return 14;
  if (height >= 18) return 12;
  return 11;
}

class Pane {
  /** @param {string} id */
  constructor(id) {
    this.scroller = query(`#${id} .lanes`, HTMLElement);
    this.canvas = query(`#${id} .lanes canvas`, HTMLCanvasElement);
    this.spacer = query(`#${id} .lanes div`, HTMLElement);

    /** @type {Row[]} */
    this.rows = [];
    /** What was last drawn.
     * @type {?Scene} */
    this.scene = null;
  }

  /** @param {Row[]} rows @param {number} maxHeight */
  arrange(rows, maxHeight) {
    const shown = Math.floor(Math.min(heightOf(rows), maxHeight));

    this.rows = rows;
    this.scroller.style.height = `${shown}px`;
    this.canvas.style.height = `${shown}px`;
    this.spacer.style.height = `${Math.floor(heightOf(rows)) - shown}px`;
  }

  /** Scrolls so that the first lane shows, and if possible the others.
   * @param {Lane[]} lanes */
  reveal(lanes) {
    for (const lane of [...lanes].reverse()) {
      const row = this.rows.find((it) => it.lane === lane);
      if (!row) continue;

      const atBottom = row.top + row.height + PANE_PADDING - this.canvas.clientHeight;
      const atTop = row.top - PANE_PADDING;
      this.scroller.scrollTop = clamp(this.scroller.scrollTop, atBottom, atTop);
    }
  }

  /** @param {number} bar */
  rowOf(bar) {
    return this.rows.find(({ lane }) => bar >= lane.first && bar < lane.first + lane.count);
  }

  /** @param {Scene} scene @param {number} bar */
  boxOf({ scale, run }, bar) {
    const row = this.rowOf(bar);
    return row && scale.box(run.bars.start[bar], run.bars.end[bar], row);
  }

  visibleRows() {
    const top = this.scroller.scrollTop;
    const bottom = top + this.canvas.clientHeight;
    return this.rows.filter((row) => row.top < bottom && row.top + row.height > top);
  }

  /** @param {Omit<Scene, "ctx">} content @param {number[]} highlighted bars */
  draw(content, highlighted) {
    const ctx = clearCanvas(this.canvas);
    const scene = { ...content, ctx };
    const rows = this.visibleRows();
    this.scene = scene;
    ctx.translate(0, -this.scroller.scrollTop);

    scene.run.gaps.forEach((gaps, gpu) => this.drawGapsOfGpu(scene, gaps, gpu));
    for (const row of rows) {
      setFont(ctx, rowFontSize(row), 500);
      drawLane(scene, row.lane, row);
    }

    const runEnd = scene.scale.x(scene.run.end);
    drawLine(ctx, [runEnd, 0, runEnd, heightOf(this.rows)], "faint");

    if (!isPredicted(scene.run)) for (const row of rows) this.drawWaitArrows(scene, row);
    for (const bar of highlighted) this.highlight(scene, bar);
    this.drawNames(scene, rows);
  }

  /** A GPU's gaps lie behind all of its rows.
   * @param {Scene} scene @param {Spans} gaps @param {number} gpu */
  drawGapsOfGpu(scene, gaps, gpu) {
    const rows = this.rows.filter((row) => row.lane.gpu === gpu);
    if (!rows.length) return;

    const { top } = rows[0];
    const height = heightOf(rows) - PANE_PADDING - top;
    setFont(scene.ctx, height >= 34 ? 14 : 12, 600);
    drawGaps(scene, gaps, { top, height });
  }

  /** Fills the gutter: "Host" or a GPU's name beside its first row, and each row's own name.
   * @param {Scene} scene @param {Row[]} rows */
  drawNames({ ctx, chart }, rows) {
    ctx.clearRect(0, this.scroller.scrollTop, GUTTER, this.canvas.clientHeight);

    rows.forEach(({ lane, top, height }, i) => {
      const y = top + height / 2 + 0.5;
      let heading = "";
      if (i === 0 || rows[i - 1].lane.gpu !== lane.gpu) heading = chart.gpus[lane.gpu] || "Host";

      setFont(ctx, 13, 700);
      drawText(ctx, heading, 0, y, "left", "text");
      if (lane.depth) return;

      // "thread 40 (main)" shrinks to "thread 40", and "default stream" to "default".
      const name = lane.kind === "ranges" ? "ranges" : lane.name;
      const wordings = [name, name.replace(/ \(.*/, ""), name.replace(/^thread | stream$/, "")];
      const width = GUTTER - 12 - ctx.measureText(heading).width;
      setFont(ctx, 11);
      drawText(ctx, fitText(ctx, wordings, width), GUTTER - 8, y, "right", "faint");
    });
  }

  /** The ends of the arrow from a wait to the work that it waited for, or null. If the two overlap
   * in time, the arrow is upright and stands near the end of the overlap.
   * @param {Scene} scene @param {number} bar */
  waitArrowEnds(scene, bar) {
    const wait = this.boxOf(scene, bar);
    const work = this.boxOf(scene, scene.chart.link[bar]);
    if (!wait || !work || wait.top === work.top) return null;

    const left = Math.max(wait.left, work.left);
    const right = Math.min(wait.right, work.right);
    const x = Math.max((left + right) / 2, right - 18);
    const fromX = clamp(x, wait.left, wait.right);
    const toX = clamp(x, work.left, work.right);

    if (wait.top < work.top) return [fromX, wait.top + wait.height, toX, work.top];
    return [fromX, wait.top, toX, work.top + work.height];
  }

  /** @param {Scene} scene @param {Row} row */
  drawWaitArrows(scene, { lane }) {
    const { ctx, scale, run } = scene;

    /** @param {number} bar */
    const onSingle = (bar) => {
      if (waitedIn(run, bar) <= MIN_ARROWED_WIDTH * scale.nsPerPixel) return;

      const ends = this.waitArrowEnds(scene, bar);
      if (ends) drawArrow(ctx, ends, "faint", 1);
    };
    visit(run.bars, lane.first, lane.first + lane.count, scale, onSingle, () => {});
  }

  /** Frames a bar, and shows its link: from a wait to its work, or to work from its launch.
   * @param {Scene} scene @param {number} bar */
  highlight(scene, bar) {
    const { ctx, chart, run, scale } = scene;
    const box = this.boxOf(scene, bar);
    const start = run.bars.start[bar];
    const end = run.bars.end[bar];
    if (!box || end < scale.from || start > scale.to) return;

    // Links are those of the recording, and a bar that the fix has removed gets no frame.
    if (isPredicted(run)) {
      if (end > start) strokeBox(ctx, box, "text", 2);
      return;
    }

    strokeBox(ctx, box, "text", 2);
    const { kind } = labelOf(chart, bar);
    if (kind === "call" || kind === "held") {
      this.drawCaptionedWaitArrow(scene, bar);
      return;
    }

    const launch = this.boxOf(scene, chart.link[bar]);
    if (!launch) return;
    drawArrow(ctx, [launch.left, launch.top + launch.height, box.left, box.top], "text", 1, [3, 3]);
  }

  /** @param {Scene} scene @param {number} bar */
  drawCaptionedWaitArrow(scene, bar) {
    const { ctx, chart, scale } = scene;
    const ends = this.waitArrowEnds(scene, bar);
    if (!ends) return;
    drawArrow(ctx, ends, "text", 2);

    const work = chart.link[bar];
    let text = `waits for ${labelOf(chart, work).name}`;
    if (labelOf(chart, work).kind === "kernel") text += "()";
    if (labelOf(chart, bar).kind === "held" && laneOf(chart, work).name === "default stream")
      text += " on the default stream";

    setFont(ctx, 12, 600);
    text = fitText(ctx, [text], 300);

    // The caption stands beside the arrow's tip, on the side that has more room.
    const [, tailY, tipX, tipY] = ends;
    const y = tipY - Math.sign(tipY - tailY) * 12;
    const hasRoomOnRight = tipX < (GUTTER + scale.width) * 0.6;
    if (hasRoomOnRight) drawText(ctx, text, tipX + 10, y, "left", "text", "page");
    else drawText(ctx, text, tipX - 10, y, "right", "text", "page");
  }

  /** What lies at a point of the canvas: a bar, or else a gap of the length `idle`, or neither.
   * @param {number} x @param {number} y @returns {{bar: number, idle: number}} */
  hit(x, y) {
    const nothing = { bar: -1, idle: 0 };
    const top = y + this.scroller.scrollTop;
    const row = this.rows.find((it) => top >= it.top - 1 && top < it.top + it.height + 2);
    if (!this.scene || !row || x < GUTTER) return nothing;

    const { scale, run } = this.scene;
    const laneEnd = row.lane.first + row.lane.count;
    const ns = scale.time(x);
    for (const tolerance of [0, HIT_TOLERANCE * scale.nsPerPixel]) {
      const bar = firstAbove(run.bars.end, ns - tolerance, row.lane.first, laneEnd);
      if (bar < laneEnd && run.bars.start[bar] <= ns + tolerance) return { bar, idle: 0 };
    }

    const { start, end } = gapsOf(run, row.lane);
    const gap = firstAbove(end, ns, 0, end.length);
    if (start[gap] <= ns) return { bar: -1, idle: end[gap] - start[gap] };
    return nothing;
  }
}
