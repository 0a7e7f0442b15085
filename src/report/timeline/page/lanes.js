// Draws the bars of one lane, and a GPU's gaps. Spans too narrow to see are summed up by column,
// so the work depends on the canvas's width and hardly on the number of events.

/** `matchesBefore` counts the search's matches before each bar.
 * @typedef {{pen: Pen, scale: Scale, chart: Chart, run: Run, chosen?: Feature,
 *   matchesBefore: ?Uint32Array}} Scene
 * @typedef {{top: number, height: number}} Band
 */

const COLUMN = 2;
const DIMMED = 0.15;

/** Visits what is in view: spans that stand alone, and crowds that start in one column.
 * @param {Spans} spans @param {number} first @param {number} last @param {Scale} scale
 * @param {(i: number) => void} single @param {(first: number, last: number) => void} crowd
 */
function visit({ start, end }, first, last, scale, single, crowd) {
  let reach = 1; // a crowd is about as large as the last, and a short search stays in the cache
  for (let i = firstAbove(end, scale.from, first, last); i < last && start[i] < scale.to; ) {
    const until = scale.time((Math.floor(scale.x(start[i]) / COLUMN) + 1) * COLUMN);
    while (i + reach < last && start[i + reach] <= until) reach *= 2;
    let next = firstAbove(start, until, i + 1, Math.min(last, i + reach));
    if (next > i + 1 && end[next - 1] - start[next - 1] > COLUMN * scale.nsPerPixel) next--;
    if (next === i + 1) single(i);
    else crowd(i, next);
    i = next;
  }
}

/** How much of the time from their first start to their last end the items' lengths fill.
 * @param {Spans} spans @param {Float64Array} before @param {number} first @param {number} last
 * @param {Scale} scale */
function coverage({ start, end }, before, first, last, scale) {
  return (before[last] - before[first]) / Math.max(scale.nsPerPixel, end[last - 1] - start[first]);
}

/** @param {Scene} scene @param {number} first @param {number} last */
function strength({ matchesBefore }, first, last) {
  return matchesBefore && matchesBefore[last] === matchesBefore[first] ? DIMMED : 1;
}

/** @param {Label} label */
function inkOfLabel({ kind, state }) {
  if (state === "failed") return "wait-failure";
  return kind === "untimed" ? "copy" : kind === "held" ? "host" : kind;
}

/** @param {Chart} chart @param {number} bar */
function inkOfWait(chart, bar) {
  const feature = featureOf(chart, bar);
  if (labelOf(chart, bar).state === "failed") return "wait-failure";
  return inkOfCause(feature ? feature.cause : "");
}

/** The chosen finding's waits stand out from the others.
 * @param {Scene} scene @param {number} bar */
function emphasis({ chart, chosen }, bar) {
  return !chosen || featureOf(chart, bar) === chosen ? 1 : 0.55;
}

/** @param {Scene} scene @param {Box} box @param {number} bar */
function captionWait(scene, box, bar) {
  const { pen, chart, run } = scene;
  const { name, state } = labelOf(chart, bar);
  const feature = featureOf(chart, bar);
  const time = duration(waitedIn(run, bar));
  const colour = emphasis(scene, bar) < 1 ? "text" : "on-wait";
  const isStart = feature && feature.cause === "first-call";
  const isOwnTime = feature && feature.cause === "slow-alloc";
  let doing = `${isStart ? "starts CUDA:" : isOwnTime ? "takes" : "waits"} ${time}`;
  if (state === "unfinished") doing = `not back after ${time}`;
  if (state === "failed") doing = `fails after ${time}`;
  if (![doing, time].some((figure) => captionTwice(pen, box, [name, figure], colour)))
    caption(pen, box, [`${name} ${doing}`, doing, time, ""], colour);
}

/** @param {Pen} pen @param {Box} box */
function markFailure(pen, { right, top, height }) {
  pen.save();
  setFont(pen, 15, 700);
  write(pen, "✕", right, top + Math.min(10, height / 2), "center", "error", "page");
  pen.restore();
}

/** Time on a stream in which nothing is known to run is only outlined.
 * @param {Scene} scene @param {Box} box @param {number} bar @param {number} alpha */
function drawHollow({ pen, chart, run }, box, bar, alpha) {
  const { kind, name, detail } = labelOf(chart, bar);
  const colour = kind === "held" ? inkOfWait(chart, bar) : "kernel";
  const held = `held back ${duration(waitedIn(run, bar))}`;
  const wordings =
    kind === "held" ? [`${name} is ${held}`, held, ""] : [`${name} (${detail})`, name];
  const inner = { ...box, top: box.top + 1, height: box.height - 2 };
  fillBox(pen, inner, colour, 0.2 * alpha);
  if (alpha < 1) return;
  outline(pen, inner, colour, 1.5, [5, 3]);
  caption(pen, box, wordings, "text");
}

