// Starts the page, and shows the view that the address names. Whatever changes the view does so by
// changing the address. The data follows the script in the file, so nothing is read before the
// whole document has been parsed.

const SECTIONS = ["summary", "timeline", "idle", "kernels"];

/** Their findings come from all ranks together, and are shown by a typical step. */
const JOB_CAUSES = ["straggler", "communication"];

/** The member that an address names, or in which its finding is worst, or else the first.
 * @param {Analysis} a @param {?string} name @param {Finding} [finding] */
function memberFor({ members }, name, finding) {
  return members.find((it) => it.name === name) ||
    members.find((it) => it.name === finding?.worst_process) || members[0];
}

/** The step nearest to a wanted one that a member's charts have, and its chart.
 * @param {Member} member @param {number} wanted */
function nearestStep({ charts }, wanted) {
  const options = charts.filter((entry) => entry.steps).map((entry) =>
    ({ entry, step: clamp(wanted, entry.firstStep, entry.firstStep + entry.steps - 1) }));

  options.sort((a, b) => Math.abs(a.step - wanted) - Math.abs(b.step - wanted));
  return options[0] || { entry: charts[0], step: 0 };
}

/** What the timeline is to show, or null if the page has none. Where it lacks what is asked for, a
 * remark says so.
 * @param {Analysis} a @param {URLSearchParams} address @returns {?Choice} */
function choiceAt(a, address) {
  const finding = a.findings[Number(address.get("finding")) - 1];
  const asked = memberFor(a, address.get("process"), finding);
  const member = asked?.charts.length ? asked : a.members.find((it) => it.charts.length);
  if (!member) return null;

  const remarks = [];
  const occurrence = Number(address.get("occurrence"));
  if (member !== asked) remarks.push(`To keep the page small, ${asked.name} is left out.`);

  const showing = finding && member.charts.find((entry) => entry.shows.includes(finding.id));
  if (showing) {
    // One launch says little about all of them, so that finding is shown by a step.
    const middle = showing.steps && showing.firstStep + (showing.steps >> 1);
    const step = finding.cause === "launch-bound" ? showing.typicalStep || middle : 0;
    return { member, entry: showing, finding, occurrence, step, remark: remarks.join(" ") };
  }
  if (finding && !JOB_CAUSES.includes(finding.cause))
    remarks.push(`The page has no occurrence of this finding in ${member.name}.`);

  const wanted = Math.round(Number(address.get("step"))) || member.charts[0].typicalStep;
  const { entry, step } = nearestStep(member, wanted);
  if (step !== wanted && !entry.whole)
    remarks.push("Of a long run the page has a typical step, the slowest ones and the findings, " +
      `with their neighbours. This is the nearest to step ${grouped(wanted)}.`);
  return { member, entry, finding, occurrence, step, remark: remarks.join(" ") };
}

/** Whether a key belongs to the browser, or to the control that has the keyboard's focus.
 * @param {KeyboardEvent} event */
function isKeyTaken({ key, target, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey) return true;
  if (!(target instanceof Element)) return false;

  const scrollsFindings = (key === "ArrowUp" || key === "ArrowDown") && target.closest("aside");
  return Boolean(scrollsFindings || target.closest("#search, select, dialog"));
}

class Page {
  /** @param {Analysis} analysis */
  constructor(analysis) {
    this.analysis = analysis;
    this.section = "summary";
    this.summary = new Summary(analysis);
    this.kernels = new KernelTable(analysis);
    this.search = new Search(this);

    /** These two are made when they are first shown.
     * @type {?View} */
    this.view = null;
    /** @type {?Flame} */
    this.flame = null;

    /** Resolves when all addresses so far have been followed, one after another. */
    this.shown = Promise.resolve();
  }

  follow() {
    this.shown = this.shown.then(() => this.showAddress());
    return this.shown;
  }

  async showAddress() {
    const { analysis } = this;
    const address = new URLSearchParams(location.hash.slice(1));
    const choice = choiceAt(analysis, address);

    let section = address.get("view") || "";
    if (["finding", "step"].some((key) => address.has(key))) section = "timeline";
    if (!SECTIONS.includes(section) || !choice) section = "summary";
    this.showSection(section, choice);

    if (choice && section === "timeline") await this.showTimeline(choice);
    if (choice && section === "idle" && this.flame?.member !== choice.member)
      this.flame = new Flame(analysis, choice.member, await loadFlame(choice.member));

    this.search.field.value = address.get("search") ?? this.search.field.value;
    this.search.update();
  }

