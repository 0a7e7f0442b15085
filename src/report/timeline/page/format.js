// Words and elements. Text from a trace reaches the document only as text nodes.

/** As the terminal writes it.
 * @param {number} ns */
function duration(ns) {
  if (ns >= 999.5e6) return `${(ns / 1e9).toFixed(ns < 10e9 ? 2 : 1)} s`;
  if (ns >= 999.5e3) return `${(ns / 1e6).toFixed(ns < 9.95e6 ? 1 : 0)} ms`;
  return ns ? `${(ns / 1e3).toFixed(ns < 9.95e3 ? 1 : 0)} µs` : "0 ms";
}

/** A point in time, with the digits that tell it from one `step` later.
 * @param {number} ns @param {number} step */
function instant(ns, step) {
  const [unit, name] = ns >= 1e9 ? [1e9, "s"] : [1e6, "ms"];
  const digits = Math.ceil(Math.log10(unit / step) - 1e-9);
  return `${(ns / unit).toFixed(clamp(digits, 0, 9))} ${name}`;
}

/** @param {number} count */
function grouped(count) {
  return count.toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;
}

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/** A leading "the" or the like; a name keeps its case.
 * @param {string} text */
function capitalized(text) {
  return text.replace(/^(the|an?|each) /, (word) => word[0].toUpperCase() + word.slice(1));
}

/** Templates make names of any length.
 * @param {string} name */
function shortened(name) {
  return name.length > 60 ? `${name.slice(0, 59)}…` : name;
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {Place} place */
function placeText(place) {
  if (place.file && place.line) return `${baseName(place.file)}:${place.line}`;
  return place.module ? baseName(place.module) : "";
}

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {Element} parent @param {Child[]} children */
function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
}

/** @param {string} tag such as "p" or "p.fix" @param {Child[]} children */
function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  fill(made, ...children);
  return made;
}

/** @template {HTMLElement} T @param {string} selector @param {new () => T} type */
function part(selector, type) {
  const found = document.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`${selector} is missing; is the file cut off?`);
  return found;
}

/** @param {string} id */
function byId(id) {
  return part(`#${id}`, HTMLElement);
}
