// The chart of step times over the run. A column is a period: one step, or in a long run the mean
// of a few in a row. It is split as the budget is.

/** The scale ends at this many times the usual step, so that an outlier does not flatten the rest.
 */
const MAX_STEP_SCALE = 3;

const STEP_CHART = { left: 58, top: 20, bottom: 20 };

/** As in the terminal. The chart marks all that the report has. */
const MAX_LISTED_OUTLIERS = 3;

/** The room that the length of an outlier takes beside its mark. */
const OUTLIER_CAPTION_WIDTH = 56;

/** A click hits an outlier from this many pixels away. */
const OUTLIER_REACH = 6;

/** @param {Period} period */
function meanStepOf({ uses, steps }) {
  return sumOf(Object.values(uses)) / steps;
}

/** The period that has a step, or else the next one.
 * @param {Period[]} periods @param {number} step @returns {Period | undefined} */
function periodAt(periods, step) {
  return periods.find(({ first, steps }) => step < first + steps);
}

/** @param {string} use */
function useName(use) {
  if (use === "gpu-work") return "kernels and copies";
  return use === "communication" ? use : `idle: ${use}`;
}

/** @param {string} use */
function useColour(use) {
  return use === "communication" ? "nccl" : causeColour(use);
}

/** The uses of a member's periods: work first, and then the largest.
 * @param {Period[]} periods */
function usesInOrder(periods) {
  const totals = new Map([["gpu-work", Infinity], ["communication", Number.MAX_VALUE]]);

  for (const { uses } of periods)
    for (const [use, ns] of Object.entries(uses)) addTo(totals, use, ns);
  return largestFirst(totals).map(([use]) => use);
}

/** "Step 12: 88 ms", and its largest parts.
 * @param {Period} period @returns {Child[]} */
function periodTip(period) {
  const { first, steps, uses } = period;
  const mean = meanStepOf(period);
  let title = `Step ${grouped(first)}: ${duration(mean)}`;
  if (steps > 1)
    title = `Steps ${grouped(first)} to ${grouped(first + steps - 1)}: ${duration(mean)} each`;

  const parts = largestFirst(Object.entries(uses))
    .filter(([, ns]) => ns / steps >= mean * MIN_BUDGET_SHARE)
    .map(([use, ns]) =>
      element("span", swatch(useColour(use)), `${useName(use)} ${duration(ns / steps)}`));
  return [title, ...parts];
}

/** "step 199 took 2.10 s (compile at train.py:44)"
 * @param {Outlier} outlier */
function outlierText({ step, ns, cause, site }) {
  const place = site ? siteText(site) : "";
  return `step ${grouped(step)} took ${duration(ns)} (${cause}${place && ` at ${place}`})`;
}

/** @param {Change} change */
function changeText({ after_ns: after, before_ns: before, after_step, within_steps, cause }) {
  const isSlower = after > before;
  const step = `${within_steps ? "about " : ""}step ${grouped(after_step)}`;
  const how = `${percent(Math.abs(after - before), before)} ${isSlower ? "slower" : "shorter"}`;
  const what = isSlower ? "added" : "saved";
  return `Steps became ${how} after ${step}, and the ${what} time is ${cause}.`;
}

/** Maps step numbers onto a canvas. */
class StepScale {
  /** @param {number} first @param {number} end the number after the last step's
   * @param {number} left @param {number} right */
  constructor(first, end, left, right) {
    this.first = first;
    this.end = end;
    this.left = left;
    this.width = (right - left) / (end - first); // of a step
  }

  /** @param {number} step */
  x(step) {
    return this.left + (step - this.first) * this.width;
  }

  /** @param {number} x */
  step(x) {
    return clamp(Math.floor(this.first + (x - this.left) / this.width), this.first, this.end - 1);
  }

  /** The box of a period, which leaves a line to the next if it can spare one.
   * @param {{first: number, steps: number}} period @param {Band} band */
  box({ first, steps }, band) {
    const box = snapped({ left: this.x(first), right: this.x(first + steps), ...band });
    if (widthOf(box) > 4) box.right -= widthOf(box) > 16 ? 2 : 1;
    return box;
  }

  /** @param {Context} ctx @param {number} y */
  drawNumbers(ctx, y) {
    const every = Math.max(1, roundStep(70 / this.width));

    setFont(ctx, 11);
    drawText(ctx, "step", this.left - 8, y, "right", "faint");
    for (let step = Math.ceil(this.first / every) * every; step < this.end; step += every) {
      const x = this.x(step + 0.5);
      const half = ctx.measureText(grouped(step)).width / 2;
      if (x - half > this.left - 4 && x + half <= this.x(this.end))
        drawText(ctx, grouped(step), x, y, "center", "faint");
    }
  }
}

class StepChart {
  /** The report's steps are those of the member that waits longest.
   * @param {Analysis} a @param {Steps} steps @param {Member} member */
  constructor(a, steps, member) {
    this.steps = steps;
    this.member = member;
    this.process = a.members.length > 1 ? member.name : "";
    this.canvas = query("#step-chart", HTMLCanvasElement);
    this.scale = new StepScale(0, 1, 0, 1);

    this.canvas.onpointermove = (event) => showTip(event, this.tipAt(event.offsetX));
    this.canvas.onpointerleave = hideTip;
    this.canvas.onclick = ({ offsetX }) => {
      const step = this.outlierAt(offsetX)?.step ?? this.scale.step(offsetX);
      navigate({ step, process: this.process });
    };
    this.describe();
  }

