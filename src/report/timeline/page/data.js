// Reads the blocks that html.c writes, and searches them. Times are nanoseconds; -1 is no index.

/** From the JSON report:
 * @typedef {{file: ?string, line: ?number, function: ?string, module: ?string}} Place
 * @typedef {{name: string, stream_name: string, site: ?Place, waited_ns: number}} Work
 * @typedef {{id: number, cause: string, severity: string, api: string, count: number,
 *   blocked_ns: number, saving_ns: number, upper_bound: boolean, start_up: boolean,
 *   pays_with: string[], message: string, evidence: string, details: string[], fix: string,
 *   command: ?string, site: ?Place, source: ?string, library: ?string, inside: ?string,
 *   range: ?string, processes: number, worst_process: string, stack: Place[],
 *   saving_alone_ns: number, waited_for: Work[]} & Extras} Finding
 * @typedef {{command: ?string, device: ?string, processes: number, wall_ns: number,
 *   judged_ns: number, host_wait_ns: number, gpu_busy_ns: number, overlap_ns: number,
 *   predicted_saving_ns: number, notices: string[], doubts: string[],
 *   findings: Finding[]} & Contents} Analysis
 */
/** From html.c:
 * @typedef {{shown: boolean, promises: boolean, percent: number, before: ?string,
 *   why: string}} Extras
 * @typedef {{worthFixing: boolean, upperBound: boolean, ranks: boolean, longestWaiter: string,
 *   charts: string[], extras: Extras[]}} Contents
 * @typedef {{kind: string, name: string, depth: number, gpu: number, first: number,
 *   count: number}} Lane
 * @typedef {{kind: string, state: string, name: string, site: string, detail: string,
 *   feature: number}} Label
 * @typedef {{finding: number, cause: string, bar: number, run: number, count: number,
 *   blocked: number, saving: number, alone: number}} Feature
 * @typedef {{end: number, gain: number, fixes: number}} RunOutline
 * @typedef {{bars: number, leftOut: number, mostPredicted: number, allFixed: number,
 *   gpus: string[], lanes: Lane[], labels: Label[], features: Feature[],
 *   runs: RunOutline[]}} Outline
 */
/** Unpacked. `before[i]` is the total length of all spans before the i-th.
 * @typedef {{start: Float64Array, end: Float64Array, before: Float64Array}} Spans
 * @typedef {RunOutline & {index: number, bars: Spans, waitedBefore: Float64Array,
 *   gaps: Spans[]}} Run
 * @typedef {Outline & {index: number, label: Uint32Array, link: Int32Array, recorded: Run}} Chart
 */

/** @param {string} id */
function unpack(id) {
  const text = atob(byId(id).textContent || "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")));
}

class Numbers {
  /** @param {ArrayBuffer} buffer */
  constructor(buffer) {
    this.bytes = new Uint8Array(buffer);
    this.at = 0;
  }

  /** Multiplies, because shifts would stop at 32 bits. */
  next() {
    let byte = this.bytes[this.at++];
    const isNegative = byte & 1;
    let value = (byte & 127) >> 1;
    for (let scale = 64; byte & 128; scale *= 128) {
      byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
    }
    return isNegative ? -1 - value : value;
  }
}

/** @param {number} count @returns {Spans} */
function newSpans(count) {
  const [start, end] = [new Float64Array(count), new Float64Array(count)];
  return { start, end, before: new Float64Array(count + 1) };
}

/** @param {Numbers} numbers */
function readGaps(numbers) {
  const gaps = newSpans(numbers.next());
  for (let i = 0, last = 0; i < gaps.start.length; i++) {
    gaps.start[i] = last + numbers.next();
    gaps.end[i] = last = gaps.start[i] + numbers.next();
    gaps.before[i + 1] = gaps.before[i] + last - gaps.start[i];
  }
  return gaps;
}

/** @param {Numbers} numbers @param {number} count
 * @param {?Spans} base what the numbers are differences from */
