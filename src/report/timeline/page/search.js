// The search. It works on the view that is shown, and from the summary leads to the timeline.

/** @param {string[]} texts @param {string} wanted in lower case */
function hasText(texts, wanted) {
  return texts.some((text) => text.toLowerCase().includes(wanted));
}

/** @param {Chart} chart @param {Label} label @param {string} wanted */
function labelMatches(chart, { name, site, detail, finding }, wanted) {
  const cause = finding < 0 ? "" : chart.findings[finding].cause;
  return hasText([name, site, detail, cause], wanted);
}

/** Fades the bars that do not match, and returns the others in order of time.
 * @param {View} view @param {string} wanted */
function searchTimeline(view, wanted) {
  const { chart } = view;
  view.matchSums = null;
  view.redraw();
  if (!wanted) return [];

  const isMatch = chart.labels.map((label) => labelMatches(chart, label, wanted));
  const sums = new Uint32Array(chart.bars + 1);
  for (let bar = 0; bar < chart.bars; bar++)
    sums[bar + 1] = sums[bar] + Number(isMatch[chart.label[bar]]);

  view.matchSums = sums;
  return barsWhere(chart, (bar) => isMatch[chart.label[bar]]);
}

class Search {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.field = query("#search", HTMLInputElement);
    /** Bars, in order of time.
     * @type {number[]} */
    this.matches = [];
    this.position = -1;

    this.field.addEventListener("input", () => {
      if (page.section === "summary") navigate({ view: "timeline" });
      else this.update();
    });
    this.field.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") this.field.blur();
    });
  }

  update() {
    const { section, view, flame, kernels } = this.page;
    const wanted = this.field.value.trim().toLowerCase();

    this.matches = section === "timeline" && view ? searchTimeline(view, wanted) : [];
    this.position = -1;

    let count = this.matches.length;
    if (section === "idle" && flame) count = flame.show(wanted);
    if (section === "kernels") count = kernels.show(wanted);
    setChildren(byId("matches"), wanted && section !== "summary" && counted(count, "match"));
  }

  /** The first step forwards leads to the first match in view or after it.
   * @param {number} by 1 or -1 */
  step(by) {
    const { view } = this.page;
    const count = this.matches.length;
    if (!count || !view) return;

    if (this.position < 0) {
      const { end } = view.chart.recorded.bars;
      const first = Math.max(0, this.matches.findIndex((bar) => end[bar] > view.from));
      this.position = by > 0 ? first - 1 : first;
    }
    this.position = (this.position + by + count) % count;

    view.goTo(this.matches[this.position]);
    setChildren(byId("matches"), `${grouped(this.position + 1)} of ${grouped(count)}`);
  }
}
