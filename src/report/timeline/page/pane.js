// One run's timeline: its rows, their names, and the arrows between them. The canvas is only as
// tall as what shows of it, and stays put while a spacer scrolls beneath.

/** @typedef {Band & {lane: Lane}} Row */

const [THINNEST_ROW, TALLEST_ROW, RANGE_ROW] = [14, 100, 15];
const [ROW_GAP, EDGE] = [3, 4];

/** Room before a GPU's first lane, where the arrows run.
 * @param {number} rowHeight */
function groupGap(rowHeight) {
  return clamp(rowHeight * 0.7, 12, 36);
}

/** @param {Lane[]} lanes @param {number} rowHeight @param {Set<Lane>} featured @returns {Row[]} */
function stackRows(lanes, rowHeight, featured) {
  const hasThread = [...featured].some((lane) => lane.kind === "thread");
  let top = EDGE;
  return lanes.map((lane, i) => {
    const isMinor = lane.kind === "ranges" || (lane.depth && !featured.has(lane));
    const isBystander = lane.kind === "thread" && hasThread && !featured.has(lane);
    const most = isMinor ? RANGE_ROW : isBystander ? 24 : TALLEST_ROW;
    const height = clamp(rowHeight, featured.has(lane) && !isMinor ? 26 : 0, most);
    if (i && lane.gpu !== lanes[i - 1].gpu) top += groupGap(rowHeight);
    top += height + ROW_GAP;
    return { lane, top: top - height - ROW_GAP, height };
  });
}

/** @param {Row[]} rows */
function heightOf(rows) {
  const last = rows[rows.length - 1];
  return last ? last.top + last.height + EDGE : 0;
}

class Pane {
  /** @param {string} id */
  constructor(id) {
    this.scroller = part(`#${id} .lanes`, HTMLElement);
    this.canvas = part(`#${id} .lanes canvas`, HTMLCanvasElement);
    this.spacer = part(`#${id} .lanes div`, HTMLElement);
    /** @type {Row[]} */
    this.rows = [];
    /** What was last drawn.
     * @type {?Scene} */
    this.scene = null;
  }

  /** @param {Row[]} rows @param {number} room */
  arrange(rows, room) {
    const shown = Math.floor(Math.min(heightOf(rows), room));
    this.rows = rows;
    this.scroller.style.height = this.canvas.style.height = `${shown}px`;
    this.spacer.style.height = `${Math.floor(heightOf(rows)) - shown}px`;
  }

  /** Scrolls so that the first lane shows, and if possible the others.
   * @param {Lane[]} lanes */
  reveal(lanes) {
    for (const lane of [...lanes].reverse()) {
      const row = this.rows.find((it) => it.lane === lane);
      if (!row) continue;
      const least = row.top + row.height + EDGE - this.canvas.clientHeight;
      this.scroller.scrollTop = clamp(this.scroller.scrollTop, least, row.top - EDGE);
    }
  }

  /** @param {number} bar */
  rowOf(bar) {
    return this.rows.find(({ lane }) => bar >= lane.first && bar < lane.first + lane.count);
  }

  /** @param {number} gpu @returns {?Band} */
  bandOf(gpu) {
    const rows = this.rows.filter((row) => row.lane.gpu === gpu);
    return rows.length ? { top: rows[0].top, height: heightOf(rows) - EDGE - rows[0].top } : null;
  }

  visibleRows() {
    const top = this.scroller.scrollTop;
    const bottom = top + this.canvas.clientHeight;
    return this.rows.filter((row) => row.top < bottom && row.top + row.height > top);
  }

  /** @param {Omit<Scene, "pen">} subject @param {number[]} marked bars to point out */
  draw(subject, marked) {
    const pen = freshPen(this.canvas);
    const scene = (this.scene = { ...subject, pen });
    const rows = this.visibleRows();
    pen.translate(0, -this.scroller.scrollTop);
    scene.run.gaps.forEach((gaps, gpu) => {
      const band = this.bandOf(gpu);
      setFont(pen, band && band.height >= 34 ? 14 : 12, 600);
      if (band) drawGaps(scene, gaps, band);
    });
    for (const row of rows) {
      setFont(pen, row.height >= 34 ? 14 : row.height >= 18 ? 12 : 11, 500);
      drawLane(scene, row.lane, row);
    }
    const end = scene.scale.x(scene.run.end);
    line(pen, [end, 0, end, heightOf(this.rows)], "faint");
    if (!scene.run.index) for (const row of rows) this.drawArrows(scene, row);
    for (const bar of marked) this.pointOut(scene, bar);
    this.drawNames(scene, rows);
  }

