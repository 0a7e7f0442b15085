"""Times writing, opening and panning the page of two generated runs. Needs Chromium, and no GPU.

One is a recording of five million launches from bench/long_trace.c, of which the page has clips.
The other is about the longest run that the page has whole: a PyTorch trace with kernels on four
streams and waits at 20 lines. Chromium draws without a GPU, in a window of 1920 by 1080.
"""

import argparse
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import compare

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT / "tests"), str(ROOT / "tests" / "report" / "timeline")]
from browser import Browser, Tab  # noqa: E402
from runs import many_waits  # noqa: E402

STEPS, LAUNCHES, SITES, FRAMES = 900, 100, 20, 200
# One step of a drag for each frame. The time between frames includes the browser's painting.
PAN = """(async () => {{
    view.show(view.chart.start, view.chart.start + view.length() * {share});
    const times = [];
    for (let i = 0; i <= {frames}; i++) {{
        view.pan(i % 40 < 20 ? 0.005 : -0.005);
        await new Promise(requestAnimationFrame);
        times.push(performance.now());
    }}
    return times.slice(1).map((time, i) => time - times[i]);
}})()"""


def generate(path: Path) -> None:
    many_waits(STEPS, SITES, LAUNCHES).write(path)


def first_use_s(page: Path) -> tuple[float, float]:
    """From asking for the file to the first drawn frame, in a browser that has never seen it; and
    from the click on "See a typical step" to that step's."""
    browser = Browser()
    tab = Tab(browser, (1920, 1080))
    start = time.perf_counter()
    tab.open(page)
    opened = time.perf_counter()
    tab.click("#typical")
    tab.settle()
    clicked = time.perf_counter()
    browser.close()
    return opened - start, clicked - opened


def measure_panning(page: Path) -> None:
    browser = Browser()
    tab = Tab(browser, (1920, 1080))
    tab.open(page, "#finding=1")
    print(f"{tab.run('view.chart.bars'):,} bars; whole: {tab.run('view.chart.whole')}")
    for share in (1, 0.01):
        frames = sorted(tab.run(PAN.format(share=share, frames=FRAMES)))
        median, slow = statistics.median(frames), frames[FRAMES * 95 // 100]
        print(f"panning {share:4.0%} of them: {median:.1f} ms a frame, 95% under {slow:.1f}")
    browser.close()


def measure(whywait: Path, trace: Path, rounds: int, *, exports: bool) -> None:
    page = trace.with_suffix(".html")
    report: list[str | Path] = [whywait, "report", trace]
    outputs = {"--html": page}
    if exports:
        outputs["--perfetto"] = trace.with_suffix(".perfetto")

    compare({"report": report, **{o: [*report, o, path] for o, path in outputs.items()}}, rounds)
    for option, path in outputs.items():
        print(f"{option}: {path.stat().st_size / 1e6:.1f} MB")

    uses = zip(*(first_use_s(page) for _ in range(rounds)), strict=True)
    for name, times in zip(("opening", "the typical step"), uses, strict=True):
        print(f"{name}: {statistics.median(times):.2f} s, at most {max(times):.2f}")
    measure_panning(page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="after `make tests`")
    parser.add_argument("--launches", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        long, whole = Path(folder, "long.wwt"), Path(folder, "whole.json")
        shape = str(options.launches), "1", str(LAUNCHES)
        subprocess.run([options.build / "bench" / "long_trace", long, *shape], check=True)
        # In a child, so that its memory does not count towards the commands' peaks.
        with multiprocessing.Pool(1) as pool:
            pool.apply(generate, (whole,))

        for trace, launches in (long, options.launches), (whole, STEPS * LAUNCHES):
            print(f"\n{launches:,} launches")
            measure(options.build / "whywait", trace, options.rounds, exports=trace == whole)


if __name__ == "__main__":
    main()
