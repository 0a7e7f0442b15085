// Gives lanes their places in a pane. The GPUs come first, each with its idling over its streams.
// Under them is what each thread did meanwhile: its CUDA calls, its ranges, and its stack.

/** A lane at its place. A pinned row stays in sight while the others scroll: its `top` is then
 * below its `home`.
 * @typedef {Band & {lane: Lane, home: number, isPinned: boolean}} Row */

const MIN_ROW_HEIGHT = 14;
const MAX_ROW_HEIGHT = 64;

// The lanes of the focus and of its link stay high enough for a caption, as does the idling. Other
// threads give way to them, and ranges, frames and a stream's further lanes are always thin.
const MIN_FOCUSED_ROW_HEIGHT = 26;
const MAX_IDLE_ROW_HEIGHT = 44;
const MAX_OTHER_THREAD_HEIGHT = 24;
const MAX_MINOR_ROW_HEIGHT = 15;
const MAX_FRAME_ROW_HEIGHT = 22;

/** Unless there are more of them than this, threads and streams keep that height too. */
const MAX_TALL_ROWS = 6;

/** So many frames are shown of those that last through the view, but for this share at each end. */
const MAX_LASTING_FRAMES = 2;
const COVERING_MARGIN = 0.05;

/** Nested bars that fill less of the view are slivers. Zooming in brings their lane. */
const MIN_NESTED_SHARE = 0.03;

/** A thread with a smaller share of the calls is a helper. */
const MIN_BUSY_THREAD_SHARE = 0.02;

const ROW_GAP = 3;
const THREAD_GAP = 10;
const PANE_PADDING = 4;

/** Whether a predicted run has times for a lane's bars.
 * @param {Lane} lane */
function isReplayed({ kind }) {
  return kind === "thread" || kind === "stream";
}

/** @param {Lane} lane */
function isStacked({ kind }) {
  return kind === "ranges" || kind === "frames";
}

/** The number of each thread's CUDA calls, by its name.
 * @param {Lane[]} lanes */
function callsByThread(lanes) {
  const calls = new Map();

  for (const { kind, name, count, gpu } of lanes)
    if (gpu < 0) addTo(calls, name, kind === "thread" ? count : 0);
  return calls;
}

/** A lane takes room if it has a bar in a span of time; one of nested bars, if it has enough.
 * @param {Chart} chart @param {Lane} lane @param {number} from @param {number} to */
function takesRoom({ recorded }, lane, from, to) {
  const [first, last] = barsWithin(recorded, lane, from, to);
  const { lengthSums } = recorded.bars;

  if (!isStacked(lane) || !lane.depth) return last > first;
  return lengthSums[last] - lengthSums[first] >= (to - from) * MIN_NESTED_SHARE;
}

/** The label of the bar that covers all of a span of time in a lane, or null.
 * @param {Chart} chart @param {Lane} lane @param {number} from @param {number} to */
function coveringLabel(chart, { first, count }, from, to) {
  const { start, end } = chart.recorded.bars;
  const bar = firstAbove(end, from, first, first + count);
  return bar < first + count && start[bar] <= from && end[bar] >= to ? labelOf(chart, bar) : null;
}

/** The lanes of a thread's stack that tell something about a span of time. Of the frames that last
 * all through it, those are the innermost few and the user's innermost.
 * @param {Chart} chart @param {Lane[]} stack @param {number} from @param {number} to */
function tellingFrames(chart, stack, from, to) {
  const margin = (to - from) * COVERING_MARGIN;
  const lasting = stack.map((lane) => coveringLabel(chart, lane, from + margin, to - margin));
  const count = lasting.filter(Boolean).length;
  const users = lasting.map((label) => label?.kind).lastIndexOf("frame");

  return stack.filter((lane, depth) => takesRoom(chart, lane, from, to) &&
    (depth >= count - MAX_LASTING_FRAMES || depth === users));
}

/** The lanes that have something to show in a span of time. A thread that seldom calls CUDA, such
 * as a loader's helper, has its stack shown only when it does.
 * @param {Chart} chart @param {number} from @param {number} to */
