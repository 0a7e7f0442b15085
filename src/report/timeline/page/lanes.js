// Draws the bars of one lane, and a GPU's gaps. Spans that start in the same narrow column are
// drawn as one cluster, so the work depends on the canvas's width and hardly on their number.

/** All that one drawing of a run needs. `matchSums` counts the search's matches before each bar.
 * @typedef {{ctx: Context, scale: Scale, chart: Chart, run: Run, chosen?: LocalFinding,
 *   matchSums: ?Uint32Array}} Scene
 */

const CLUSTER_WIDTH = 2;
const MIN_CAPTIONED_WIDTH = 28;
const MIN_HATCHED_WIDTH = 8;

/** For the captions "host code" and "GPU works", which belong to no bar. */
const MIN_STRETCH_WIDTH = 60;

// Bars that are narrower than the first and closer together than the second make one stretch. It
// is called "GPU works" if they fill that much of it.
const MAX_STRETCH_BAR_WIDTH = 12;
const MAX_STRETCH_GAP_WIDTH = 3;
const MIN_STRETCH_COVERAGE = 0.8;

// What the search does not match fades much; the waits of findings that are not chosen, a little.
const UNMATCHED_ALPHA = 0.15;
const UNCHOSEN_ALPHA = 0.55;

/** A gap casts its colour behind the rows below if it is this wide. */
const MIN_SHADOW_WIDTH = 12;
const SHADOW_ALPHA = 0.22;

/** The kinds of bar that are pale, and are captioned from the left, as in a flame graph. */
const STACKED_KINDS = ["range", "frame", "library", "operator"];

/** Visits the spans from `first` up to `last` that are in view, singly or as clusters.
 * @param {Spans} spans @param {number} first @param {number} last @param {Scale} scale
 * @param {(i: number) => void} onSingle @param {(first: number, last: number) => void} onCluster
 */
function visit({ start, end }, first, last, scale, onSingle, onCluster) {
  // A cluster is about as large as the one before, and a short search stays in the CPU's cache.
  let reach = 1;
  let i = firstAbove(end, scale.from, first, last);

  while (i < last && start[i] < scale.to) {
    const column = Math.floor(scale.x(start[i]) / CLUSTER_WIDTH);
    const columnEnd = scale.time((column + 1) * CLUSTER_WIDTH);
    while (i + reach < last && start[i + reach] <= columnEnd) reach *= 2;
    let next = firstAbove(start, columnEnd, i + 1, Math.min(last, i + reach));

    // The last span to start in a column may be wide. It is then drawn by itself.
    const endsWide = end[next - 1] - start[next - 1] > CLUSTER_WIDTH * scale.nsPerPixel;
    if (next > i + 1 && endsWide) next--;

    if (next === i + 1) onSingle(i);
    else onCluster(i, next);
    i = next;
  }
}

/** The share of a cluster's extent that its items fill. It may exceed 1 in a predicted run.
 * @param {Spans} spans @param {Float64Array} sums of the lengths, or of the waits
 * @param {number} first @param {number} last @param {Scale} scale */
function coverage({ start, end }, sums, first, last, scale) {
  const extent = Math.max(scale.nsPerPixel, end[last - 1] - start[first]);
  return (sums[last] - sums[first]) / extent;
}

/** @param {Scene} scene @param {number} first @param {number} last */
function searchAlpha({ matchSums }, first, last) {
  const isUnmatched = matchSums && matchSums[last] === matchSums[first];
  return isUnmatched ? UNMATCHED_ALPHA : 1;
}

/** @param {Scene} scene @param {number} bar */
function waitAlpha({ chart, chosen }, bar) {
  const isUnchosen = chosen && findingOf(chart, bar) !== chosen;
  return isUnchosen ? UNCHOSEN_ALPHA : 1;
}

/** @param {Label} label */
function colourOfLabel({ kind, state, name }) {
  if (state === "failed") return "wait-failure";
  if (kind === "idle") return causeColour(name);
  if (kind === "collective") return "nccl";
  if (kind === "untimed") return "copy";
  if (kind === "held") return "host";
  return kind;
}

