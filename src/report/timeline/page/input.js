// Mouse, touch, keys and the search. They act only through the View and the address.

// What one key press does: a share of the view's width, a factor, and pixels.
const PAN_STEP = 0.1;
const ZOOM_STEP = 1.5;
const SCROLL_STEP = 40;

const WHEEL_ZOOM_PER_PIXEL = 0.002;
const WHEEL_PIXELS_PER_LINE = 30;

/** A pointer that has moved this far while it was down has dragged, not clicked. */
const MIN_DRAG_DISTANCE = 4;

/** Puts a choice into the address. Parts that are 0 or undefined are left out.
 * @param {Record<string, string | number | undefined>} choice */
function navigate(choice) {
  const address = new URLSearchParams();

  for (const [key, value] of Object.entries(choice)) if (value) address.set(key, String(value));
  location.hash = address.toString();
}

/** The process belongs in an address only if there are several.
 * @param {View} view */
function processOf({ analysis, chart }) {
  return analysis.charts.length > 1 ? analysis.charts[chart.index] : undefined;
}

/** @param {View} view @param {number} step 1 or -1 */
function stepFinding({ analysis, finding }, step) {
  const count = analysis.findings.length;
  const current = finding ? finding.id : 0;

  if (count) navigate({ finding: clamp(current + step, 1, count) });
}

/** @param {View} view @param {number} step 1 or -1 */
function stepOccurrence(view, step) {
  const { occurrences, finding } = view;
  const count = occurrences.length;
  if (!finding || !count) return;

  const position = (occurrences.indexOf(view.focus) + step + count) % count;
  view.goTo(occurrences[position]);

  // The address is replaced, so that the back button leads to the previous finding.
  const address = new URLSearchParams(location.hash.slice(1));
  address.set("finding", String(finding.id));
  address.set("occurrence", String(position + 1));
  history.replaceState(null, "", `#${address}`);
}

/** @param {View} view */
function switchTheme(view) {
  document.documentElement.classList.toggle("dark");
  view.refresh();
}

/** @param {Chart} chart @param {Label} label @param {string} wanted in lower case */
function labelMatches(chart, { name, site, detail, finding }, wanted) {
  const cause = finding < 0 ? "" : chart.findings[finding].cause;
  return [name, site, detail, cause].some((text) => text.toLowerCase().includes(wanted));
}

class Search {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.field = query("#search", HTMLInputElement);
    /** Bars, in order of time.
     * @type {number[]} */
    this.matches = [];
    this.position = -1;

    this.field.addEventListener("input", () => this.update());
    this.field.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") byId("panes").focus();
    });
  }

  update() {
    const wanted = this.field.value.trim().toLowerCase();

    this.matches = [];
    this.position = -1;
    this.view.matchSums = null;
    if (wanted) this.find(wanted);

    setChildren(byId("matches"), wanted && counted(this.matches.length, "match"));
    this.view.redraw();
  }

  /** @param {string} wanted */
  find(wanted) {
    const { chart } = this.view;
    const isMatch = chart.labels.map((label) => labelMatches(chart, label, wanted));

    const sums = new Uint32Array(chart.bars + 1);
    for (let bar = 0; bar < chart.bars; bar++)
      sums[bar + 1] = sums[bar] + Number(isMatch[chart.label[bar]]);

    this.view.matchSums = sums;
    this.matches = barsWhere(chart, (bar) => isMatch[chart.label[bar]]);
  }

  /** @param {number} step 1 or -1 */
  step(step) {
    const count = this.matches.length;
    if (!count) return;

    // A first step backwards leads to the last match.
    if (this.position < 0 && step < 0) this.position = 0;
    this.position = (this.position + step + count) % count;

    this.view.goTo(this.matches[this.position]);
    setChildren(byId("matches"), `${grouped(this.position + 1)} of ${grouped(count)}`);
  }
}

/** Puts the tooltip below the pointer or, if the window ends there, above it.
 * @param {HTMLElement} tip @param {MouseEvent} event */
function placeTip(tip, { clientX, clientY }) {
  let top = clientY + 18;
  if (top + tip.offsetHeight >= innerHeight) top = clientY - 10 - tip.offsetHeight;

  tip.style.left = `${Math.min(clientX + 12, innerWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${top}px`;
}

/** @param {View} view @param {Pane} pane @param {MouseEvent} event */
function hover(view, pane, event) {
  const { bar, idle } = pane.hit(event.offsetX, event.offsetY);
  if (bar !== view.hovered) view.redraw();
  view.hovered = bar;

  const tip = byId("tip");
  tip.hidden = bar < 0 && !idle;
  if (tip.hidden || !pane.scene) return;

  if (bar >= 0) setChildren(tip, ...tipOf(view.chart, pane.scene.run, bar));
  else setChildren(tip, element("div", `GPU idle for ${duration(idle)}`));
  placeTip(tip, event);
}

/** @param {View} view */
function endHover(view) {
  byId("tip").hidden = true;
  view.hovered = -1;
  view.redraw();
}

/** A click on another finding's wait chooses that finding. On any other bar it moves the focus.
 * @param {View} view @param {number} bar */
function clickBar(view, bar) {
  if (bar < 0) return;

  const local = findingOf(view.chart, bar);
  if (local && local.id && local.id !== view.finding?.id) {
    const occurrence = occurrencesOf(view.chart, local).indexOf(bar) + 1;
    navigate({ finding: local.id, process: processOf(view), occurrence });
    return;
  }

  view.focus = bar;
  view.redraw();
}

