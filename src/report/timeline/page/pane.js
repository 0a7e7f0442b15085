// One run's timeline: its rows, their names, and the arrows between them. The canvas is only as
// tall as what shows of it, and stays in place while a spacer scrolls beneath it.

/** A narrower wait gets its arrow only when it is pointed at. */
const MIN_ARROWED_WIDTH = 10;

/** The pointer hits a bar from this far away, if nothing lies right under it. */
const HIT_TOLERANCE = 3;

/** The GPUs' rows stay in sight if they take no more than this share of the pane. */
const MAX_PINNED_SHARE = 0.45;

class Pane {
  /** @param {string} id */
  constructor(id) {
    this.scroller = query(`#${id} .lanes`, HTMLElement);
    this.canvas = query(`#${id} .lanes canvas`, HTMLCanvasElement);
    this.spacer = query(`#${id} .lanes div`, HTMLElement);

    /** @type {Row[]} */
    this.rows = [];
    this.pinnedHeight = 0;
    /** What was last drawn.
     * @type {?Scene} */
    this.scene = null;
  }

  /** @param {Row[]} rows @param {number} maxHeight */
  arrange(rows, maxHeight) {
    const shown = Math.floor(Math.min(heightOf(rows), maxHeight));

    const ofGpus = rows.filter((row) => row.lane.gpu >= 0);
    const pins = heightOf(rows) > maxHeight && heightOf(ofGpus) <= shown * MAX_PINNED_SHARE;

    for (const row of ofGpus) row.isPinned = pins;
    this.pinnedHeight = pins ? heightOf(ofGpus) : 0;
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
      if (!row || row.isPinned) continue;

      const atBottom = row.top + row.height + PANE_PADDING - this.canvas.clientHeight;
      const atTop = row.top - PANE_PADDING - this.pinnedHeight;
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
    const { scrollTop } = this.scroller;
    this.scene = scene;
    ctx.translate(0, -scrollTop);

    for (const row of this.rows) if (row.isPinned) row.top = row.home + scrollTop;
    const rows = this.visibleRows();

    this.drawRows(scene, rows.filter((row) => row.lane.gpu < 0));
    ctx.clearRect(0, scrollTop, this.canvas.clientWidth, this.pinnedHeight);
    if (isPredicted(scene.run))
      scene.run.gaps.forEach((gaps, gpu) => this.drawGapsOfGpu(scene, gaps, gpu));
    this.drawRows(scene, rows.filter((row) => row.lane.gpu >= 0));

    ctx.globalCompositeOperation = "destination-over";
    for (const row of this.rows) if (row.lane.kind === "idle") this.drawShadows(scene, row);
    ctx.globalCompositeOperation = "source-over";

    const runEnd = scene.scale.x(scene.run.end);
    if (scene.chart.whole) drawLine(ctx, [runEnd, 0, runEnd, heightOf(this.rows)], "faint");

    if (!isPredicted(scene.run)) for (const row of rows) this.drawWaitArrows(scene, row);
    for (const bar of highlighted) this.highlight(scene, bar);
    this.drawNames(scene, rows);
  }

  /** @param {Scene} scene @param {Row[]} rows */
  drawRows(scene, rows) {
    for (const row of rows) {
      setFont(scene.ctx, rowFontSize(row), isStacked(row.lane) ? 400 : 500);
      drawLane(scene, row.lane, row);
    }
  }

  /** Each gap casts its colour down behind the GPU's streams. If there is one GPU, it goes on
   * behind the host, and so marks what that did meanwhile.
   * @param {Scene} scene @param {Row} row */
  drawShadows(scene, { lane, top, height }) {
    const isAlone = this.rows.every((row) => row.lane.gpu < 0 || row.lane.gpu === lane.gpu);
    const last = lastOf(this.rows.filter((row) => isAlone || row.lane.gpu === lane.gpu));
    const bottom = last.top + last.height;

    drawIdleShadows(scene, lane, { top: top + height, height: bottom - top - height });
  }

  /** In a predicted run, a GPU's gaps have no causes, and lie behind all of its rows.
   * @param {Scene} scene @param {Spans} gaps @param {number} gpu */
  drawGapsOfGpu(scene, gaps, gpu) {
    const rows = this.rows.filter((row) => row.lane.gpu === gpu);
    if (!rows.length) return;

    const { top } = rows[0];
    const height = heightOf(rows) - PANE_PADDING - rows[0].home;
    setFont(scene.ctx, height >= 34 ? 13 : 12, 600);
    drawGaps(scene, gaps, { top, height });
  }

  /** Fills the gutter: "Host" or a GPU's name beside its first row, and each row's own name.
   * @param {Scene} scene @param {Row[]} visible */
  drawNames({ ctx, chart }, visible) {
    const uncovered = this.scroller.scrollTop + this.pinnedHeight;
    const rows = visible.filter((row) => row.isPinned || row.top + row.height / 2 > uncovered);
    ctx.clearRect(0, this.scroller.scrollTop, GUTTER, this.canvas.clientHeight);

    rows.forEach(({ lane, top, height }, i) => {
      const y = top + height / 2 + 0.5;
      let heading = "";
      if (i === 0 || rows[i - 1].lane.gpu !== lane.gpu) heading = chart.gpus[lane.gpu] || "Host";

      setFont(ctx, 13, 700);
      drawText(ctx, heading, 0, y, "left", "text");

      const wordings = rowNames(lane, rows[i - 1]?.lane);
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
    drawArrow(ctx, [launch.left, launch.top, box.left, box.top + box.height], "text", 1, [3, 3]);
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

    if (!isPredicted(run)) return nothing;

    const { start, end } = gapsOf(run, row.lane);
    const gap = firstAbove(end, ns, 0, end.length);
    if (start[gap] <= ns) return { bar: -1, idle: end[gap] - start[gap] };
    return nothing;
  }
}
