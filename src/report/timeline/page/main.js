// Starts the page once its data, which follows the script, has been parsed.

/** @param {Analysis} analysis */
async function openTimeline(analysis) {
  const view = new View(analysis, await loadChart(0));
  const search = new Search(view);
  const follow = async () => {
    await view.followAddress();
    search.update();
  };
  for (const pane of view.panes) listenToPane(view, pane);
  listenToOverview(view);
  listenToKeys(view);
  listenToControls(view);
  window.addEventListener("hashchange", follow);
  await follow();
  return view;
}

async function openPage() {
  await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  if (typeof DecompressionStream === "undefined")
    throw new Error("it needs Chrome 86, Firefox 113, Safari 16.4 or later");
  const analysis = await loadAnalysis();
  showHeadline(analysis);
  showFindings(analysis);
  if (analysis.charts.length) return openTimeline(analysis);
  fill(part("main", HTMLElement), element("h2", "The program never started CUDA."));
  return null;
}

if (matchMedia("(prefers-color-scheme: dark)").matches)
  document.documentElement.classList.add("dark");

/** Resolves to the view when the page is ready; tests and benchmarks wait for it. */
const ready = openPage();
ready.catch((error) => fill(byId("headline"), `This page cannot be shown: ${error.message}`));
