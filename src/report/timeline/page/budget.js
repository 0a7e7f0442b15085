// The budget: where the GPU's time goes, by the step if there are steps.

/** A smaller share of the span would be printed as 0%. */
const MIN_BUDGET_SHARE = 0.005;

/** Further causes and lines share one row. */
const MAX_IDLE_ROWS = 6;

// A part of the stacked bar has room for its share from the first on, and for its name too from the
// second.
const MIN_NUMBERED_SHARE = 0.05;
const MIN_NAMED_SHARE = 0.22;

/** `place` is where a click on it leads.
 * @typedef {{name: string, ns: number, colour: string, isWork?: boolean, site?: ?Site,
 *   finding?: Finding, place: Place}} BudgetPart */

/** @param {Analysis} a */
function isByStep(a) {
  return a.steps !== null && a.judged_ns === a.wall_ns;
}

/** What the span's figures are divided by.
 * @param {Analysis} a */
function budgetParts(a) {
  return a.steps && isByStep(a) ? a.steps.count : 1;
}

/** The finding about an entry of idle time: the one at its line, or the only one of its cause.
 * @param {Analysis} a @param {string} cause @param {?Site} site */
function findingAbout(a, cause, site) {
  const alike = a.findings.filter((f) => f.cause === cause);
  const isAtSite = (/** @type {Finding} */ f) => JSON.stringify(f.site) === JSON.stringify(site);
  return alike.find(isAtSite) || (alike.length === 1 && !site ? alike[0] : undefined);
}

/** @param {Analysis} a @returns {BudgetPart[]} */
function partsOfBudget(a) {
  const { budget } = a;
  const isVisible = (/** @type {{ns: number}} */ { ns }) => ns >= budget.span_ns * MIN_BUDGET_SHARE;
  const work = { isWork: true, place: { view: "kernels" } };
  const place = { view: "idle" };

  const listed = budget.idle.slice(0, MAX_IDLE_ROWS).filter(isVisible);
  const others = sumOf(budget.idle.slice(listed.length).map((entry) => entry.ns));
  const idle = listed.map(({ cause, ns, site }) => {
    const finding = findingAbout(a, cause, site);
    const target = finding ? { finding: finding.id } : place;
    return { name: `idle: ${cause}`, ns, colour: causeColour(cause), site, finding, place: target };
  });

  return [
    { name: "kernels", ns: budget.compute_ns, colour: "kernel", ...work },
    { name: "copies", ns: budget.transfer_ns, colour: "copy", ...work },
    { name: "communication", ns: budget.communication_ns, colour: "nccl", ...work },
    ...idle,
    { name: "idle: other causes", ns: others, colour: "wait-sync", place },
    { name: "idle: unexplained", ns: budget.unexplained_ns, colour: "unexplained", place },
  ].filter(isVisible);
}

/** @param {Analysis} a @param {BudgetPart} part */
function stackedPart(a, { name, ns, colour, isWork, place }) {
  const share = ns / a.budget.span_ns;
  const figure = percent(ns, a.budget.span_ns);
  const link = withColour(linkTo(place), colour);

  if (share >= MIN_NAMED_SHARE) link.append(`${name}  `);
  if (share >= MIN_NUMBERED_SHARE) link.append(figure);
  link.title = `${name}, ${figure}`;
  link.classList.toggle("work", Boolean(isWork));
  link.style.setProperty("--weight", String(1000 * share));
  return link;
}

/** @param {Analysis} a @param {BudgetPart} part */
function budgetRow(a, { name, ns, colour, site, finding, place }) {
  const { span_ns: span } = a.budget;
  const where = site ? placeOfSite(site) : "";

  let remark = element("span.faint", where);
  if (finding) remark = linkTo(place, where || `see finding ${finding.id}`);
  if (name === "idle: overhead") remark = element("span.faint", "the profiler's own cost");

  return element("tr",
    element("td", swatch(colour), name),
    element("td.number", duration(ns / budgetParts(a))),
    element("td.number.faint", percent(ns, span)),
    element("td", shareBar(ns / span, colour)),
    element("td", remark));
}

/** @param {Analysis} a */
function showBudget(a) {
  const { gpus, span_ns: span } = a.budget;
  if (!gpus || !span) return;

  const parts = partsOfBudget(a);
  const title = isByStep(a) ? "Where a step's time goes" : "Where the time goes";

  byId("budget").hidden = false;
  setChildren(byId("budget"),
    element("h3", title, element("small", gpus > 1 && `the mean of ${grouped(gpus)} GPUs`),
      a.budget.idle_ns >= span * MIN_BUDGET_SHARE && linkTo({ view: "idle" }, "Flame graph →")),
    element("div.stack", ...parts.map((part) => stackedPart(a, part))),
    element("table.figures", element("tbody", ...parts.map((part) => budgetRow(a, part)))));
}