/** @param {Chart} chart @param {number} bar */
function colourOfWait(chart, bar) {
  if (labelOf(chart, bar).state === "failed") return "wait-failure";

  const local = findingOf(chart, bar);
  return causeColour(local ? local.cause : "sync");
}

/** The words before the time that a call lost, as in "cudaFree waits 20 ms".
 * @param {Chart} chart @param {number} bar */
function waitVerb(chart, bar) {
  const { state } = labelOf(chart, bar);
  if (state === "failed") return "fails after";
  if (state === "unfinished") return "not back after";

  return findingOf(chart, bar)?.verb ?? "waits";
}

/** @param {Scene} scene @param {Box} box @param {number} bar */
function captionWait(scene, box, bar) {
  const { ctx, chart, run } = scene;
  const { name } = labelOf(chart, bar);
  const time = duration(waitedIn(run, bar));
  const phrase = `${waitVerb(chart, bar)} ${time}`;
  const colour = waitAlpha(scene, bar) < 1 ? "text" : "on-wait";

  if (captionTwoLines(ctx, box, name, phrase, colour)) return;
  if (captionTwoLines(ctx, box, name, time, colour)) return;
  caption(ctx, box, [`${name} ${phrase}`, phrase, time, ""], colour);
}

/** Captions the part of a bar that is no wait.
 * @param {Scene} scene @param {Box} box @param {number} bar */
function captionWork({ ctx, chart, run }, box, bar) {
  const { kind, state, name, site } = labelOf(chart, bar);
  const time = duration(run.bars.end[bar] - run.bars.start[bar]);
  const colour = state === "failed" ? "on-wait" : "on-work";

  if (STACKED_KINDS.includes(kind)) {
    captionFromLeft(ctx, box, name, site);
  } else if (kind === "idle") {
    const withSite = `${time}  ${site}`.trim();
    if (!captionTwoLines(ctx, box, name, withSite, "on-wait"))
      caption(ctx, box, [`${name}  ${withSite}`, `${name}  ${time}`, name, time, ""], "on-wait");
  } else if (waitedIn(run, bar)) {
    caption(ctx, box, [name], colour);
  } else if (!captionTwoLines(ctx, box, unqualified(name), time, colour)) {
    caption(ctx, box, [`${name}  ${time}`, name, unqualified(name)], colour);
  }
}

/** @param {Context} ctx @param {Box} box */
function markFailure(ctx, { right, top, height }) {
  ctx.save();
  setFont(ctx, 15, 700);
  drawText(ctx, "✕", right, top + Math.min(10, height / 2), "center", "error", "page");
  ctx.restore();
}

/** Draws a dashed box, for time on a stream in which nothing is known to run.
 * @param {Scene} scene @param {Box} box @param {number} bar @param {number} alpha */
function drawDashedBar({ ctx, chart, run }, box, bar, alpha) {
  const { kind, name, detail } = labelOf(chart, bar);
  let colour = "kernel";
  let wordings = [`${name} (${detail})`, name];

  if (kind === "held") {
    const phrase = `held back ${duration(waitedIn(run, bar))}`;
    colour = colourOfWait(chart, bar);
    wordings = [`${name} is ${phrase}`, phrase, ""];
  }

  const inner = { ...box, top: box.top + 1, height: box.height - 2 };
  fillBox(ctx, inner, colour, 0.2 * alpha);
  if (alpha < 1) return;

  strokeBox(ctx, inner, colour, 1.5, [5, 3]);
  caption(ctx, box, wordings, "text");
}

/** Draws a bar in two parts: its wait, if it has one, and then its own work.
 * @param {Scene} scene @param {Box} box @param {number} bar @param {number} alpha */