/** @param {View} view @param {Pane} pane @param {WheelEvent} event */
function turnWheel(view, pane, event) {
  if (event.offsetX < GUTTER) return; // over the names, the browser scrolls the lanes
  event.preventDefault();
  endHover(view);

  const pixelsPerUnit = event.deltaMode === event.DOM_DELTA_PIXEL ? 1 : WHEEL_PIXELS_PER_LINE;
  const dx = event.deltaX * pixelsPerUnit;
  const dy = event.deltaY * pixelsPerUnit;
  const width = pane.canvas.clientWidth - GUTTER;

  if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) view.pan((dx || dy) / width);
  else view.zoom(Math.exp(dy * WHEEL_ZOOM_PER_PIXEL), (event.offsetX - GUTTER) / width);
}

/** @param {View} view @param {Pane} pane */
function listenToPane(view, pane) {
  const { canvas, scroller } = pane;
  let drag = { x: 0, y: 0, distance: 0 };

  /** @param {PointerEvent} event */
  const dragTo = ({ clientX: x, clientY: y }) => {
    endHover(view);
    view.pan((drag.x - x) / (canvas.clientWidth - GUTTER));
    scroller.scrollTop += drag.y - y;
    drag = { x, y, distance: drag.distance + Math.abs(x - drag.x) + Math.abs(y - drag.y) };
  };

  canvas.addEventListener("pointerdown", (event) => {
    drag = { x: event.clientX, y: event.clientY, distance: 0 };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (canvas.hasPointerCapture(event.pointerId)) dragTo(event);
    else hover(view, pane, event);
  });
  canvas.addEventListener("pointerleave", () => endHover(view));

  canvas.addEventListener("click", ({ offsetX, offsetY }) => {
    if (drag.distance < MIN_DRAG_DISTANCE) clickBar(view, pane.hit(offsetX, offsetY).bar);
  });
  canvas.addEventListener("dblclick", ({ offsetX, offsetY }) => {
    const { bar } = pane.hit(offsetX, offsetY);
    if (bar >= 0) view.goTo(bar);
  });

  canvas.addEventListener("wheel", (event) => turnWheel(view, pane, event), { passive: false });
  scroller.addEventListener("scroll", () => view.redraw());
}

/** A click or a drag in the overview centres the view there.
 * @param {View} view */
function listenToOverview(view) {
  /** @param {PointerEvent} event */
  const centre = (event) => {
    if (!event.buttons || event.offsetX < GUTTER) return;

    const ns = view.overview.scale.time(event.offsetX);
    const half = (view.to - view.from) / 2;
    view.show(ns - half, ns + half);
  };

  view.overview.canvas.addEventListener("pointerdown", centre);
  view.overview.canvas.addEventListener("pointermove", centre);
}

/** Whether a key belongs to the browser, or to the control that has the keyboard's focus.
 * @param {KeyboardEvent} event */
function isKeyTaken({ key, target, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey) return true;
  if (!(target instanceof Element)) return false;

  const scrollsFindings = (key === "ArrowUp" || key === "ArrowDown") && target.closest("nav");
  return Boolean(scrollsFindings || target.closest("#search, select, dialog"));
}

/** @param {View} view */
function listenToKeys(view) {
  /** @param {number} pixels */
  const scroll = (pixels) => view.panes.forEach((pane) => pane.scroller.scrollBy(0, pixels));

  const bindings = [
    { keys: ["ArrowLeft", "a"], action: () => view.pan(-PAN_STEP) },
    { keys: ["ArrowRight", "d"], action: () => view.pan(PAN_STEP) },
    { keys: ["ArrowUp"], action: () => scroll(-SCROLL_STEP) },
    { keys: ["ArrowDown"], action: () => scroll(SCROLL_STEP) },
    { keys: ["+", "=", "w"], action: () => view.zoom(1 / ZOOM_STEP) },
    { keys: ["-", "s"], action: () => view.zoom(ZOOM_STEP) },
    { keys: ["0"], action: () => view.showWhole() },
    { keys: ["j"], action: () => stepFinding(view, 1) },
    { keys: ["k"], action: () => stepFinding(view, -1) },
    { keys: ["n"], action: () => stepOccurrence(view, 1) },
    { keys: ["p"], action: () => stepOccurrence(view, -1) },
    { keys: ["t"], action: () => switchTheme(view) },
    { keys: ["/"], action: () => byId("search").focus() },
    { keys: ["?"], action: () => byId("keys").click() },
  ];

  document.addEventListener("keydown", (event) => {
    const binding = bindings.find(({ keys }) => keys.includes(event.key));
    if (!binding || isKeyTaken(event)) return;

    event.preventDefault();
    binding.action();
  });
}

/** @param {View} view */
function setUpProcessMenu(view) {
  const menu = query("#process", HTMLSelectElement);
  const byNumber = new Intl.Collator("en", { numeric: true }).compare; // rank 2 before rank 10

  for (const name of [...view.analysis.charts].sort(byNumber)) menu.add(new Option(name, name));
  menu.hidden = menu.length < 2;
  menu.onchange = () => navigate({ finding: view.finding?.id, process: menu.value });
}

/** @param {View} view */
function listenToControls(view) {
  byId("theme").onclick = () => switchTheme(view);
  byId("keys").onclick = () => query("#help", HTMLDialogElement).showModal();
  byId("whole").onclick = () => view.showWhole();
  byId("previous").onclick = () => stepOccurrence(view, -1);
  byId("next").onclick = () => stepOccurrence(view, 1);
  byId("line-up").onchange = () => view.redraw();

  // A click on the finding that is already chosen changes no address, yet should zoom back to it.
  byId("findings").onclick = ({ target }) => {
    const link = target instanceof Element && target.closest("a");
    if (link && link.hash === location.hash) view.followAddress();
  };

  new ResizeObserver(() => view.refresh()).observe(byId("panes"));
}
