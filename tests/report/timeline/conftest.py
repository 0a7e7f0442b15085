"""The page, in a browser. Every test also demands a silent console and no request but the file."""

import json
import os

import pytest
from browser import CHROMIUM, Browser, Tab
from runs import Run


@pytest.fixture(scope="session")
def browser():
    if os.environ.get("WHYWAIT_NO_BROWSER"):
        pytest.skip("WHYWAIT_NO_BROWSER is set")
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    started = Browser()
    yield started
    started.close()


@pytest.fixture
def show(request, whywait, tmp_path):
    """Reports on runs or files, and opens the page. The tab has the JSON report as `report`."""
    tabs = []

    def open_page(*traces, fragment="", env=None, **options):
        files = [
            trace.write(tmp_path / f"{i}.json") if isinstance(trace, Run) else trace
            for i, trace in enumerate(traces)
        ]
        done = whywait("report", "--html", "page.html", "--json", "-", *files, env=env or {})

        # Only now, so that the page is written even where there is no browser.
        tabs.append(tab := Tab(request.getfixturevalue("browser"), **options))
        tab.report = json.loads(done.stdout)
        tab.open(tmp_path / "page.html", fragment)
        return tab

    yield open_page
    for tab in tabs:
        complaints, requests = tab.complaints(), tab.requests()
        tab.close()
        assert complaints == []
        assert requests == [(tmp_path / "page.html").as_uri()]
