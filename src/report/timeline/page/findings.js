// The words around the timeline: the headline, the list of findings, titles and the legend.

/** @param {Analysis} a */
function showHeadline(a) {
  const many = a.processes > 1;
  const device = a.device && ` on ${/^[AEIOUN]/.test(a.device) ? "an" : "a"} ${a.device}`;
  document.title = `whywait: ${a.command || "timeline"}`;
  fill(byId("headline"), element("b", a.command || "The program"), ` ran ${duration(a.wall_ns)}`,
    many && ` in ${a.processes} ${a.ranks ? "ranks" : "processes"}`, device,
    many ? `. The host of ${a.longestWaiter} waited ` : ". Its host waited ",
    element("b", duration(a.host_wait_ns)), " for the GPU",
    a.judged_ns < a.wall_ns && ` in the ${duration(a.judged_ns)} judged`,
    ...(a.worthFixing ? [`; ${a.upperBound ? "up to" : "about"} `,
      element("b", duration(a.predicted_saving_ns)), " can be won back"] : []), ".");
}

/** @param {Finding} f */
function savingText(f) {
  if (!f.promises) return "";
  if (f.percent >= 0.5)
    return `Saves ${f.upper_bound ? "up to" : "about"} ${duration(f.saving_ns)} ` +
      `(${f.percent.toFixed(0)}%).`;
  return f.saving_ns >= 1e6
    ? `Saves only ${duration(f.saving_ns)} here.` : "That gains next to nothing here.";
}

/** @param {Finding} f */
function sourceOf({ site, source, before }) {
  if (!site || !site.line || !source) return null;
  const { line: number } = site;
  const lines = before && before.trim() ? [before, source] : [source];
  const margin = Math.min(...lines.map((text) => text.length - text.trimStart().length));
  return element("pre", ...lines.map((text, i) => {
    const back = lines.length - 1 - i;
    const label = String(number - back).padStart(String(number).length);
    return element(back ? "span" : "mark", `${label}  ${text.slice(margin)}`);
  }));
}

/** @param {Finding} f */
function stackOf({ stack, site }) {
  if (!stack.length) return element("p.why", "The trace has no stack for this call.");
  const frames = stack.map((frame) => {
    const isOwn = JSON.stringify(frame) === JSON.stringify(site);
    const item = element(isOwn ? "li.own" : "li", frame.function || "?", " ",
      element("small", placeText(frame)));
    item.title = frame.file || frame.module || "";
    return item;
  });
  const details = element("details", element("summary", "Stack"), element("ol", ...frames));
  details.toggleAttribute("open", stack.length <= 8);
  return details;
}

/** @param {Analysis} a @param {Finding} f */
function pointsOf(a, f) {
  const inside = [f.library, f.inside].filter(Boolean).join(": ");
  const others = [...new Set(f.waited_for.map((work) => work.name))].slice(1);
  return [
    f.evidence,
    others.length && `it also waited for ${others.map(shortened).join(", ")}`,
    inside && `inside ${inside}`,
    f.range && `in the range “${f.range}”`,
    a.processes > 1 && `in ${f.processes} of ${a.processes} ${a.ranks ? "ranks" : "processes"}; ` +
      `the times are those of the worst, ${f.worst_process}`,
    ...f.details,
  ].filter(Boolean).map((text) => element("li", String(text)));
}

/** @param {Analysis} a @param {Finding} f */
function detailOf(a, f) {
  const partners = f.pays_with.join(" and ");
  const fix = element("p.fix", element("b", "Fix: "), `${f.fix}. `, element("b", savingText(f)),
    partners && ` It pays only together with the fix for ${partners}.`,
    partners && f.saving_alone_ns >= 1e6 && ` Alone, it saves ${duration(f.saving_alone_ns)}.`,
    f.command && element("code", f.command));
  return element("div.detail", sourceOf(f), fix, element("ul", ...pointsOf(a, f)),
    element("p.why", f.why), stackOf(f));
}

/** @param {Finding} f */
function cardOf(f) {
  const figure = f.promises && f.percent >= 0.5 ? `saves ${duration(f.saving_ns)}` : "";
  const { site } = f;
  const place = site ? [site.line && placeText(site), site.function || placeText(site)] : [];
  const link = element("a",
    element("span.kind", element(`b.${f.severity}`, f.severity), f.cause, element("b", figure)),
    element("span.message", f.message),
    element("span.place", place.filter(Boolean).join(" in ") || f.inside));
  link.setAttribute("href", `#finding=${f.id}`);
  const card = tint(element("article", link), inkOfCause(f.cause));
  card.id = `finding-${f.id}`;
  return card;
}

/** @param {Analysis} a */
function showFindings(a) {
  const hidden = a.findings.filter((f) => !f.shown);
  const notes = element("details", element("summary", `${counted(hidden.length, "more note")}`));
  for (const f of hidden) notes.append(cardOf(f));
  const missing = a.processes - a.charts.length;
  const remarks = [
    ...a.notices.map((text) => `Notice: ${text}.`),
    ...(a.worthFixing ? a.doubts : []).map((text) => `The savings may be off: ${text}.`),
    missing && `To keep the page small, ${grouped(missing)} of the timelines are left out. ` +
      "Report on a rank's own file to see it.",
  ];
  const isHealthy = a.findings.every((f) => f.severity === "note");
  const verdict = a.worthFixing ? "No single fix gains 2% of the run." : "No wait is worth fixing.";
  fill(byId("findings"), isHealthy && element("p", verdict));
  for (const f of a.findings) if (f.shown) byId("findings").append(cardOf(f));
  if (hidden.length) byId("findings").append(notes);
  for (const text of remarks) if (text) byId("findings").append(element("p", text));
}

