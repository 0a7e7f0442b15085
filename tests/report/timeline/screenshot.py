"""Makes docs/page.png from examples/solver.wwt.

It needs Chromium and pngquant.

usage: python3 tests/report/timeline/screenshot.py [WHYWAIT]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from browser import Browser, Tab

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]


def main():
    whywait = sys.argv[1] if len(sys.argv) > 1 else ROOT / "build" / "whywait"
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        subprocess.run(
            [whywait, "report", "--html", page, ROOT / "examples/solver.wwt"],
            check=True,
        )
        browser = Browser()
        tab = Tab(browser, (1400, 700))
        tab.open(page)
        picture = tab.screenshot()
        browser.close()
    shrink = ["pngquant", "--nofs", "--force", "--output", ROOT / "docs" / "page.png", "128", "-"]
    subprocess.run(shrink, input=picture, check=True)


if __name__ == "__main__":
    main()
