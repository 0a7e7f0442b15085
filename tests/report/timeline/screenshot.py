"""Makes the pictures of docs/page.md, from a recording of examples/train.py.

It needs Chromium, pngquant and the font Inter.

usage: python3 tests/report/timeline/screenshot.py RECORDING
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from browser import Browser, Tab

ROOT = Path(__file__).resolve().parents[3]
# The file, the view, and the height of the window.
PICTURES = [("page.png", "view=summary", 760), ("page-step.png", "view=timeline", 640)]


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)

    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        subprocess.run([ROOT / "build/whywait", "report", "--html", page, sys.argv[1]], check=True)
        browser = Browser()
        for name, view, height in PICTURES:
            tab = Tab(browser, (1400, height))
            tab.open(page, f"#{view}")
            shrink = ["pngquant", "--nofs", "--force", "--output", ROOT / "docs" / name, "128", "-"]
            subprocess.run(shrink, input=tab.screenshot(), check=True)
        browser.close()


if __name__ == "__main__":
    main()
