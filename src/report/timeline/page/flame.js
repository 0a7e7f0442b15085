// The flame graph of the GPU's idle time: callers above, and at the tips the causes. A frame has a
// pale shade of the cause that takes most of its time.

const FLAME_ROW_HEIGHT = 23;

/** A narrower share of the graph is about a pixel. Zooming in shows it. */
const MIN_FLAME_SHARE = 0.001;

/** A narrower frame has room for a letter or two. */
const MIN_NAMED_FLAME_SHARE = 0.03;

/** Above the frame that is zoomed to, there are the root and so many of its callers. */
const MAX_FLAME_CALLERS = 2;

const MAX_IDLE_LINES = 12;

/** `ns` and `causes` include the children's.
 * @typedef {{kind: string, name: string, place: string, ns: number, parent: ?FlameNode,
 *   children: FlameNode[], causes: Map<string, number>}} FlameNode */

/** @param {Member} member @returns {Promise<FlameNode>} the root */
async function loadFlame(member) {
  /** @type {{parent: number, kind: string, name: string, place: string, ns: number}[]} */
  const list = await unpack(`flame-${member.index}`).json();
  /** @type {FlameNode[]} */
  const nodes = [];

  // With the root in front, each parent is one further on.
  list.unshift({ parent: -2, kind: "", name: "all idle time", place: "", ns: 0 });
  for (const { parent, ...item } of list) {
    /** @type {FlameNode} */
    const node = { ...item, ns: 0, parent: nodes[parent + 1], children: [], causes: new Map() };
    node.parent?.children.push(node);
    nodes.push(node);

    for (const above of item.ns ? pathTo(node) : []) {
      above.ns += item.ns;
      addTo(above.causes, item.name, item.ns);
    }
  }

  for (const node of nodes) node.children.sort((a, b) => b.ns - a.ns);
  return nodes[0];
}

/** From the root down.
 * @param {FlameNode} node @returns {FlameNode[]} */
function pathTo(node) {
  return node.parent ? [...pathTo(node.parent), node] : [node];
}

/** The innermost of the user's frames under which next to all of the time lies, or else the root.
 * @param {FlameNode} root */
function endOfTrunk(root) {
  const minNs = root.ns * (1 - MIN_BUDGET_SHARE);
  let found = root;

  for (let node = root.children[0]; node && node.ns >= minNs; node = node.children[0])
    if (node.kind === "frame") found = node;
  return found;
}

/** @param {FlameNode} node */
function mainCauseOf(node) {
  return largestFirst(node.causes)[0]?.[0] ?? "unexplained";
}

/** The idle time by cause under each of the user's lines, less that under lines which it calls.
 * Where a stack has none, its outermost operator stands in.
 * @param {FlameNode} root */
function idleByLine(root) {
  /** @type {Map<string, {frame: FlameNode, cause: string, ns: number}>} */
  const lines = new Map();

  /** @param {FlameNode} node @param {FlameNode} [frame] */
  const walk = (node, frame) => {
    const owner = node.kind === "frame" || (node.kind === "operator" && !frame) ? node : frame;
    for (const child of node.children) walk(child, owner);
    if (node.kind !== "idle" || !frame) return;

    const key = JSON.stringify([frame.name, frame.place, node.name]);
    lines.set(key, { frame, cause: node.name, ns: node.ns + (lines.get(key)?.ns ?? 0) });
  };

  walk(root);
  return [...lines.values()].sort((a, b) => b.ns - a.ns);
}

class Flame {
  /** @param {Analysis} analysis @param {Member} member @param {FlameNode} root */
  constructor(analysis, member, root) {
    this.analysis = analysis;
    this.member = member;
    this.root = root;
    this.zoomed = endOfTrunk(root);
    this.wanted = "";
  }

  /** "12 ms a step"
   * @param {number} ns */
  time(ns) {
    const a = this.analysis;
    return duration(ns / budgetParts(a)) + (isByStep(a) ? " a step" : "");
  }

  /** @param {FlameNode} node @returns {Child[]} */
  tipOf(node) {
    const causes = largestFirst(node.causes).filter(([, ns]) => ns >= node.ns * MIN_BUDGET_SHARE)
      .map(([cause, ns]) => element("span", swatch(causeColour(cause)), cause, " ", this.time(ns)));

    return [
      node.name.slice(0, MAX_TIP_LENGTH),
      node.place,
      `${this.time(node.ns)}, ${percent(node.ns, this.root.ns)} of the idle time`,
      ...(node.kind === "idle" ? [] : causes),
    ];
  }