/** @param {Scene} scene @param {Band} band @param {number} bar */
function drawBar(scene, band, bar) {
  const { pen, scale, chart, run } = scene;
  const label = labelOf(chart, bar);
  const [start, end, waited] = [run.bars.start[bar], run.bars.end[bar], waitedIn(run, bar)];
  if (start === end && run.index) return; // the fix has removed it
  const alpha = strength(scene, bar, bar + 1);
  const box = snapped(scale.box(start, end, band));
  if (box.right - box.left > 6) box.right--; // to tell it from the next
  if (label.kind === "untimed" || label.kind === "held") return drawHollow(scene, box, bar, alpha);
  const split = clamp(Math.round(scale.x(start + waited)), box.left, box.right);
  const wait = { ...box, right: waited * 2 > end - start ? Math.max(split, box.left + 1) : split };
  const own = { ...box, left: wait.right };
  fillBox(pen, own, inkOfLabel(label), alpha);
  if (waited) fillBox(pen, wait, inkOfWait(chart, bar), alpha * emphasis(scene, bar));
  if (label.state === "failed") markFailure(pen, box);
  if (box.right - box.left < 28 || alpha < 1) return;
  if (waited) captionWait(scene, wait, bar);
  const time = duration(end - start);
  const colour = label.kind === "range" ? "text" : label.state === "failed" ? "on-wait" : "on-work";
  if (waited) caption(pen, own, [label.name], colour);
  else if (!captionTwice(pen, own, [label.name, time], colour))
    caption(pen, own, [`${label.name}  ${time}`, label.name], colour);
}

/** A crowd is as dark as it is dense, and its waits rise from the bottom by their share of it.
 * @param {Scene} scene @param {Band} band @param {number} first @param {number} last
 * @param {Brush} brush */
function drawCrowd(scene, band, first, last, brush) {
  const { scale, chart, run } = scene;
  const alpha = strength(scene, first, last);
  const box = snapped(scale.box(run.bars.start[first], run.bars.end[last - 1], band));
  const filled = Math.min(1, coverage(run.bars, run.bars.before, first, last, scale));
  const label = labelOf(chart, weightiest(run.bars.before, first, last));
  const share = Math.min(1, coverage(run.bars, run.waitedBefore, first, last, scale));
  const height = Math.round(share * band.height);
  const { left, right } = box;
  if (filled || !run.index) brush.fill(box, inkOfLabel(label), alpha * (0.4 + 0.6 * filled));
  if (!height) return;
  const colour = inkOfWait(chart, weightiest(run.waitedBefore, first, last));
  brush.fill({ left, right, top: band.top + band.height - height, height }, colour, alpha);
}

/** What a thread does between its CUDA calls is not recorded, so it is only called host code.
 * @param {Scene} scene @param {Lane} lane @param {Band} band */
function drawHostCode({ pen, scale, run }, { first, count }, band) {
  const { start, end } = run.bars;
  const last = first + count - 1;
  fillBox(pen, scale.box(start[first], end[last], band), "host");
  /** @param {number} next */
  const captionBefore = (next) => {
    const length = next > first && next <= last ? start[next] - end[next - 1] : 0;
    if (length < 60 * scale.nsPerPixel) return;
    const wordings = [`host code  ${duration(length)}`, "host code", ""];
    caption(pen, scale.box(end[next - 1], start[next], band), wordings, "faint");
  };
  visit(run.bars, first, last + 1, scale, captionBefore, captionBefore);
  captionBefore(firstAbove(start, scale.to, first, last + 1));
}

/** Names the solid stretches of work whose pieces are too narrow for names of their own.
 * @param {Scene} scene @param {Lane} lane @param {Band} band */
function captionStretches({ pen, scale, run }, lane, band) {
  const { start, end, before } = run.bars;
  let [first, last] = [lane.first, lane.first];
  const finish = () => {
    if (last - first < 2 || coverage(run.bars, before, first, last, scale) < 0.8) return;
    const box = scale.box(start[first], end[last - 1], band);
    if (box.right - box.left >= 60) caption(pen, box, ["GPU works", ""], "on-work", "kernel");
  };
  visit(run.bars, lane.first, lane.first + lane.count, scale, (bar) => add(bar, bar + 1), add);
  finish();

  /** @param {number} from @param {number} to */
  function add(from, to) {
    const isWide = end[to - 1] - start[from] > 12 * scale.nsPerPixel;
    if (isWide || from !== last || start[from] - end[last - 1] > 3 * scale.nsPerPixel) {
      finish();
      first = isWide ? to : from;
    }
    last = to;
  }
}

/** @param {Scene} scene @param {Lane} lane @param {Band} band */
function drawLane(scene, lane, band) {
  if (lane.kind === "thread") drawHostCode(scene, lane, band);
  const brush = new Brush(scene.pen);
  /** @param {number} bar */
  const single = (bar) => {
    brush.lift();
    drawBar(scene, band, bar);
  };
  visit(scene.run.bars, lane.first, lane.first + lane.count, scene.scale, single,
    (first, last) => drawCrowd(scene, band, first, last, brush));
  brush.lift();
  if (lane.kind === "stream" && !scene.matchesBefore) captionStretches(scene, lane, band);
}

/** @param {Scene} scene @param {Spans} gaps @param {Band} band */
function drawGaps({ pen, scale }, gaps, band) {
  const brush = new Brush(pen);
  /** @param {number} i */
  const single = (i) => {
    const box = scale.box(gaps.start[i], gaps.end[i], band);
    if (box.right - box.left < 8) return fillBox(pen, box, "hatch", 0.5);
    hatch(pen, box);
    if (box.right - box.left < 28) return;
    const time = duration(gaps.end[i] - gaps.start[i]);
    caption(pen, box, [`GPU idle ${time}`, `idle ${time}`, "idle", ""], "warning", "idle");
  };
  visit(gaps, 0, gaps.start.length, scale, single, (first, last) => {
    const box = snapped(scale.box(gaps.start[first], gaps.end[last - 1], band));
    brush.fill(box, "hatch", 0.5 * coverage(gaps, gaps.before, first, last, scale));
  });
  brush.lift();
}
