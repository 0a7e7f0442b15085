// Colours, and the shapes that all canvases draw. Lengths are CSS pixels.

/** @typedef {CanvasRenderingContext2D} Pen */

const GUTTER = 132; // the column of names, left of every timeline

/** @type {Record<string, string>} */
const FAMILIES = {
  "free": "free", "slow-alloc": "driver", "readback": "readback", "blocking-copy": "copy",
  "pageable-copy": "copy", "needless-sync": "needless", "launch-blocking": "launch",
  "queue-full": "launch", "default-stream": "launch", "first-call": "start",
  "module-load": "driver", "reconfigure": "driver", "launch-failed": "failure",
  "device-fault": "failure", "hang": "failure", "no-wait-violated": "failure",
  "exit-pending": "needless", "timer-misses-work": "needless", "narrow-launch": "start",
};

/** The name of a cause's colour in page.css.
 * @param {string} cause */
function inkOfCause(cause) {
  return `wait-${FAMILIES[cause] || "sync"}`;
}

/** @type {Map<string, string>} */
const inks = new Map(); // emptied when the theme changes

/** @param {string} name */
function ink(name) {
  let colour = inks.get(name);
  if (colour === undefined) {
    colour = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    inks.set(name, colour);
  }
  return colour;
}

/** @param {HTMLElement} target @param {string} name */
function tint(target, name) {
  target.style.setProperty("--cause", `var(--${name})`);
  return target;
}

const FONT = "system-ui, 'Segoe UI', Inter, Roboto, 'DejaVu Sans', sans-serif";

/** Clears a canvas, with a pixel for each of the screen's.
 * @param {HTMLCanvasElement} canvas */
function freshPen(canvas) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  pen.textBaseline = "middle";
  setFont(pen, 12);
  return pen;
}

/** @param {HTMLCanvasElement} canvas */
function copyOf(canvas) {
  const { width, height } = canvas;
  const copy = Object.assign(document.createElement("canvas"), { width, height });
  /** @type {Pen} */ (copy.getContext("2d")).drawImage(canvas, 0, 0);
  return copy;
}

/** @param {Pen} pen @param {number} size @param {number} weight */
function setFont(pen, size, weight = 400) {
  pen.font = `${weight} ${size}px ${FONT}`;
}

/** @typedef {{left: number, right: number, top: number, height: number}} Box */

/** @param {Pen} pen @param {Box} box @param {string} colour @param {number} alpha */
function fillBox(pen, box, colour, alpha = 1) {
  pen.globalAlpha = alpha;
  pen.fillStyle = ink(colour);
  pen.fillRect(box.left, box.top, box.right - box.left, box.height);
  pen.globalAlpha = 1;
}

/** @param {Pen} pen @param {Box} box @param {string} colour @param {number} width
 * @param {number[]} dashes */
function outline(pen, box, colour, width, dashes = []) {
  pen.strokeStyle = ink(colour);
  pen.lineWidth = width;
  pen.setLineDash(dashes);
  pen.strokeRect(box.left, box.top, box.right - box.left, box.height);
  pen.setLineDash([]);
}

/** @param {Pen} pen @param {number[]} points x and y by turns @param {string} colour
 * @param {number} width @param {number[]} dashes */
function line(pen, points, colour, width = 1, dashes = []) {
  pen.beginPath();
  for (let i = 0; i < points.length; i += 2) pen.lineTo(points[i], points[i + 1]);
  pen.strokeStyle = ink(colour);
  pen.lineWidth = width;
  pen.setLineDash(dashes);
  pen.stroke();
  pen.setLineDash([]);
}

/** @param {Pen} pen @param {number[]} ends from x, y to x, y @param {string} colour
 * @param {number} width @param {number[]} dashes */
function arrow(pen, [fromX, fromY, x, y], colour, width, dashes = []) {
  const angle = Math.atan2(y - fromY, x - fromX);
  const size = 4 + 2.5 * width;
  /** @param {number} turn @returns {[number, number]} */
  const back = (turn) => [x - size * Math.cos(angle + turn), y - size * Math.sin(angle + turn)];
  line(pen, [fromX, fromY, ...back(0)], colour, width, dashes);
  pen.beginPath();
  pen.moveTo(x, y);
  pen.lineTo(...back(0.45));
  pen.lineTo(...back(-0.45));
  pen.fillStyle = ink(colour);
  pen.fill();
}