  /** @param {FlameNode} node @param {number} depth @param {number} left @param {number} width */
  boxOf(node, depth, left, width) {
    const remark = [node.place, percent(node.ns, this.root.ns)].filter(Boolean).join("  ·  ");
    const box = element("button");

    box.setAttribute("aria-label", node.name.slice(0, MAX_TIP_LENGTH));
    if (width >= MIN_NAMED_FLAME_SHARE)
      box.append(node.name.slice(0, MAX_TIP_LENGTH), element("small", remark));
    if (node.kind) box.classList.add(node.kind);
    box.classList.toggle("unmatched", !hasText([node.name, node.place], this.wanted));
    Object.assign(box.style,
      { top: `${depth * FLAME_ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` });

    box.onpointermove = (event) => showTip(event, this.tipOf(node));
    box.onpointerleave = hideTip;
    box.onclick = () => {
      hideTip();
      this.zoomed = node;
      this.drawGraph();
    };
    return withColour(box, causeColour(mainCauseOf(node)));
  }

  drawGraph() {
    const graph = byId("flame");
    const callers = pathTo(this.zoomed).slice(0, -1);
    const above = callers.filter((_, i) => !i || i >= callers.length - MAX_FLAME_CALLERS);
    let rows = 0;

    /** @param {FlameNode} node @param {number} depth @param {number} left */
    const add = (node, depth, left) => {
      const width = node.ns / this.zoomed.ns;
      if (!(width >= MIN_FLAME_SHARE)) return;

      graph.append(this.boxOf(node, depth, left, width));
      rows = Math.max(rows, depth + 1);
      for (const child of node.children) {
        add(child, depth + 1, left);
        left += child.ns / this.zoomed.ns;
      }
    };

    setChildren(graph, ...above.map((node, depth) => this.boxOf(node, depth, 0, 1)));
    add(this.zoomed, above.length, 0);
    graph.style.height = `${rows * FLAME_ROW_HEIGHT}px`;
  }

  showLines() {
    const { root } = this;
    const lines = idleByLine(root).filter(({ ns }) => ns >= root.ns * MIN_BUDGET_SHARE);
    const process = this.analysis.members.length > 1 ? this.member.name : "";

    const rows = lines.slice(0, MAX_IDLE_LINES).map(({ frame, cause, ns }) => element("tr",
      element("td", linkTo({ view: "timeline", process, search: frame.place || frame.name },
        shortened(frame.name)), " ", element("span.faint", frame.place)),
      element("td", swatch(causeColour(cause)), cause),
      element("td.number", this.time(ns)),
      element("td.number.faint", percent(ns, root.ns)),
      element("td.share", shareBar(ns / lines[0].ns, causeColour(cause)))));

    byId("idle-lines").hidden = !rows.length;
    setChildren(byId("idle-lines"), element("h3", "The same by line"),
      element("table.figures.kernel-table", element("tbody", ...rows)));
  }

  /** Fades the frames that do not match, and returns how many do.
   * @param {string} wanted in lower case */
  show(wanted) {
    const { root } = this;
    const causes = largestFirst(root.causes).filter(([, ns]) => ns >= root.ns * MIN_BUDGET_SHARE);
    const hasStacks = root.children.some((child) => child.kind !== "idle");
    if (wanted !== this.wanted) this.zoomed = wanted ? root : endOfTrunk(root);
    this.wanted = wanted;

    let remark = `${this.time(root.ns)} in all; click a frame to zoom in`;
    if (!hasStacks) remark = `${this.time(root.ns)} in all; the trace has no stacks for it`;
    if (!root.ns) remark = "the GPU is never idle in the time judged";
    setChildren(query("#idle small", HTMLElement), remark);
    setChildren(query("#idle .legend", HTMLElement), ...causes.map(([cause, ns]) =>
      element("li", swatch(causeColour(cause)), `${cause} ${percent(ns, root.ns)}`)));

    this.drawGraph();
    this.showLines();

    /** @param {FlameNode} node @returns {number} */
    const matches = (node) =>
      Number(hasText([node.name, node.place], wanted)) + sumOf(node.children.map(matches));
    return matches(root);
  }
}
