// Colours, and the shapes that all canvases draw. Lengths are CSS pixels. A colour is always given
// by the name of its variable in shell.css, so that both themes work.

/** A Band is the vertical extent of a row.
 * @typedef {CanvasRenderingContext2D} Context
 * @typedef {{top: number, height: number}} Band
 * @typedef {Band & {left: number, right: number}} Box
 */

/** The width of the column of names, left of every timeline. */
const GUTTER = 132;

const FONT = "Inter, system-ui, 'Segoe UI', Roboto, 'DejaVu Sans', sans-serif";

// A box gets no text if it is smaller than this, and two lines of it if it is high enough.
const MIN_TEXT_WIDTH = 22;
const MIN_TEXT_HEIGHT = 11;
const MIN_TWO_LINES_HEIGHT = 40;
const LINE_HEIGHT = 18;
const TEXT_PADDING = 6;

/** Measuring takes time, and no box has room for more characters. */
const MAX_MEASURED_LENGTH = 300;

/** Fewer characters of a name say nothing. */
const MIN_CLIPPED_LENGTH = 4;

/** Emptied when the theme changes.
 * @type {Map<string, string>} */
const colourCache = new Map();

/** The value that a colour has in the current theme.
 * @param {string} name */
function cssColour(name) {
  let value = colourCache.get(name);

  if (value === undefined) {
    value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    colourCache.set(name, value);
  }
  return value;
}

/** The colour of a cause, or of what else a step's time can go to.
 * @param {string} cause */
function causeColour(cause) {
  return cause === "gpu-work" ? "kernel" : `cause-${cause}`;
}

/** Gives each cause a variable, for causeColour().
 * @param {Analysis} a */
function defineCauseColours(a) {
  for (const [cause, colour] of Object.entries(a.colours))
    document.documentElement.style.setProperty(`--${causeColour(cause)}`, `var(--${colour})`);
}

/** @param {string} colour */
function swatch(colour) {
  return withColour(element("span.swatch"), colour);
}

/** A horizontal bar for a table.
 * @param {number} share of the cell's width @param {string} colour */
function shareBar(share, colour) {
  const bar = withColour(element("span.bar"), colour);
  bar.style.setProperty("--share", `${100 * share}%`);
  return bar;
}

/** Sets the colour that the styles use for an element's marks, and returns the element.
 * @param {HTMLElement} target @param {string} colour */
function withColour(target, colour) {
  target.style.setProperty("--cause", `var(--${colour})`);
  return target;
}

/** @param {Context} ctx @param {number} size @param {number} weight */
function setFont(ctx, size, weight = 400) {
  ctx.font = `${weight} ${size}px ${FONT}`;
}

/** Clears a canvas, gives it a pixel for each of the screen's, and returns its context.
 * @param {HTMLCanvasElement} canvas */
function clearCanvas(canvas) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });

  const ctx = /** @type {Context} */ (canvas.getContext("2d"));
  ctx.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  ctx.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  ctx.textBaseline = "middle";
  Object.assign(ctx, { textRendering: "optimizeSpeed" }); // no ligatures, as in shell.css
  setFont(ctx, 12);
  return ctx;
}

/** @param {HTMLCanvasElement} canvas */
function copyOf(canvas) {
  const { width, height } = canvas;
  const copy = Object.assign(document.createElement("canvas"), { width, height });

  /** @type {Context} */ (copy.getContext("2d")).drawImage(canvas, 0, 0);
  return copy;
}

/** @param {Box} box */
function widthOf(box) {
  return box.right - box.left;
}

/** Rounds a box to whole pixels, so that neighbours leave no seam. It keeps at least one.
 * @param {Box} box @returns {Box} */
function snapped(box) {
  const left = Math.round(box.left);
  const right = Math.max(left + 1, Math.round(box.right));
  return { left, right, top: box.top, height: box.height };
}

/** @param {Context} ctx @param {Box} box @param {string} colour @param {number} alpha */
function fillBox(ctx, box, colour, alpha = 1) {
  ctx.globalAlpha = alpha;
  ctx.fillStyle = cssColour(colour);
  ctx.fillRect(box.left, box.top, widthOf(box), box.height);
  ctx.globalAlpha = 1;
}

