// Mouse, touch, keys and the search.

/** @param {Record<string, string | number | undefined>} choice */
function navigate(choice) {
  const address = new URLSearchParams();
  for (const [key, value] of Object.entries(choice)) if (value) address.set(key, String(value));
  location.hash = address.toString();
}

/** The process belongs in an address only where there is a choice.
 * @param {View} view */
function processOf({ analysis, chart }) {
  return analysis.charts.length > 1 ? analysis.charts[chart.index] : undefined;
}

/** @param {View} view @param {number} step */
function stepFinding({ analysis: { findings }, finding }, step) {
  const id = clamp((finding ? finding.id : 0) + step, 1, findings.length);
  if (findings.length) navigate({ finding: id });
}

/** @param {View} view @param {number} step */
function stepOccurrence(view, step) {
  const { occurrences, finding } = view;
  if (!finding || !occurrences.length) return;
  const place = (occurrences.indexOf(view.focus) + step + occurrences.length) % occurrences.length;
  view.goTo(occurrences[place]);
  const address = new URLSearchParams(location.hash.slice(1));
  address.set("finding", String(finding.id));
  address.set("occurrence", String(place + 1));
  history.replaceState(null, "", `#${address}`);
}

/** @param {View} view */
function switchTheme(view) {
  document.documentElement.classList.toggle("dark");
  view.refresh();
}

class Search {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.field = part("#search", HTMLInputElement);
    /** @type {number[]} */
    this.matches = [];
    this.place = -1;
    this.field.addEventListener("input", () => this.update());
    this.field.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") byId("panes").focus();
    });
  }

  update() {
    const { view } = this;
    const { chart } = view;
    const words = this.field.value.trim().toLowerCase();
    this.matches = [];
    this.place = -1;
    view.matchesBefore = null;
    if (words) {
      const fits = chart.labels.map(({ name, site, detail, feature }) => {
        const cause = feature < 0 ? "" : chart.features[feature].cause;
        return [name, site, detail, cause].some((text) => text.toLowerCase().includes(words));
      });
      const before = (view.matchesBefore = new Uint32Array(chart.bars + 1));
      for (let i = 0; i < chart.bars; i++) before[i + 1] = before[i] + Number(fits[chart.label[i]]);
      this.matches = barsWhere(chart, (bar) => fits[chart.label[bar]]);
    }
    fill(byId("matches"), words && counted(this.matches.length, "match"));
    view.redraw();
  }

  /** @param {number} step */
  step(step) {
    const count = this.matches.length;
    if (!count) return;
    this.place = (Math.max(this.place, step < 0 ? 0 : -1) + step + count) % count;
    this.view.goTo(this.matches[this.place]);
    fill(byId("matches"), `${grouped(this.place + 1)} of ${grouped(count)}`);
  }
}

