"""Runs tests/inject/record/guest.c under whywait, on the stand-in driver and CUPTI."""

import json

import pytest


@pytest.fixture
def record(whywait, guest, tmp_path):
    """Gives what was printed, and the JSON report."""

    def run(*words, options=(), **more):
        done = whywait("-o", "trace", "--json", "report.json", *options, guest, *words, **more)
        return done, json.loads((tmp_path / "report.json").read_text())

    return run
