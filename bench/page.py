"""Times writing, opening and panning the page of a generated run. Needs Chromium.

The run launches kernels on four streams and waits in cudaFree at 20 lines. Each launch is two
events, a call and a kernel. Chromium draws without a GPU, in a window of 1920 by 1080.
"""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from pathlib import Path

from timing import compare

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests" / "report" / "timeline"))
from browser import Browser, Tab  # noqa: E402
from runs import many_waits  # noqa: E402

LAUNCHES, SITES, FRAMES = 100, 20, 200
# One step of a drag for each frame. The time between frames includes the browser's painting.
PAN = """(async () => {{
    view.show(0, view.chart.recorded.end * {share});
    const times = [];
    for (let i = 0; i <= {frames}; i++) {{
        view.pan(i % 40 < 20 ? 0.005 : -0.005);
        await new Promise(requestAnimationFrame);
        times.push(performance.now());
    }}
    return times.slice(1).map((time, i) => time - times[i]);
}})()"""


def generate(events: int, path: Path) -> None:
    many_waits(events // (2 * LAUNCHES), SITES, LAUNCHES).write(path)


def opening_s(page: Path) -> float:
    """From asking for the file to the first drawn frame, in a browser that has never seen it."""
    browser = Browser()
    tab = Tab(browser, (1920, 1080))
    start = time.perf_counter()
    tab.open(page)
    length = time.perf_counter() - start
    browser.close()
    return length


def measure_use(page: Path) -> None:
    browser = Browser()
    tab = Tab(browser, (1920, 1080))
    tab.open(page)
    print(f"{tab.run('view.chart.bars'):,} events, {tab.run('view.chart.runs.length')} runs")
    for share in (1, 0.01, 0.0001):
        frames = sorted(tab.run(PAN.format(share=share, frames=FRAMES)))
        median, slow = statistics.median(frames), frames[FRAMES * 95 // 100]
        print(f"panning {share:7.2%} of the run: {median:.1f} ms a frame, 95% under {slow:.1f}")
    start = time.perf_counter()
    tab.press("j")
    tab.until("view.finding.id === 2")
    print(f"choosing another finding: {time.perf_counter() - start:.2f} s")
    browser.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whywait", type=Path, default=ROOT / "build" / "whywait")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trace, page, export = (Path(folder, name) for name in ("t.json", "p.html", "p.json"))
        # In a child, so that its memory does not count towards the commands' peaks.
        with multiprocessing.Pool(1) as pool:
            pool.apply(generate, (options.events, trace))
        report = [options.whywait, "report", trace]
        commands = {
            "--html": [*report, "--html", page],
            "--perfetto": [*report, "--perfetto", export],
        }
        compare({"report": report, **commands}, options.rounds)
        print(
            f"page {page.stat().st_size / 1e6:.1f} MB, export {export.stat().st_size / 1e6:.0f} MB"
        )
        openings = [opening_s(page) for _ in range(options.rounds)]
        print(f"opening: {statistics.median(openings):.2f} s, at most {max(openings):.2f}")
        measure_use(page)


if __name__ == "__main__":
    main()
