// The table of kernels and copies: the budget's work, by name. Its figures are those of the mean
// GPU within the span, by the step if there are steps.

const TOP_KERNELS = 5;

/** More rows make the browser slow. The search reaches the others. */
const MAX_KERNEL_ROWS = 300;

/** @type {Record<string, string>} */
const WORK_COLOURS = { compute: "kernel", transfer: "copy", communication: "nccl" };

/** @typedef {{name: string, colour: string, sites: string[], time: number, count: number,
 *   mean: number, longest: number}} KernelRow
 * @typedef {"time" | "count" | "mean" | "longest"} KernelFigure */

/** @param {Analysis} a @returns {KernelRow[]} the longest first */
function kernelRows(a) {
  /** @type {Map<string, WorkEntry[]>} */
  const byName = new Map();
  for (const entry of a.budget.work) {
    if (!byName.has(entry.name)) byName.set(entry.name, []);
    byName.get(entry.name)?.push(entry);
  }

  const rows = [...byName].map(([name, entries]) => {
    const time = sumOf(entries.map((entry) => entry.run_ns));
    const count = sumOf(entries.map((entry) => entry.count));
    const sites = entries.flatMap(({ site }) => (site && siteText(site)) || []);
    return {
      name,
      colour: WORK_COLOURS[entries[0].class],
      sites: [...new Set(sites)],
      time: time / a.budget.gpus,
      count: count / a.budget.gpus,
      mean: time / Math.max(1, count),
      longest: Math.max(...entries.map((entry) => entry.longest_ns)),
    };
  });
  return rows.sort((left, right) => right.time - left.time);
}

/** "12", or "0.25" for what runs in one step of four.
 * @param {number} count */
function frequency(count) {
  return count >= 10 ? grouped(Math.round(count)) : String(Number(count.toPrecision(2)));
}

/** @param {Analysis} a @param {KernelRow} row @param {number} longestTime of any row */
function kernelRow(a, { name, colour, sites, time, count, mean, longest }, longestTime) {
  const link = linkTo({ view: "timeline", search: name }, name.slice(0, MAX_TIP_LENGTH));
  const place = element("td.place", sites[0], sites.length > 1 && ` +${sites.length - 1}`);
  place.title = sites.join(", ");
  link.title = name.slice(0, MAX_TIP_LENGTH);

  return element("tr",
    element("td", link),
    element("td.number", duration(time / budgetParts(a))),
    element("td.number.faint", percent(time, a.budget.span_ns)),
    element("td.share", shareBar(time / longestTime, colour)),
    element("td.number", frequency(count / budgetParts(a))),
    element("td.number", duration(mean)),
    element("td.number", duration(longest)),
    place);
}

/** @param {Analysis} a @param {KernelRow[]} rows
 * @param {(title: string, figure: KernelFigure) => HTMLElement} heading */
function kernelTable(a, rows, heading) {
  const per = isByStep(a) ? " a step" : "";
  const longestTime = Math.max(1, ...rows.map((row) => row.time));
  const headings = element("tr",
    element("th", "name"), heading(`time${per}`, "time"), element("th"), element("th.share"),
    heading(`runs${per}`, "count"), heading("mean", "mean"), heading("longest", "longest"),
    element("th.place", rows.some((row) => row.sites.length) && "launched at"));

  return element("table.figures.kernel-table", element("thead", headings),
    element("tbody", ...rows.map((row) => kernelRow(a, row, longestTime))));
}

/** @param {Analysis} a */
function showTopKernels(a) {
  const rows = kernelRows(a);
  const top = rows.slice(0, TOP_KERNELS);
  const all = linkTo({ view: "kernels" }, `All ${grouped(rows.length)} →`);

  byId("top-kernels").hidden = !rows.length;
  setChildren(byId("top-kernels"),
    element("h3", "What the GPU runs", element("small"), rows.length > top.length && all),
    kernelTable(a, top, (title) => element("th.number", title)));
}

class KernelTable {
  /** @param {Analysis} analysis */
  constructor(analysis) {
    this.analysis = analysis;
    this.rows = kernelRows(analysis);
    /** @type {KernelFigure} */
    this.order = "time";
    this.wanted = "";
  }

  /** @param {string} title @param {KernelFigure} figure */
  heading(title, figure) {
    const button = element("button", title, figure === this.order && " ↓");
    const cell = element("th.number", button);

    if (figure === this.order) cell.setAttribute("aria-sort", "descending");
    button.onclick = () => {
      this.order = figure;
      this.show(this.wanted);
    };
    return cell;
  }

  /** Shows the rows that match, and returns how many there are.
   * @param {string} wanted in lower case */
  show(wanted) {
    const { analysis: a, order } = this;
    const rows = this.rows.filter(({ name, sites }) => hasText([name, ...sites], wanted));
    const shown = rows.sort((left, right) => right[order] - left[order]).slice(0, MAX_KERNEL_ROWS);
    const scope = isByStep(a) ? "in the steps after warm-up" : "in the time judged";
    this.wanted = wanted;

    setChildren(query("#kernels small", HTMLElement),
      rows.length > shown.length && `the first ${grouped(shown.length)} of `,
      `${counted(rows.length, "name")} ${scope}`,
      a.budget.gpus > 1 && `, on the mean of ${grouped(a.budget.gpus)} GPUs`,
      "; click one to find it on the timeline");
    setChildren(byId("kernel-table"), kernelTable(a, shown, this.heading.bind(this)));
    return rows.length;
  }
}
