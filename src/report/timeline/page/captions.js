// The words around the timeline: its titles, its legend and its tooltips.

const MAX_TIP_LENGTH = 400;

/** With less waiting in all, the title does not say that the call stops the host. */
const MIN_TITLE_WAIT_NS = 100 * US;

/** Fixing a note "gains little" below this share of the run, which would be printed as 0%. */
const MIN_TITLE_SAVING = 0.005;

// A predicted run's gain passes for the finding's saving if it is off by no more than the first
// share of that saving, or by less than the second share of the run.
const SAVING_TOLERANCE = 0.02;
const RUN_TOLERANCE = 0.001;

/** A fix that saves less than this share of its saving by itself depends on the other fixes. */
const MIN_SHARE_ALONE = 0.97;

/** The title of a step names so many causes of its idling, each of at least this share of it. */
const MAX_TITLE_CAUSES = 3;
const MIN_TITLE_SHARE = 0.02;

/** @param {string} text @param {string} cause */
function marked(text, cause) {
  return withColour(element("mark", text), causeColour(cause));
}

/** The first sentence of a title: what happens, with the call's name marked.
 * @param {Finding} f @param {LocalFinding} local @param {Chart} chart @returns {Child[]} */
function problemOf(f, local, chart) {
  const { bar } = local;
  const callWaitsForWork = bar >= 0 && labelOf(chart, bar).kind === "call" && chart.link[bar] >= 0;

  if (f.saving && callWaitsForWork && local.blocked >= MIN_TITLE_WAIT_NS) {
    let cost = duration(local.blocked);
    if (local.count > 1) cost += ` in ${grouped(local.count)} calls`;
    return [marked(f.api, f.cause), ` stops the host until the GPU catches up: ${cost}. `];
  }

  if (f.api && f.message.startsWith(f.api))
    return [marked(f.api, f.cause), `${f.message.slice(f.api.length)}. `];
  return [`${capitalised(f.message)}. `];
}

/** The title over the timeline, in the figures of the process that is shown.
 * @param {Analysis} a @param {Finding} f @param {LocalFinding} local @param {Chart} chart
 * @returns {Child[]} */
function findingTitle(a, f, local, chart) {
  const problem = problemOf(f, local, chart);
  if (!f.saving) return problem;

  const length = chart.whole ? chart.recorded.end : a.wall_ns;
  const gainsLittle = f.severity === "note" && local.saving < length * MIN_TITLE_SAVING;
  if (gainsLittle) return [...problem, element("b", "Fixing it gains little here.")];

  const saving = `${savingQualifier(f.upper_bound)} ${duration(local.saving)}`;
  return [...problem, element("b", `Fixing it saves ${saving}.`)];
}

/** The mean GPU's idle time in a span, by cause.
 * @param {Chart} chart @param {number} from @param {number} to */
function idlingWithin(chart, from, to) {
  const { start, end } = chart.recorded.bars;
  const lanes = chart.lanes.filter((lane) => lane.kind === "idle");
  const totals = new Map();

  for (const lane of lanes) {
    const [first, last] = barsWithin(chart.recorded, lane, from, to);
    for (let bar = first; bar < last; bar++) {
      const ns = Math.min(to, end[bar]) - Math.max(from, start[bar]);
      addTo(totals, labelOf(chart, bar).name, ns / lanes.length);
    }
  }
  return largestFirst(totals);
}

/** @param {Chart} chart @param {number} step @param {[number, number]} bounds @returns {Child[]} */
function stepTitle(chart, step, [from, to]) {
  const name = step === chart.typicalStep ? "A typical step" : `Step ${grouped(step)}`;
  const length = element("b", `${name} takes ${duration(to - from)}.`);
  if (from < chart.start || to > chart.recorded.end) return [length, " Only a part of it is here."];

  const causes = idlingWithin(chart, from, to).slice(0, MAX_TITLE_CAUSES)
    .filter(([, ns]) => ns >= (to - from) * MIN_TITLE_SHARE)
    .flatMap(([cause, ns], i) => [i > 0 && ", ", marked(cause, cause), ` ${duration(ns)}`]);
  return [length, causes.length > 0 && " The GPU is idle: ", ...causes];
}

/** @param {Analysis} a @param {Choice} choice @param {Chart} chart @param {LocalFinding} [local]
 * @returns {Child[]} */
function titleFor(a, { finding, step, member }, chart, local) {
  const bounds = stepBounds(chart, step);
  const whose = a.members.length > 1 && element("span.faint", `${member.name}: `);

  if (finding && local) return [whose, ...findingTitle(a, finding, local, chart)];
  if (bounds) return [whose, ...stepTitle(chart, step, bounds)];
  return overlapTitleOf(a);
}

/** The title when neither a finding nor a step is chosen.
 * @param {Analysis} a @returns {Child[]} */