function drawSolidBar(scene, box, bar, alpha) {
  const { ctx, scale, chart, run } = scene;
  const label = labelOf(chart, bar);
  const start = run.bars.start[bar];
  const waited = waitedIn(run, bar);

  // A bar that is mostly wait shows that even if it has only one pixel.
  let split = clamp(Math.round(scale.x(start + waited)), box.left, box.right);
  if (waited * 2 > run.bars.end[bar] - start) split = Math.max(split, box.left + 1);
  const waitBox = { ...box, right: split };
  const workBox = { ...box, left: split };

  fillBox(ctx, workBox, colourOfLabel(label), alpha);
  if (waited) fillBox(ctx, waitBox, colourOfWait(chart, bar), alpha * waitAlpha(scene, bar));
  if (label.state === "failed") markFailure(ctx, box);
  if (widthOf(box) < MIN_CAPTIONED_WIDTH || alpha < 1) return;

  if (waited) captionWait(scene, waitBox, bar);
  captionWork(scene, workBox, bar);
}

/** The opacity of bars that fill a share of their pixels. Little work must still show, but little
 * idling must not look like much.
 * @param {string} kind @param {number} share */
function weightOf(kind, share) {
  return kind === "idle" ? clamp(share, 0.125, 1) : 1;
}

/** @param {Scene} scene @param {Band} band @param {number} bar */
function drawBar(scene, band, bar) {
  const { scale, chart, run } = scene;
  const start = run.bars.start[bar];
  const end = run.bars.end[bar];
  if (start === end && isPredicted(run)) return; // the fix has removed it

  // A bar that can spare a pixel leaves it free, to set it off from the next.
  const box = snapped(scale.box(start, end, band));
  if (widthOf(box) > 6) box.right--;

  const { kind } = labelOf(chart, bar);
  const alpha = searchAlpha(scene, bar, bar + 1) * weightOf(kind, (end - start) / scale.nsPerPixel);
  if (kind === "untimed" || kind === "held") drawDashedBar(scene, box, bar, alpha);
  else drawSolidBar(scene, box, bar, alpha);
}

/** The denser a cluster is, the darker it is drawn. Its waits rise from the bottom by their share.
 * @param {Scene} scene @param {Band} band @param {number} first @param {number} last
 * @param {BoxBatch} batch */
function drawCluster(scene, band, first, last, batch) {
  const { scale, chart, run } = scene;
  const alpha = searchAlpha(scene, first, last);
  const box = snapped(scale.box(run.bars.start[first], run.bars.end[last - 1], band));
  const { left, right } = box;

  const density = Math.min(1, coverage(run.bars, run.bars.lengthSums, first, last, scale));
  if (density || !isPredicted(run)) {
    const label = labelOf(chart, weightedMedian(run.bars.lengthSums, first, last));
    const weight = Math.min(0.4 + 0.6 * density, weightOf(label.kind, density));
    batch.fill(box, colourOfLabel(label), alpha * weight);
  }

  const waitShare = Math.min(1, coverage(run.bars, run.waitSums, first, last, scale));
  const height = Math.round(waitShare * band.height);
  if (height) {
    const colour = colourOfWait(chart, weightedMedian(run.waitSums, first, last));
    batch.fill({ left, right, top: band.top + band.height - height, height }, colour, alpha);
  }
}

/** Draws the time between a thread's CUDA calls.
 * @param {Scene} scene @param {Lane} lane @param {Band} band */
function drawHostCode({ ctx, scale, run }, { first, count }, band) {
  const { start, end } = run.bars;
  const last = first + count;
  fillBox(ctx, scale.box(start[first], end[last - 1], band), "host");

  /** @param {number} bar */
  const captionBefore = (bar) => {
    if (bar <= first || bar >= last) return;

    const length = start[bar] - end[bar - 1];
    if (length < MIN_STRETCH_WIDTH * scale.nsPerPixel) return;

    const wordings = [`host code  ${duration(length)}`, "host code", ""];
    caption(ctx, scale.box(end[bar - 1], start[bar], band), wordings, "faint");
  };
  visit(run.bars, first, last, scale, captionBefore, captionBefore);

  // The last host code in view ends at a call beyond the right edge.
  captionBefore(firstAbove(start, scale.to, first, last));
}

/** Captions the solid stretches of work whose bars are too narrow for captions of their own.
 * @param {Scene} scene @param {Lane} lane @param {Band} band */