/** @param {View} view @param {Pane} pane @param {MouseEvent} event */
function hover(view, pane, event) {
  const { bar, idle } = pane.hit(event.offsetX, event.offsetY);
  const tip = byId("tip");
  if (bar !== view.hovered) view.redraw();
  view.hovered = bar;
  tip.hidden = bar < 0 && !idle;
  if (tip.hidden || !pane.scene) return;
  if (bar >= 0) fill(tip, ...tipOf(view.chart, pane.scene.run, bar));
  else fill(tip, element("div", `GPU idle for ${duration(idle)}`));
  const fitsBelow = event.clientY + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${event.clientY + (fitsBelow ? 18 : -10 - tip.offsetHeight)}px`;
}

/** @param {View} view */
function endHover(view) {
  byId("tip").hidden = true;
  view.hovered = -1;
  view.redraw();
}

/** @param {View} view @param {number} bar */
function chooseBar(view, bar) {
  const feature = bar < 0 ? undefined : featureOf(view.chart, bar);
  if (feature && feature.finding && (!view.finding || view.finding.id !== feature.finding)) {
    const occurrence = occurrencesOf(view.chart, feature).indexOf(bar) + 1;
    navigate({ finding: feature.finding, process: processOf(view), occurrence });
  } else if (bar >= 0) {
    view.focus = bar;
    view.redraw();
  }
}

/** @param {View} view @param {Pane} pane @param {WheelEvent} event */
function turnWheel(view, pane, event) {
  if (event.offsetX < GUTTER) return; // there it scrolls the lanes
  const unit = event.deltaMode ? 30 : 1;
  const width = pane.canvas.clientWidth - GUTTER;
  event.preventDefault();
  endHover(view);
  if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
    view.pan(((event.deltaX || event.deltaY) * unit) / width);
  else view.zoom(Math.exp(event.deltaY * unit * 0.002), (event.offsetX - GUTTER) / width);
}

/** @param {View} view @param {Pane} pane */
function listenToPane(view, pane) {
  const { canvas, scroller } = pane;
  let [lastX, lastY, travelled] = [0, 0, 0];
  canvas.addEventListener("pointerdown", (event) => {
    [lastX, lastY, travelled] = [event.clientX, event.clientY, 0];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return hover(view, pane, event);
    endHover(view);
    travelled += Math.abs(event.clientX - lastX) + Math.abs(event.clientY - lastY);
    view.pan((lastX - event.clientX) / (canvas.clientWidth - GUTTER));
    scroller.scrollTop += lastY - event.clientY;
    [lastX, lastY] = [event.clientX, event.clientY];
  });
  canvas.addEventListener("pointerleave", () => endHover(view));
  canvas.addEventListener("click", (event) => {
    if (travelled < 4) chooseBar(view, pane.hit(event.offsetX, event.offsetY).bar);
  });
  canvas.addEventListener("dblclick", (event) => {
    const { bar } = pane.hit(event.offsetX, event.offsetY);
    if (bar >= 0) view.goTo(bar);
  });
  canvas.addEventListener("wheel", (event) => turnWheel(view, pane, event), { passive: false });
  scroller.addEventListener("scroll", () => view.redraw());
}

/** @param {View} view */
function listenToOverview(view) {
  /** @param {PointerEvent} event */
  const centre = (event) => {
    const [ns, half] = [view.overview.scale.time(event.offsetX), (view.to - view.from) / 2];
    if (event.buttons && event.offsetX >= GUTTER) view.show(ns - half, ns + half);
  };
  view.overview.canvas.addEventListener("pointerdown", centre);
  view.overview.canvas.addEventListener("pointermove", centre);
}

/** @param {View} view */
function listenToKeys(view) {
  /** @param {number} pixels */
  const scroll = (pixels) => view.panes.forEach((pane) => pane.scroller.scrollBy(0, pixels));
  /** @type {[string[], () => void][]} */
  const actions = [
    [["ArrowLeft", "a"], () => view.pan(-0.1)],
    [["ArrowRight", "d"], () => view.pan(0.1)],
    [["ArrowUp"], () => scroll(-40)],
    [["ArrowDown"], () => scroll(40)],
    [["+", "=", "w"], () => view.zoom(1 / 1.5)],
    [["-", "s"], () => view.zoom(1.5)],
    [["0"], () => view.showWhole()],
    [["j"], () => stepFinding(view, 1)],
    [["k"], () => stepFinding(view, -1)],
    [["n"], () => stepOccurrence(view, 1)],
    [["p"], () => stepOccurrence(view, -1)],
    [["t"], () => switchTheme(view)],
    [["/"], () => byId("search").focus()],
    [["?"], () => byId("keys").click()],
  ];
  document.addEventListener("keydown", (event) => {
    const action = actions.find(([keys]) => keys.includes(event.key));
    const theirs = `#search, select, dialog${/Up|Down/.test(event.key) ? ", nav" : ""}`;
    const isTheirs = event.target instanceof Element && event.target.closest(theirs);
    if (!action || isTheirs || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action[1]();
  });
}

/** @param {View} view */
function listenToControls(view) {
  const choice = part("#process", HTMLSelectElement);
  const names = [...view.analysis.charts].sort(new Intl.Collator("en", { numeric: true }).compare);
  for (const name of names) choice.add(new Option(name, name));
  choice.hidden = names.length < 2;
  choice.onchange = () =>
    navigate({ finding: view.finding && view.finding.id, process: choice.value });
  byId("theme").onclick = () => switchTheme(view);
  byId("keys").onclick = () => part("#help", HTMLDialogElement).showModal();
  byId("whole").onclick = () => view.showWhole();
  byId("previous").onclick = () => stepOccurrence(view, -1);
  byId("next").onclick = () => stepOccurrence(view, 1);
  byId("line-up").onchange = () => view.redraw();
  // A click on the link that is already followed changes no address, yet should zoom back.
  byId("findings").onclick = ({ target }) => {
    const link = target instanceof Element && target.closest("a");
    if (link && link.hash === location.hash) view.followAddress();
  };
  new ResizeObserver(() => view.refresh()).observe(byId("panes"));
}