  describe() {
    const { outliers, outlier_count: count, change } = this.steps;
    const { process } = this;
    const listed = [...outliers].sort((a, b) => b.ns - a.ns).slice(0, MAX_LISTED_OUTLIERS);
    const lines = listed.map((it) => element("div",
      element("span.error", "▼"), linkTo({ step: it.step, process }, outlierText(it))));
    const more = count - listed.length;
    const which = this.member.charts[0]?.whole ? "a step" : "an underlined step";

    byId("steps").hidden = false;
    setChildren(query("#steps small", HTMLElement),
      process && `of ${process}; `, `median ${duration(this.steps.median_ns)}, `,
      `95% under ${duration(this.steps.p95_ns)}; click ${which} to see its timeline`);
    setChildren(byId("slow-steps"),
      change && element("div", element("b", changeText(change))),
      ...lines, more > 0 && element("div.faint", `and ${counted(more, "more slow step")}`));
  }

  /** @param {number} x */
  outlierAt(x) {
    const reach = Math.max(OUTLIER_REACH, this.scale.width / 2);
    return this.steps.outliers.find(({ step }) => Math.abs(this.scale.x(step + 0.5) - x) <= reach);
  }

  /** @param {number} x @returns {Child[]} */
  tipAt(x) {
    const outlier = this.outlierAt(x);
    const period = periodAt(this.member.periods, outlier?.step ?? this.scale.step(x));

    if (outlier && period?.steps !== 1) return [`S${outlierText(outlier).slice(1)}`];
    return period ? periodTip(period) : [];
  }

  /** The length at the top of the chart. */
  topNs() {
    const { median_ns: median, change, outliers } = this.steps;
    const usual = Math.max(median, change?.after_ns ?? 0, change?.before_ns ?? 0);
    const lengths = [...this.member.periods.map(meanStepOf), ...outliers.map((it) => it.ns)];
    return Math.max(1, Math.min(Math.max(...lengths), usual * MAX_STEP_SCALE));
  }

  draw() {
    const { canvas, steps, member } = this;
    const ctx = clearCanvas(canvas);
    const bottom = canvas.clientHeight - STEP_CHART.bottom;
    const topNs = this.topNs();
    const first = steps.warm_up + 1;

    /** @param {number} ns */
    const y = (ns) => bottom - Math.round((bottom - STEP_CHART.top) * Math.min(1, ns / topNs));
    this.scale = new StepScale(first, first + steps.count, STEP_CHART.left, canvas.clientWidth);

    const tick = roundStep(topNs / 5);
    setFont(ctx, 11);
    for (let ns = tick; ns <= topNs; ns += tick) {
      drawLine(ctx, [STEP_CHART.left, y(ns) + 0.5, canvas.clientWidth, y(ns) + 0.5], "line");
      drawText(ctx, duration(ns), STEP_CHART.left - 8, y(ns), "right", "faint");
    }

    const uses = usesInOrder(member.periods);
    for (const period of member.periods) {
      let below = 0;
      for (const use of uses.filter((it) => period.uses[it])) {
        const above = below + period.uses[use] / period.steps;
        const band = { top: y(above), height: y(below) - y(above) };
        fillBox(ctx, this.scale.box(period, band), useColour(use));
        below = above;
      }
    }

    this.scale.drawNumbers(ctx, bottom + 12);
    this.drawMarks(ctx, y);
    this.underlineClips(ctx, { top: bottom + 1, height: 3 });
  }

  /** @param {Context} ctx @param {Band} band */
  underlineClips(ctx, band) {
    for (const { firstStep: first, steps } of this.member.charts.filter((it) => !it.whole)) {
      const { left, right } = this.scale.box({ first, steps }, band);
      if (steps) fillBox(ctx, { ...band, left: left - 1, right: right + 1 }, "text");
    }
  }

  /** Marks the change, and the outliers. Each has its length on a side where there is room for it.
   * @param {Context} ctx @param {(ns: number) => number} y */
  drawMarks(ctx, y) {
    const { scale, steps, member } = this;
    const taken = steps.outliers.map(({ step }) => scale.x(step + 0.5));

    for (const { step, ns, cause } of [...steps.outliers].sort((a, b) => b.ns - a.ns)) {
      const x = scale.x(step + 0.5);
      const stem = { left: x - 1, right: x + 1, top: y(ns), height: y(0) - y(ns) };
      const period = periodAt(member.periods, step);

      // Among several steps of a period it has no column of its own.
      const hasColumn = period?.steps === 1 && period.first === step;
      if (!hasColumn) fillBox(ctx, snapped(stem), useColour(cause));
      setFont(ctx, 11, 600);
      drawText(ctx, "▼", x, y(ns) - 8, "center", "error");

      const side = [1, -1].find((sign) => [...taken, 0, this.canvas.clientWidth].every((other) =>
        sign * (other - x) <= 0 || sign * (other - x) > OUTLIER_CAPTION_WIDTH));
      if (!side) continue;

      const align = side > 0 ? "left" : "right";
      drawText(ctx, duration(ns), x + 8 * side, y(ns) - 8, align, "error", "page");
      taken.push(x + side * OUTLIER_CAPTION_WIDTH);
    }

    if (!steps.change) return;
    const x = Math.round(scale.x(steps.change.after_step + 1));
    drawLine(ctx, [x, 4, x, y(0)], "text", 1, [4, 3]);
  }
}