function lanesWithin(chart, from, to) {
  const { lanes } = chart;
  const calls = callsByThread(lanes);
  const minCalls = sumOf(calls.values()) * MIN_BUSY_THREAD_SHARE;
  const found = lanes.filter((lane) => lane.kind !== "frames" && takesRoom(chart, lane, from, to));

  for (const [name, count] of calls) {
    const own = lanes.filter((lane) => lane.gpu < 0 && lane.name === name);
    const first = own.find((lane) => lane.kind === "thread");
    if (!first || (count < minCalls && !found.includes(first))) continue;

    const frames = tellingFrames(chart, own.filter((lane) => lane.kind === "frames"), from, to);
    if (frames.length) found.push(first, ...frames);
  }
  return found;
}

/** The thread that calls CUDA first stays first, as it is mostly the main one. The others follow by
 * their calls.
 * @param {Lane[]} lanes in the order of layout.c */
function inOrderOfRows(lanes) {
  const ofHost = lanes.filter((lane) => lane.gpu < 0);
  const [main, ...others] = callsByThread(lanes);
  const threads = [main, ...largestFirst(others)].map((thread) => thread?.[0]);

  /** @param {Lane} lane */
  const place = (lane) => 2 * threads.indexOf(lane.name) + Number(isStacked(lane));
  return [...lanes.filter((lane) => lane.gpu >= 0), ...ofHost.sort((a, b) => place(a) - place(b))];
}

/** @param {Lane} lane @param {number} wanted @param {Set<Lane>} focused */
function rowHeight(lane, wanted, focused) {
  if (isStacked(lane)) return Math.min(wanted, MAX_FRAME_ROW_HEIGHT);
  if (lane.kind === "idle") return clamp(wanted, MIN_FOCUSED_ROW_HEIGHT, MAX_IDLE_ROW_HEIGHT);
  if (focused.has(lane)) return Math.max(wanted, MIN_FOCUSED_ROW_HEIGHT);
  if (lane.depth) return Math.min(wanted, MAX_MINOR_ROW_HEIGHT);

  const isOtherThread = lane.kind === "thread" && [...focused].some((it) => it.kind === "thread");
  if (isOtherThread) return Math.min(wanted, MAX_OTHER_THREAD_HEIGHT);
  return wanted;
}

/** @param {Lane} above @param {Lane} lane @param {number} wantedHeight */
function gapBetween(above, lane, wantedHeight) {
  // Under each GPU's last lane there is room for the arrows.
  if (lane.gpu !== above.gpu) return clamp(wantedHeight * 0.6, 14, 30);
  if (lane.gpu < 0 && lane.name !== above.name) return THREAD_GAP;
  return isStacked(lane) && lane.kind === above.kind ? 1 : ROW_GAP;
}

/** @param {Lane[]} lanes @param {number} wantedHeight @param {Set<Lane>} focused
 * @returns {Row[]} */
function stackRows(lanes, wantedHeight, focused) {
  const main = lanes.filter((lane) => isReplayed(lane) && !lane.depth);
  const minHeight = main.length <= MAX_TALL_ROWS ? MIN_FOCUSED_ROW_HEIGHT : 0;
  let top = PANE_PADDING;

  return lanes.map((lane, i) => {
    if (i) top += gapBetween(lanes[i - 1], lane, wantedHeight);

    const wanted = isStacked(lane) ? wantedHeight : Math.max(wantedHeight, minHeight);
    const height = rowHeight(lane, wanted, focused);
    const row = { lane, top, height, home: top, isPinned: false };
    top += height;
    return row;
  });
}

/** @param {Row[]} rows */
function heightOf(rows) {
  const last = rows[rows.length - 1];
  if (!last) return 0;
  return last.home + last.height + PANE_PADDING;
}

/** @param {Row} row */
function rowFontSize({ height }) {
  if (height >= 34) return 13;
  if (height >= 18) return 12;
  return 11;
}

/** The wordings of a row's name, the longest first. Only the first row of a track has one.
 * @param {Lane} lane @param {Lane} [above] */
function rowNames({ kind, name }, above) {
  if (above && above.kind === kind && above.name === name) return [""];
  if (kind === "ranges") return ["ranges"];
  if (kind === "frames") return ["stack"];

  // "thread 40 (main)" shrinks to "thread 40", and "default stream" to "default".
  return [name, name.replace(/ \(.*/, ""), name.replace(/^thread | stream$| \(.*/g, "")];
}