  /** @param {Scene} scene @param {Row[]} rows */
  drawNames({ pen, chart }, rows) {
    pen.clearRect(0, this.scroller.scrollTop, GUTTER, this.canvas.clientHeight);
    rows.forEach(({ lane, top, height }, i) => {
      const y = top + height / 2 + 0.5;
      const isFirst = !i || rows[i - 1].lane.gpu !== lane.gpu;
      const group = isFirst ? chart.gpus[lane.gpu] || "Host" : "";
      setFont(pen, 13, 700);
      write(pen, group, 0, y, "left", "text");
      const room = GUTTER - 12 - pen.measureText(group).width;
      const name = lane.kind === "ranges" ? "ranges" : lane.name;
      const wordings = [name, name.replace(/ \(.*/, ""), name.replace(/^thread | stream$/, "")];
      setFont(pen, 11);
      if (!lane.depth) write(pen, fitting(pen, wordings, room), GUTTER - 8, y, "right", "faint");
    });
  }

  /** @param {Scene} scene @param {number} bar */
  boxOf({ scale, run }, bar) {
    const row = this.rowOf(bar);
    return row && scale.box(run.bars.start[bar], run.bars.end[bar], row);
  }

  /** The ends of an arrow from a wait to its work: upright, if they overlap in time.
   * @param {Scene} scene @param {number} bar */
  waitArrow(scene, bar) {
    const [from, to] = [this.boxOf(scene, bar), this.boxOf(scene, scene.chart.link[bar])];
    if (!from || !to || from.top === to.top) return null;
    const [left, right] = [Math.max(from.left, to.left), Math.min(from.right, to.right)];
    const x = Math.max((left + right) / 2, right - 18);
    const [fromY, toY] =
      from.top < to.top ? [from.top + from.height, to.top] : [from.top, to.top + to.height];
    return [clamp(x, from.left, from.right), fromY, clamp(x, to.left, to.right), toY];
  }

  /** @param {Scene} scene @param {Row} row */
  drawArrows(scene, { lane }) {
    /** @param {number} bar */
    const single = (bar) => {
      const isWide = waitedIn(scene.run, bar) > 10 * scene.scale.nsPerPixel;
      const ends = isWide && this.waitArrow(scene, bar);
      if (ends) arrow(scene.pen, ends, "faint", 1);
    };
    visit(scene.run.bars, lane.first, lane.first + lane.count, scene.scale, single, () => {});
  }

  /** Frames a bar, and follows its link: a wait to its work, and work back to its launch.
   * @param {Scene} scene @param {number} bar */
  pointOut(scene, bar) {
    const { pen, chart, run, scale } = scene;
    const box = this.boxOf(scene, bar);
    if (!box || run.bars.end[bar] < scale.from || run.bars.start[bar] > scale.to) return;
    if (!run.index || run.bars.end[bar] > run.bars.start[bar]) outline(pen, box, "text", 2);
    if (run.index) return; // the links are those of the recording
    const isWait = ["call", "held"].includes(labelOf(chart, bar).kind);
    const launch = !isWait && this.boxOf(scene, chart.link[bar]);
    if (launch)
      arrow(pen, [launch.left, launch.top + launch.height, box.left, box.top], "text", 1, [3, 3]);
    const ends = isWait && this.waitArrow(scene, bar);
    if (!ends) return;
    arrow(pen, ends, "text", 2);
    const awaited = labelOf(chart, chart.link[bar]);
    const name = awaited.kind === "kernel" ? `${awaited.name}()` : awaited.name;
    const where = labelOf(chart, bar).kind === "held" ? " on the default stream" : "";
    const isLegacy = laneOf(chart, chart.link[bar]).name === "default stream";
    const onRight = ends[2] < (GUTTER + scale.width) * 0.6;
    setFont(pen, 12, 600);
    const text = fitting(pen, [`waits for ${name}${isLegacy ? where : ""}`], 300);
    const y = ends[3] - Math.sign(ends[3] - ends[1]) * 12;
    write(pen, text, ends[2] + (onRight ? 10 : -10), y, onRight ? "left" : "right", "text", "page");
  }

  /** What lies at a point of the canvas: a bar, or else a gap's length.
   * @param {number} x @param {number} y @returns {{bar: number, idle: number}} */
  hit(x, y) {
    const top = y + this.scroller.scrollTop;
    const row = this.rows.find((it) => top >= it.top - 1 && top < it.top + it.height + 2);
    if (!this.scene || !row || x < GUTTER) return { bar: -1, idle: 0 };
    const { scale, run } = this.scene;
    const { first, count, gpu } = row.lane;
    const ns = scale.time(x);
    for (const reach of [0, 3 * scale.nsPerPixel]) {
      const bar = firstAbove(run.bars.end, ns - reach, first, first + count);
      if (bar < first + count && run.bars.start[bar] <= ns + reach) return { bar, idle: 0 };
    }
    const { start, end } = run.gaps[gpu] || newSpans(0);
    const gap = firstAbove(end, ns, 0, end.length);
    return { bar: -1, idle: start[gap] <= ns ? end[gap] - start[gap] : 0 };
  }
}
