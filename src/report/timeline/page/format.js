// Formats figures and names, and makes elements. Text from a trace reaches the document only as
// text nodes, never as HTML.

const [US, MS, SECOND] = [1e3, 1e6, 1e9]; // in nanoseconds, as all times are

/** C++ templates make names of any length; a list shows this much of each. */
const MAX_NAME_LENGTH = 60;

/** "201 ms", with the digits that duration() in base/text.c gives it.
 * @param {number} ns */
function duration(ns) {
  if (ns >= 999.5 * MS) return `${(ns / SECOND).toFixed(ns < 10 * SECOND ? 2 : 1)} s`;
  if (ns >= 999.5 * US) return `${(ns / MS).toFixed(ns < 9.95e6 ? 1 : 0)} ms`;
  if (ns) return `${(ns / US).toFixed(ns < 9.95e3 ? 1 : 0)} µs`;
  return "0 ms";
}

/** A point in time, with enough decimals to tell it from one that is `step` later.
 * @param {number} ns @param {number} step */
function instant(ns, step) {
  const [unit, unitName] = ns >= SECOND ? [SECOND, "s"] : [MS, "ms"];

  // The small term keeps an exact power of ten from being rounded up.
  const decimals = Math.ceil(Math.log10(unit / step) - 1e-9);
  return `${(ns / unit).toFixed(clamp(decimals, 0, 9))} ${unitName}`;
}

/** toLocaleString() would make one anew for each number, which takes longer than drawing it. */
const GROUPING = new Intl.NumberFormat("en-US");

/** "1,021"
 * @param {number} count */
function grouped(count) {
  return GROUPING.format(count);
}

/** "1 bar", "3 bars", "3 matches"
 * @param {number} count @param {string} noun */
function counted(count, noun) {
  if (count === 1) return `1 ${noun}`;
  return `${grouped(count)} ${noun}${noun.endsWith("ch") ? "es" : "s"}`;
}

/** "17%"
 * @param {number} part @param {number} whole */
function percent(part, whole) {
  return `${whole ? Math.round((100 * part) / whole) : 0}%`;
}

/** @template T @param {T[]} items */
function lastOf(items) {
  return items[items.length - 1];
}

/** @param {Iterable<number>} numbers */
function sumOf(numbers) {
  let sum = 0;
  for (const number of numbers) sum += number;
  return sum;
}

/** Of two in the middle it is the lower.
 * @param {number[]} numbers */
function medianOf(numbers) {
  return [...numbers].sort((a, b) => a - b)[(numbers.length - 1) >> 1];
}

/** @template K @param {Map<K, number>} totals @param {K} key @param {number} more */
function addTo(totals, key, more) {
  totals.set(key, (totals.get(key) || 0) + more);
}

/** @template K @param {Iterable<[K, number]>} totals */
function largestFirst(totals) {
  return [...totals].sort((a, b) => b[1] - a[1]);
}

/** If `min` is above `max`, `min` wins.
 * @param {number} value @param {number} min @param {number} max */
function clamp(value, min, max) {
  return Math.max(min, Math.min(max, value));
}

/** Capitalises a leading article only, since a name such as cudaFree must keep its case.
 * @param {string} text */
function capitalised(text) {
  return text.replace(/^(the|an?|each) /, (word) => word[0].toUpperCase() + word.slice(1));
}

/** @param {string} name */
function shortened(name) {
  if (name.length <= MAX_NAME_LENGTH) return name;
  return `${name.slice(0, MAX_NAME_LENGTH - 1)}…`;
}

/** "reduce<Sum>" for "at::native::reduce<Sum>".
 * @param {string} name */
function unqualified(name) {
  return name.replace(/^(?:\w+::|\(anonymous namespace\)::)+(?=.)/, "");
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** "solver.cu:15", or else the module's name, or "".
 * @param {Site} site */
function siteText(site) {
  if (site.file && site.line) return `${baseName(site.file)}:${site.line}`;
  if (site.module) return baseName(site.module);
  return "";
}

/** A child that is falsy is left out, so that `condition && child` can stand in a list.
 * @typedef {Node | string | false | null | undefined} Child */

/** @param {Element} parent @param {Child[]} children */
function setChildren(parent, ...children) {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
}

/** @param {string} tag with any classes after dots: "p" or "p.fix" @param {Child[]} children */
function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const created = document.createElement(name);

  created.classList.add(...classes);
  setChildren(created, ...children);
  return created;
}

/** What is shown is kept in the address, so that it has a link and the back button works. Parts
 * that are 0, "" or undefined are left out.
 * @typedef {Record<string, string | number | undefined>} Place
 * @param {Place} place */
function addressOf(place) {
  const address = new URLSearchParams();

  for (const [key, value] of Object.entries(place)) if (value) address.set(key, String(value));
  return `#${address}`;
}

/** @param {Place} place */
function navigate(place) {
  location.hash = addressOf(place);
}

/** @param {Place} place @param {Child[]} children */
function linkTo(place, ...children) {
  const link = element("a", ...children);
  link.setAttribute("href", addressOf(place));
  return link;
}

/** Shows lines of text below the pointer or, if the window ends there, above it. With no lines, it
 * hides them.
 * @param {MouseEvent} event @param {Child[]} lines */
function showTip({ clientX, clientY }, lines) {
  const tip = byId("tip");
  tip.hidden = !lines.length;
  setChildren(tip, ...lines.map((line) => line && element("div", line)));

  let top = clientY + 18;
  if (top + tip.offsetHeight >= innerHeight) top = clientY - 10 - tip.offsetHeight;

  tip.style.left = `${Math.min(clientX + 12, innerWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${top}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}

/** The element that a selector names, which must exist and have the given type.
 * @template {HTMLElement} T @param {string} selector @param {new () => T} type */
function query(selector, type) {
  const found = document.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`${selector} is missing; is the file cut off?`);
  return found;
}

/** @param {string} id */
function byId(id) {
  return query(`#${id}`, HTMLElement);
}
