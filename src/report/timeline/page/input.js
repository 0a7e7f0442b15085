// Mouse, touch and keys on the timeline. They act only through the View and the address.

// What one key press does: a share of the view's width, a factor, and pixels.
const PAN_STEP = 0.1;
const ZOOM_STEP = 1.5;
const SCROLL_STEP = 40;

const WHEEL_ZOOM_PER_PIXEL = 0.002;
const WHEEL_PIXELS_PER_LINE = 30;

/** A pointer that has moved this far while it was down has dragged, not clicked. */
const MIN_DRAG_DISTANCE = 4;

/** The process belongs in an address only if there are several.
 * @param {View} view */
function processOf({ analysis, choice }) {
  return analysis.members.length > 1 ? choice.member.name : undefined;
}

/** Goes to the next occurrence of the chosen finding, or else to the next step.
 * @param {View} view @param {number} by 1 or -1 */
function moveOn(view, by) {
  const { occurrences, choice, chart } = view;
  const count = occurrences.length;
  const address = new URLSearchParams(location.hash.slice(1));

  if (count) {
    const position = (occurrences.indexOf(view.focus) + by + count) % count;
    view.goTo(occurrences[position]);
    address.set("occurrence", String(position + 1));
  } else if (hasStep(chart, choice.step + by)) {
    view.follow({ ...choice, step: choice.step + by, remark: "" });
    address.set("step", String(choice.step + by));
  }

  // The address is replaced, so that the back button leads to the previous view. A page in a frame
  // of a notebook has no address of its own to replace.
  if (location.protocol !== "about:") history.replaceState(null, "", `#${address}`);
}

/** @param {View} view @param {Pane} pane @param {MouseEvent} event */
function hover(view, pane, event) {
  const { bar, idle } = pane.hit(event.offsetX, event.offsetY);
  if (bar !== view.hovered) view.redraw();
  view.hovered = bar;

  if (bar >= 0 && pane.scene) showTip(event, tipOf(view.chart, pane.scene.run, bar));
  else showTip(event, idle ? [`GPU idle for ${duration(idle)}`] : []);
}

/** @param {View} view */
function endHover(view) {
  hideTip();
  view.hovered = -1;
  view.redraw();
}

/** A click on another finding's wait chooses that finding. On any other bar it moves the focus.
 * @param {View} view @param {number} bar */
function clickBar(view, bar) {
  if (bar < 0) return;

  const local = findingOf(view.chart, bar);
  if (local && local.id && local.id !== view.choice.finding?.id) {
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

/** @typedef {{keys: string[], action: () => void}} Binding
 * @param {View} view @returns {Binding[]} */
function keysOfTimeline(view) {
  /** @param {number} pixels */
  const scroll = (pixels) => view.panes.forEach((pane) => pane.scroller.scrollBy(0, pixels));

  return [
    { keys: ["ArrowLeft", "a"], action: () => view.pan(-PAN_STEP) },
    { keys: ["ArrowRight", "d"], action: () => view.pan(PAN_STEP) },
    { keys: ["ArrowUp"], action: () => scroll(-SCROLL_STEP) },
    { keys: ["ArrowDown"], action: () => scroll(SCROLL_STEP) },
    { keys: ["+", "=", "w"], action: () => view.zoom(1 / ZOOM_STEP) },
    { keys: ["-", "s"], action: () => view.zoom(ZOOM_STEP) },
    { keys: ["0"], action: () => view.showWhole() },
    { keys: ["n"], action: () => moveOn(view, 1) },
    { keys: ["p"], action: () => moveOn(view, -1) },
  ];
}

/** @param {View} view */
function listenToTimeline(view) {
  for (const pane of view.panes) listenToPane(view, pane);
  listenToOverview(view);

  byId("whole").onclick = () => view.showWhole();
  byId("previous").onclick = () => moveOn(view, -1);
  byId("next").onclick = () => moveOn(view, 1);
  byId("line-up").onchange = () => view.redraw();
  byId("compare").onchange = () => view.follow(view.choice);

  new ResizeObserver(() => view.refresh()).observe(byId("panes"));
}