/** @param {Pen} pen @param {Box} box */
function hatch(pen, box) {
  fillBox(pen, box, "idle");
  pen.save();
  pen.beginPath();
  pen.rect(box.left, box.top, box.right - box.left, box.height);
  pen.clip();
  pen.beginPath();
  for (let x = box.left; x < box.right + box.height; x += 9) {
    pen.moveTo(x, box.top);
    pen.lineTo(x - box.height, box.top + box.height);
  }
  pen.strokeStyle = ink("hatch");
  pen.lineWidth = 1;
  pen.stroke();
  pen.restore();
}

/** The first wording that fits, or the last cut short, or "".
 * @param {Pen} pen @param {string[]} wordings @param {number} room */
function fitting(pen, wordings, room) {
  if (room < 22) return "";
  const short = wordings.map((text) => text.slice(0, 300));
  const whole = short.find((text) => pen.measureText(text).width <= room);
  if (whole !== undefined) return whole;
  const text = short[short.length - 1];
  const kept = Math.floor((text.length * room) / pen.measureText(text).width) - 2;
  return kept >= 4 ? `${text.slice(0, kept)}…` : "";
}

/** Text that stays legible on whatever lies beneath it.
 * @param {Pen} pen @param {string} text @param {number} x @param {number} y
 * @param {CanvasTextAlign} align @param {string} colour @param {string} halo */
function write(pen, text, x, y, align, colour, halo = "") {
  pen.textAlign = align;
  if (halo) {
    pen.strokeStyle = ink(halo);
    pen.lineWidth = 5;
    pen.lineJoin = "round";
    pen.strokeText(text, x, y);
  }
  pen.fillStyle = ink(colour);
  pen.fillText(text, x, y);
}

/** @param {Pen} pen @param {Box} box @param {string[]} wordings @param {string} colour
 * @param {string} halo */
function caption(pen, box, wordings, colour, halo = "") {
  const text = box.height >= 11 && fitting(pen, wordings, box.right - box.left - 6);
  const [x, y] = [(box.left + box.right) / 2, box.top + box.height / 2 + 0.5];
  if (text) write(pen, text, x, y, "center", colour, halo);
}

/** A name over a figure, if the box has room for both. Returns whether it had.
 * @param {Pen} pen @param {Box} box @param {string[]} lines @param {string} colour */
function captionTwice(pen, box, [name, figure], colour) {
  const room = box.right - box.left - 6;
  if (box.height < 40 || !fitting(pen, [figure, ""], room) || !fitting(pen, [name], room))
    return false;
  const upper = { ...box, top: box.top + box.height / 2 - 18, height: 18 };
  caption(pen, upper, [name], colour);
  caption(pen, { ...upper, top: upper.top + 18 }, [figure], colour);
  return true;
}

/** Whole pixels, so that neighbours leave no seam; and at least one.
 * @param {Box} box @returns {Box} */
function snapped(box) {
  const left = Math.round(box.left);
  const right = Math.max(left + 1, Math.round(box.right));
  return { left, right, top: box.top, height: box.height };
}

/** Joins neighbouring boxes that look the same, since each fill has a cost of its own. */
class Brush {
  /** @param {Pen} pen */
  constructor(pen) {
    this.pen = pen;
    /** @type {?Box} */
    this.box = null;
    this.colour = "";
    this.alpha = 0;
  }

  /** @param {Box} box @param {string} colour @param {number} exact its alpha, before rounding */
  fill(box, colour, exact) {
    const alpha = Math.round(exact * 8) / 8;
    const open = this.box;
    if (open && box.left <= open.right && box.top === open.top && colour === this.colour &&
      alpha === this.alpha) {
      open.right = box.right;
      return;
    }
    this.lift();
    this.box = box;
    this.colour = colour;
    this.alpha = alpha;
  }

  lift() {
    if (this.box) fillBox(this.pen, this.box, this.colour, this.alpha);
    this.box = null;
  }
}

/** Maps the time from `from` to `to` onto a canvas, right of the gutter. */
class Scale {
  /** @param {number} from @param {number} to @param {number} width */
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

  /** Cut to the view.
   * @param {number} start @param {number} end
   * @param {Band} band @returns {Box} */
  box(start, end, band) {
    const left = clamp(this.x(start), GUTTER - 2, this.width + 2);
    const right = clamp(this.x(end), left, this.width + 2);
    return { left, right, top: band.top, height: band.height };
  }
}