/** Opens one finding's card, or none.
 * @param {Analysis} a @param {Finding | undefined} f */
function openCard(a, f) {
  for (const detail of document.querySelectorAll(".detail")) detail.remove();
  for (const link of document.querySelectorAll("[aria-current]"))
    link.removeAttribute("aria-current");
  if (!f) return;
  const card = byId(`finding-${f.id}`);
  card.children[0].setAttribute("aria-current", "true");
  card.append(detailOf(a, f));
  if (card.parentElement instanceof HTMLDetailsElement) card.parentElement.open = true;
  card.scrollIntoView({ block: "nearest" });
}

/** The finding in one sentence, in the figures of the process that is shown.
 * @param {Finding} f @param {Feature} feature @param {Chart} chart @returns {Child[]} */
function storyOf(f, feature, chart) {
  const isPlainWait = f.promises && feature.blocked >= 1e5 &&
    feature.bar >= 0 && labelOf(chart, feature.bar).kind === "call" && chart.link[feature.bar] >= 0;
  const times = feature.count > 1 ? ` in ${grouped(feature.count)} calls` : "";
  const subject = f.message.startsWith(f.api) ? f.api : "";
  const rest = f.message.slice(subject.length);
  const story = isPlainWait
    ? [element("mark", f.api), " stops the host until the GPU catches up: " +
      `${duration(feature.blocked)}${times}. `]
    : [subject && element("mark", subject), `${subject ? rest : capitalized(rest)}. `];
  if (!f.promises) return story;
  const pays = feature.saving >= chart.recorded.end / 200 || f.severity !== "note";
  const bound = f.upper_bound ? "up to" : "about";
  return [...story, element("b", pays ? `Fixing it saves ${bound} ${duration(feature.saving)}.`
    : "Fixing it gains little here.")];
}

/** Why a predicted run gains something other than the finding's saving, if it does.
 * @param {Run} run @param {Feature} feature @param {Chart} chart */
function remarkOn(run, feature, chart) {
  const [gain, saving] = [duration(run.gain), duration(feature.saving)];
  if (feature.run < 0)
    return `with ${counted(chart.bars, "event")}, only the first ${chart.mostPredicted} fixes ` +
      "get a run of their own";
  const difference = Math.abs(run.gain - feature.saving);
  if (difference <= feature.saving / 50 || difference < run.end / 1000) return "";
  if (run.fixes > 1) return `together they gain ${gain}`;
  return feature.alone < feature.saving * 0.97
    ? `alone it gains ${gain}; once the other waits are fixed, ${saving}`
    : `it gains ${gain} here, and ${saving} without the profiler's own cost`;
}

/** @param {Analysis} a @returns {Child[]} */
function healthOf(a) {
  const share = a.gpu_busy_ns ? ((100 * a.overlap_ns) / a.gpu_busy_ns).toFixed(0) : "";
  if (!share) return ["No GPU work was recorded."];
  return [`The GPU worked for ${duration(a.gpu_busy_ns)}, and for `, element("b", `${share}%`),
    " of that the host was free to work beside it."];
}

/** @param {Chart} chart */
function showLegend(chart) {
  const kinds = new Set(chart.labels.map((label) => label.kind));
  const features = chart.labels.map((label) => chart.features[label.feature]).filter(Boolean);
  const causes = new Set(features.map((feature) => feature.cause));
  /** @param {string} text @param {string} colour */
  const entry = (text, colour) => tint(element("li", text), colour);
  fill(byId("legend"), entry("host code", "host"), entry("CUDA call", "call"),
    kinds.has("kernel") && entry("kernel", "kernel"), kinds.has("copy") && entry("copy", "copy"),
    kinds.has("untimed") && element("li.untimed", "no GPU record"), element("li.idle", "GPU idle"),
    ...[...causes].map((cause) => entry(cause, inkOfCause(cause))));
}

/** The lines of a bar's tooltip.
 * @param {Chart} chart @param {Run} run @param {number} bar */
function tipOf(chart, run, bar) {
  const { kind, name, site, detail } = labelOf(chart, bar);
  const feature = featureOf(chart, bar);
  const [start, waited] = [run.bars.start[bar], waitedIn(run, bar)];
  const length = run.bars.end[bar] - start;
  const link = chart.link[bar];
  const isWork = !["call", "held", "range"].includes(kind);
  const awaited = !run.index && link >= 0 ? ` for ${shortened(labelOf(chart, link).name)}` : "";
  return [
    `${kind === "held" ? "held back: " : ""}${name.slice(0, 400)}`,
    detail.slice(0, 400),
    `${duration(length)}, from ${instant(start, 1e3)}${run.index ? " (predicted)" : ""}`,
    waited > 0 && `waits ${duration(waited)}${awaited}${feature ? ` (${feature.cause})` : ""}`,
    isWork && link >= 0 && start > run.bars.start[link] &&
      `starts ${duration(start - run.bars.start[link])} after its launch`,
    site && `${kind === "call" ? "at" : "launched at"} ${site}`,
    laneOf(chart, bar).name,
  ].filter(Boolean).map((text) => element("div", String(text)));
}
