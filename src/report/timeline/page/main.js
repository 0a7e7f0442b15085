// Starts the page. Its data follows the script in the file, so nothing is read before the whole
// document has been parsed.

/** @param {Analysis} analysis */
async function openTimeline(analysis) {
  const view = new View(analysis, await loadChart(0));
  const search = new Search(view);

  for (const pane of view.panes) listenToPane(view, pane);
  listenToOverview(view);
  listenToKeys(view);
  listenToControls(view);
  setUpProcessMenu(view);

  const followAddress = async () => {
    await view.followAddress();
    search.update();
  };
  window.addEventListener("hashchange", followAddress);
  await followAddress();
  return view;
}

async function openPage() {
  await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  if (typeof DecompressionStream === "undefined")
    throw new Error("it needs Chrome 86, Firefox 113, Safari 16.4 or later");

  const analysis = await loadAnalysis();
  showHeadline(analysis);
  showBudget(analysis);
  showFindings(analysis);
  if (analysis.charts.length) return openTimeline(analysis);

  setChildren(query("main", HTMLElement), element("h2", "The program never started CUDA."));
  return null;
}

if (matchMedia("(prefers-color-scheme: dark)").matches)
  document.documentElement.classList.add("dark");

/** Resolves to the view when the page is ready. Tests and benchmarks wait for it. */
const ready = openPage();
ready.catch((error) => {
  setChildren(byId("headline"), `This page cannot be shown: ${error.message}`);
});