function readBars(numbers, count, base) {
  const { start, end, before } = newSpans(count);
  for (let i = 0; i < count; i++) start[i] = numbers.next();
  for (let i = 0, at = 0; i < count; i++) {
    at += start[i];
    start[i] = at + (base ? base.start[i] : 0);
    at += numbers.next();
    end[i] = at + (base ? base.end[i] : 0);
    before[i + 1] = before[i] + end[i] - start[i];
  }
  return { start, end, before };
}

/** @param {Outline & {index: number, recorded?: Run}} chart @param {number} index
 * @returns {Promise<Run>} */
async function loadRun(chart, index) {
  const numbers = new Numbers(await unpack(`run-${chart.index}-${index}`).arrayBuffer());
  const base = index ? chart.recorded : undefined;
  const bars = readBars(numbers, chart.bars, base ? base.bars : null);
  const waitedBefore = new Float64Array(chart.bars + 1);
  for (let i = 0; i < chart.bars; i++)
    waitedBefore[i + 1] = waitedBefore[i] + numbers.next() + (base ? waitedIn(base, i) : 0);
  const gaps = chart.gpus.map(() => readGaps(numbers));
  return { ...chart.runs[index], index, bars, waitedBefore, gaps };
}

/** @param {number} index @returns {Promise<Chart>} */
async function loadChart(index) {
  /** @type {Outline} */
  const outline = await unpack(`outline-${index}`).json();
  const numbers = new Numbers(await unpack(`bars-${index}`).arrayBuffer());
  const label = new Uint32Array(outline.bars);
  const link = new Int32Array(outline.bars);
  for (let i = 0; i < outline.bars; i++) label[i] = numbers.next();
  for (let i = 0, last = 0; i < outline.bars; i++) {
    const code = numbers.next();
    link[i] = code ? (last += (code - 1) / 2) : -1;
  }
  return { ...outline, index, label, link, recorded: await loadRun({ ...outline, index }, 0) };
}

/** @returns {Promise<Analysis>} */
async function loadAnalysis() {
  /** @type {Analysis} */
  const analysis = { ...(await unpack("report").json()), ...(await unpack("contents").json()) };
  analysis.findings.forEach((finding, i) => Object.assign(finding, analysis.extras[i]));
  analysis.charts = analysis.charts.map((name, i, names) =>
    (names.indexOf(name) < i ? `${name} (${i + 1})` : name)); // as when two runs are given
  return analysis;
}

/** The first index from `low` up to `high` whose value is above `value`, or `high`.
 * @param {ArrayLike<number>} sorted @param {number} value @param {number} low @param {number} high
 */
function firstAbove(sorted, value, low, high) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Of the items from `first` up to `last`, the one that holds the middle of their total: a long
 * one is likely to be picked.
 * @param {Float64Array} before @param {number} first
 * @param {number} last */
function weightiest(before, first, last) {
  return firstAbove(before, (before[first] + before[last]) / 2, first + 1, last) - 1;
}

/** @param {Run} run @param {number} bar */
function waitedIn(run, bar) {
  return run.waitedBefore[bar + 1] - run.waitedBefore[bar];
}

/** @param {Chart} chart @param {number} bar */
function labelOf(chart, bar) {
  return chart.labels[chart.label[bar]];
}

/** @param {Chart} chart @param {number} bar @returns {Feature | undefined} */
function featureOf(chart, bar) {
  return chart.features[labelOf(chart, bar).feature];
}

/** @param {Chart} chart @param {number} bar */
function laneOf(chart, bar) {
  return chart.lanes[chart.lanes.findIndex((lane) => bar < lane.first + lane.count)];
}

/** The bars that pass a test, in order of time.
 * @param {Chart} chart @param {(bar: number) => boolean} test */
function barsWhere(chart, test) {
  const found = [];
  for (let bar = 0; bar < chart.bars; bar++) if (test(bar)) found.push(bar);
  const { start } = chart.recorded.bars;
  return found.sort((a, b) => start[a] - start[b]);
}