/** @param {Context} ctx @param {Box} box @param {string} colour @param {number} width
 * @param {number[]} dashes */
function strokeBox(ctx, box, colour, width, dashes = []) {
  ctx.strokeStyle = cssColour(colour);
  ctx.lineWidth = width;
  ctx.setLineDash(dashes);
  ctx.strokeRect(box.left, box.top, widthOf(box), box.height);
  ctx.setLineDash([]);
}

/** Fills a box with the diagonal lines that stand for an idle GPU.
 * @param {Context} ctx @param {Box} box */
function hatchBox(ctx, box) {
  const spacing = 9;
  fillBox(ctx, box, "idle");

  ctx.save();
  ctx.beginPath();
  ctx.rect(box.left, box.top, widthOf(box), box.height);
  ctx.clip();

  ctx.beginPath();
  for (let x = box.left; x < box.right + box.height; x += spacing) {
    ctx.moveTo(x, box.top);
    ctx.lineTo(x - box.height, box.top + box.height);
  }
  ctx.strokeStyle = cssColour("hatch");
  ctx.lineWidth = 1;
  ctx.stroke();
  ctx.restore();
}

/** @param {Context} ctx @param {number[]} ends from x, y to x, y @param {string} colour
 * @param {number} width @param {number[]} dashes */
function drawLine(ctx, [fromX, fromY, toX, toY], colour, width = 1, dashes = []) {
  ctx.beginPath();
  ctx.moveTo(fromX, fromY);
  ctx.lineTo(toX, toY);

  ctx.strokeStyle = cssColour(colour);
  ctx.lineWidth = width;
  ctx.setLineDash(dashes);
  ctx.stroke();
  ctx.setLineDash([]);
}

/** @param {Context} ctx @param {number[]} ends from x, y to x, y @param {string} colour
 * @param {number} width @param {number[]} dashes */
function drawArrow(ctx, [fromX, fromY, x, y], colour, width, dashes = []) {
  const direction = Math.atan2(y - fromY, x - fromX);
  const headLength = 4 + 2.5 * width;
  const headAngle = 0.45;

  /** @param {number} angle @returns {[number, number]} */
  const behindTip = (angle) => [x - headLength * Math.cos(angle), y - headLength * Math.sin(angle)];
  drawLine(ctx, [fromX, fromY, ...behindTip(direction)], colour, width, dashes);

  ctx.beginPath();
  ctx.moveTo(x, y);
  ctx.lineTo(...behindTip(direction + headAngle));
  ctx.lineTo(...behindTip(direction - headAngle));
  ctx.fillStyle = cssColour(colour);
  ctx.fill();
}

/** The first wording that fits into a width. If none does, the last is cut short; so a list that
 * ends with "" is never cut.
 * @param {Context} ctx @param {string[]} wordings the longest first @param {number} width */
function fitText(ctx, wordings, width) {
  if (width < MIN_TEXT_WIDTH) return "";

  const candidates = wordings.map((text) => text.slice(0, MAX_MEASURED_LENGTH));
  const whole = candidates.find((text) => ctx.measureText(text).width <= width);
  if (whole !== undefined) return whole;

  // Two characters make room for the ellipsis.
  const last = candidates[candidates.length - 1];
  const kept = Math.floor((last.length * width) / ctx.measureText(last).width) - 2;
  if (kept < MIN_CLIPPED_LENGTH) return "";
  return `${last.slice(0, kept)}…`;
}

/** @param {Context} ctx @param {string} text @param {number} x @param {number} y
 * @param {CanvasTextAlign} align @param {string} colour
 * @param {string} halo the colour of an outline that keeps the text legible on any ground */
function drawText(ctx, text, x, y, align, colour, halo = "") {
  ctx.textAlign = align;

  if (halo) {
    ctx.strokeStyle = cssColour(halo);
    ctx.lineWidth = 5;
    ctx.lineJoin = "round";
    ctx.strokeText(text, x, y);
  }

  ctx.fillStyle = cssColour(colour);
  ctx.fillText(text, x, y);
}