function captionStretches({ ctx, scale, chart, run }, lane, band) {
  const { start, end, lengthSums } = run.bars;

  // The stretch so far is the bars from `first` up to `last`.
  let first = lane.first;
  let last = lane.first;

  const finishStretch = () => {
    if (last - first < 2) return;
    if (coverage(run.bars, lengthSums, first, last, scale) < MIN_STRETCH_COVERAGE) return;

    const box = scale.box(start[first], end[last - 1], band);
    if (widthOf(box) < MIN_STRETCH_WIDTH) return;
    const colour = colourOfLabel(labelOf(chart, weightedMedian(lengthSums, first, last)));
    caption(ctx, box, ["GPU works", ""], "on-work", colour);
  };

  /** @param {number} from @param {number} to */
  const addBars = (from, to) => {
    const isWide = end[to - 1] - start[from] > MAX_STRETCH_BAR_WIDTH * scale.nsPerPixel;
    const followsGap = start[from] - end[last - 1] > MAX_STRETCH_GAP_WIDTH * scale.nsPerPixel;

    if (isWide || followsGap || from !== last) {
      finishStretch();
      first = isWide ? to : from;
    }
    last = to;
  };

  const laneEnd = lane.first + lane.count;
  visit(run.bars, lane.first, laneEnd, scale, (bar) => addBars(bar, bar + 1), addBars);
  finishStretch();
}

/** @param {Scene} scene @param {Lane} lane @param {Band} band */
function drawLane(scene, lane, band) {
  if (lane.kind === "thread" && !lane.depth) drawHostCode(scene, lane, band);

  const batch = new BoxBatch(scene.ctx);
  /** @param {number} bar */
  const onSingle = (bar) => {
    batch.flush();
    drawBar(scene, band, bar);
  };
  visit(scene.run.bars, lane.first, lane.first + lane.count, scene.scale, onSingle,
    (first, last) => drawCluster(scene, band, first, last, batch));
  batch.flush();

  if (lane.kind === "stream" && !scene.matchSums) captionStretches(scene, lane, band);
}

/** @param {Scene} scene @param {Lane} lane of a GPU's idling @param {Band} band */
function drawIdleShadows(scene, lane, band) {
  const { ctx, scale, chart, run } = scene;

  /** @param {number} bar */
  const onSingle = (bar) => {
    const box = snapped(scale.box(run.bars.start[bar], run.bars.end[bar], band));
    if (widthOf(box) >= MIN_SHADOW_WIDTH)
      fillBox(ctx, box, colourOfLabel(labelOf(chart, bar)), SHADOW_ALPHA);
  };
  if (!scene.matchSums)
    visit(run.bars, lane.first, lane.first + lane.count, scale, onSingle, () => {});
}

/** @param {Context} ctx @param {Box} box @param {number} ns */
function drawGap(ctx, box, ns) {
  if (widthOf(box) < MIN_HATCHED_WIDTH) {
    fillBox(ctx, box, "hatch", 0.5);
    return;
  }

  hatchBox(ctx, box);
  if (widthOf(box) < MIN_CAPTIONED_WIDTH) return;

  const time = duration(ns);
  caption(ctx, box, [`GPU idle ${time}`, `idle ${time}`, "idle", ""], "warning", "idle");
}

/** @param {Scene} scene @param {Spans} gaps @param {Band} band */
function drawGaps({ ctx, scale }, gaps, band) {
  const { start, end, lengthSums } = gaps;
  const batch = new BoxBatch(ctx);

  /** @param {number} i */
  const onSingle = (i) => drawGap(ctx, scale.box(start[i], end[i], band), end[i] - start[i]);

  /** @param {number} first @param {number} last */
  const onCluster = (first, last) => {
    const box = snapped(scale.box(start[first], end[last - 1], band));
    batch.fill(box, "hatch", 0.5 * coverage(gaps, lengthSums, first, last, scale));
  };

  visit(gaps, 0, start.length, scale, onSingle, onCluster);
  batch.flush();
}