  /** @param {string} section @param {?Choice} choice */
  showSection(section, choice) {
    const finding = section === "timeline" ? choice?.finding : undefined;
    const menu = query("#process", HTMLSelectElement);

    if (section !== this.section) query("main", HTMLElement).scrollTo(0, 0);
    if (section === "summary") this.search.field.value = "";
    this.section = section;
    hideTip();

    menu.value = choice ? choice.member.name : "";
    menu.hidden = menu.length < 2 || !["timeline", "idle"].includes(section);
    for (const name of SECTIONS) {
      const process = menu.hidden ? "" : menu.value;
      byId(name).hidden = name !== section;
      byId(`tab-${name}`).classList.toggle("current", name === section);
      byId(`tab-${name}`).setAttribute("href", addressOf({ view: name, process }));
    }

    byId("findings").hidden = section !== "summary" && !finding;
    byId("findings").classList.toggle("beside-timeline", Boolean(finding));
    openCard(this.analysis, finding);
    this.summary.draw();
  }

  /** @param {Choice} choice */
  async showTimeline(choice) {
    if (!this.view) {
      this.view = new View(this.analysis, await loadChart(choice.entry), choice);
      listenToTimeline(this.view);
    }
    await this.view.follow(choice);
  }

  /** @param {number} by 1 or -1 */
  stepFinding(by) {
    const count = this.analysis.findings.length;
    const current = Number(new URLSearchParams(location.hash.slice(1)).get("finding")) || 0;

    if (count) navigate({ finding: clamp(current + by, 1, count) });
  }

  switchTheme() {
    document.documentElement.classList.toggle("dark");
    colourCache.clear();
    this.summary.draw();
    this.view?.refresh();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const bindings = [
      { keys: ["j"], action: () => this.stepFinding(1) },
      { keys: ["k"], action: () => this.stepFinding(-1) },
      { keys: ["t"], action: () => this.switchTheme() },
      { keys: ["/"], action: () => byId("search").focus() },
      { keys: ["?"], action: () => byId("keys").click() },
      ...(this.view && this.section === "timeline" ? keysOfTimeline(this.view) : []),
    ];
    const binding = bindings.find(({ keys }) => keys.includes(event.key));
    if (!binding || isKeyTaken(event)) return;

    event.preventDefault();
    binding.action();
  }

  /** In a notebook's frame, the browser would take a link for one into the notebook. And a link to
   * what is already chosen changes no address, yet should zoom back to it.
   * @param {MouseEvent} event */
  click(event) {
    const link = event.target instanceof Element && event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey) return;

    event.preventDefault();
    if (link.hash === location.hash) this.follow();
    else location.hash = link.hash;
  }

  listen() {
    const menu = query("#process", HTMLSelectElement);
    const detailed = membersByName(this.analysis).filter((member) => member.detailed);

    for (const { name } of detailed) menu.add(new Option(name, name));
    menu.onchange = () => {
      const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
      navigate({ ...place, process: menu.value, occurrence: 0 });
    };

    byId("theme").onclick = () => this.switchTheme();
    byId("keys").onclick = () => query("#help", HTMLDialogElement).showModal();
    document.addEventListener("keydown", (event) => this.press(event));
    document.addEventListener("click", (event) => this.click(event));
    window.addEventListener("hashchange", () => this.follow());
    new ResizeObserver(() => this.summary.draw()).observe(byId("summary"));
  }
}

async function openPage() {
  await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  if (typeof DecompressionStream === "undefined")
    throw new Error("it needs Chrome 86, Firefox 113, Safari 16.4 or later");

  const analysis = await loadAnalysis();
  defineCauseColours(analysis);
  showFindings(analysis);

  const page = new Page(analysis);
  await page.summary.addCourse(analysis);
  page.listen();
  await page.follow();
  return page;
}

if (matchMedia("(prefers-color-scheme: dark)").matches)
  document.documentElement.classList.add("dark");

/** Resolves to the page when it is ready. Tests and benchmarks wait for it. */
const ready = openPage();
ready.catch((error) => {
  setChildren(byId("headline"), `This page cannot be shown: ${error.message}`);
});