/** Centres in a box the wording that fitText() picks.
 * @param {Context} ctx @param {Box} box @param {string[]} wordings @param {string} colour
 * @param {string} halo */
function caption(ctx, box, wordings, colour, halo = "") {
  if (box.height < MIN_TEXT_HEIGHT) return;

  const text = fitText(ctx, wordings, widthOf(box) - TEXT_PADDING);
  const x = (box.left + box.right) / 2;
  const y = box.top + box.height / 2 + 0.5;
  if (text) drawText(ctx, text, x, y, "center", colour, halo);
}

/** Writes a name at the left of what shows of a box, and after it a remark if there is room.
 * @param {Context} ctx @param {Box} box @param {string} name @param {string} remark */
function captionFromLeft(ctx, box, name, remark) {
  const x = Math.max(box.left, GUTTER) + 4;
  const y = box.top + box.height / 2 + 0.5;
  const text = fitText(ctx, [name, unqualified(name)], box.right - x - 2);
  if (!text) return;

  const after = x + ctx.measureText(text).width + 8;
  drawText(ctx, text, x, y, "left", "text");
  drawText(ctx, fitText(ctx, [remark, ""], box.right - after - 2), after, y, "left", "faint");
}

/** Writes a name over a figure, if the box has room for both. Returns whether it had.
 * @param {Context} ctx @param {Box} box @param {string} name @param {string} figure
 * @param {string} colour */
function captionTwoLines(ctx, box, name, figure, colour) {
  if (box.height < MIN_TWO_LINES_HEIGHT) return false;

  const width = widthOf(box) - TEXT_PADDING;
  if (!fitText(ctx, [figure, ""], width) || !fitText(ctx, [name], width)) return false;

  const middle = box.top + box.height / 2;
  caption(ctx, { ...box, top: middle - LINE_HEIGHT, height: LINE_HEIGHT }, [name], colour);
  caption(ctx, { ...box, top: middle, height: LINE_HEIGHT }, [figure], colour);
  return true;
}

/** Fills boxes from left to right, and joins neighbours that look the same, since each call to the
 * canvas has a cost of its own. The last box is drawn by flush(). */
class BoxBatch {
  /** @param {Context} ctx */
  constructor(ctx) {
    this.ctx = ctx;
    /** @type {?Box} */
    this.pending = null;
    this.colour = "";
    this.alpha = 0;
  }

  /** @param {Box} box @param {string} colour @param {number} exactAlpha */
  fill(box, colour, exactAlpha) {
    // With only eight shades, more neighbours look the same.
    const alpha = Math.round(exactAlpha * 8) / 8;
    const { pending } = this;

    const touches = pending && box.left <= pending.right && box.top === pending.top;
    if (touches && colour === this.colour && alpha === this.alpha) {
      pending.right = box.right;
      return;
    }

    this.flush();
    this.pending = box;
    this.colour = colour;
    this.alpha = alpha;
  }

  flush() {
    if (this.pending) fillBox(this.ctx, this.pending, this.colour, this.alpha);
    this.pending = null;
  }
}

/** Maps the time from `from` to `to` onto a canvas, right of the gutter. */
class Scale {
  /** @param {number} from @param {number} to @param {number} width of the whole canvas */
  constructor(from, to, width) {
    this.from = from;
    this.to = to;
    this.width = width;
    this.nsPerPixel = (to - from) / Math.max(1, width - GUTTER);
  }

  /** @param {number} ns */
  x(ns) {
    return GUTTER + (ns - this.from) / this.nsPerPixel;
  }

  /** @param {number} x */
  time(x) {
    return this.from + (x - GUTTER) * this.nsPerPixel;
  }

  /** The box of a span of time. It is cut just outside the view, where its outline cannot show.
   * @param {number} start @param {number} end @param {Band} band @returns {Box} */
  box(start, end, band) {
    const left = clamp(this.x(start), GUTTER - 2, this.width + 2);
    const right = clamp(this.x(end), left, this.width + 2);
    return { left, right, top: band.top, height: band.height };
  }
}