function overlapTitleOf(a) {
  if (!a.gpu_busy_ns) return ["No GPU work was recorded."];

  return [
    `The GPU worked for ${duration(a.gpu_busy_ns)}, and for `,
    element("b", `${a.overlapPercent}%`),
    " of that the host was free to work beside it.",
  ];
}

/** Why a predicted run gains something other than the finding's saving, or "" if it does not.
 * @param {Run} run @param {LocalFinding} local @param {Chart} chart */
function gainRemark(run, local, chart) {
  if (local.run < 0)
    return `with ${counted(chart.bars, "event")}, only the first ${chart.maxPredicted} fixes ` +
      "get a run of their own";

  const error = Math.abs(run.gain - local.saving);
  if (error <= local.saving * SAVING_TOLERANCE || error < run.end * RUN_TOLERANCE) return "";

  const gain = duration(run.gain);
  const saving = duration(local.saving);
  if (run.fixes > 1) return `together they gain ${gain}`;
  if (local.alone < local.saving * MIN_SHARE_ALONE)
    return `alone it gains ${gain}; once the other waits are fixed, ${saving}`;
  return `it gains ${gain} here, and ${saving} without the profiler's own cost`;
}

/** @param {Chart} chart @param {number} from @param {number} to */
function labelsWithin(chart, from, to) {
  const isSeen = new Uint8Array(chart.labels.length);

  for (const lane of chart.lanes) {
    const [first, last] = barsWithin(chart.recorded, lane, from, to);
    for (let bar = first; bar < last; bar++) isSeen[chart.label[bar]] = 1;
  }
  return chart.labels.filter((_, i) => isSeen[i]);
}

/** The legend has only the entries that occur in a span of time.
 * @param {Chart} chart @param {number} from @param {number} to @param {boolean} hasPrediction */
function showLegend(chart, from, to, hasPrediction) {
  const labels = labelsWithin(chart, from, to);
  const kinds = new Set(labels.map((label) => label.kind));
  const causes = new Set(labels.map(({ kind, name, finding }) =>
    (kind === "idle" ? name : chart.findings[finding]?.cause)));

  /** @param {string} text @param {string} colour */
  const entry = (text, colour) => element("li", swatch(colour), text);
  /** @param {string} text @param {string} kind */
  const entryIfAny = (text, kind) => kinds.has(kind) && entry(text, kind);

  setChildren(byId("legend"),
    entryIfAny("kernel", "kernel"),
    entryIfAny("copy", "copy"),
    (kinds.has("nccl") || kinds.has("collective")) && entry("collective", "nccl"),
    kinds.has("untimed") && element("li", element("span.swatch.untimed"), "no GPU record"),
    entryIfAny("CUDA call", "call"),
    entryIfAny("your code", "frame"),
    entryIfAny("library", "library"),
    entryIfAny("operator", "operator"),
    entryIfAny("range", "range"),
    ...[...causes].map((cause) => cause && entry(cause, causeColour(cause))),
    hasPrediction && element("li", element("span.swatch.hatched"), "predicted idle"));
}

/** "waits 20 ms for relax (free)". What a predicted wait is for is not known.
 * @param {Chart} chart @param {Run} run @param {number} bar */
function waitText(chart, run, bar) {
  const link = chart.link[bar];
  const local = findingOf(chart, bar);
  let text = `waits ${duration(waitedIn(run, bar))}`;

  if (link >= 0 && !isPredicted(run)) text += ` for ${shortened(labelOf(chart, link).name)}`;
  if (local) text += ` (${local.cause})`;
  return text;
}

/** The lines of a bar's tooltip.
 * @param {Chart} chart @param {Run} run @param {number} bar */
function tipOf(chart, run, bar) {
  const { kind, name, site, detail } = labelOf(chart, bar);
  const start = run.bars.start[bar];

  let title = name.slice(0, MAX_TIP_LENGTH);
  if (kind === "held") title = `held back: ${title}`;
  if (kind === "idle") title = `GPU idle: ${title}`;
  let time = `${duration(run.bars.end[bar] - start)}, from ${instant(start + chart.offset, US)}`;
  if (isPredicted(run)) time += " (predicted)";

  const lines = [title, detail.slice(0, MAX_TIP_LENGTH), time];
  if (waitedIn(run, bar) > 0) lines.push(waitText(chart, run, bar));

  const link = chart.link[bar];
  const isWork = ["kernel", "nccl", "copy", "untimed"].includes(kind);
  if (isWork && link >= 0 && start > run.bars.start[link])
    lines.push(`starts ${duration(start - run.bars.start[link])} after its launch`);

  if (site) lines.push(`${isWork || kind === "held" ? "launched at" : "at"} ${site}`);
  if (kind !== "idle") lines.push(laneOf(chart, bar).name);
  return lines;
}
