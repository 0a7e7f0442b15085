"""Whole graphs, and work beside a kernel that does not end, under the real CUPTI."""

import json
import signal
from pathlib import Path

import pytest

SOURCE = (Path(__file__).with_name("programs") / "unseen.cu").read_text().splitlines()


def line_of(mark):
    return next(n for n, line in enumerate(SOURCE, 1) if line.endswith(f"// mark: {mark}"))


def the(report, cause):
    (finding,) = [f for f in report["findings"] if f["cause"] == cause]
    return finding


@pytest.fixture
def run(whywait, program, tmp_path):
    def scene(name, *, timeout=None, env=None):
        options = ["--timeout", timeout] if timeout else []
        status = -signal.SIGTERM if timeout else 0
        whywait("--json", "report.json", *options, program("unseen"), name, status=status, env=env)
        return json.loads((tmp_path / "report.json").read_text())

    return scene


@pytest.mark.parametrize("env", [{}, {"WHYWAIT_GRAPH_NODES": 1}], ids=["whole", "nodes"])
def test_a_graph_blocks_on_its_pageable_download(env, run):
    report = run("graph_downloads", env=env)
    assert the(report, "pageable-copy")["site"]["line"] == line_of("graph")
    assert report["counts"]["kernels"] == 1 + 500 + 20 * 4


@pytest.mark.parametrize("scene", ["wait_behind_server", "free_behind_server"])
def test_a_hang_names_the_kernel_that_does_not_end(scene, run):
    hang = the(run(scene, timeout=2), "hang")
    (work,) = hang["waited_for"]
    assert hang["site"]["line"] == line_of(scene)
    assert (work["name"], work["site"]["line"]) == ("serve", line_of("serve"))


@pytest.mark.parametrize(
    ("scene", "kernels"), [("trickle_beside_server", 150), ("flood_beside_server", 150_000)]
)
def test_work_beside_a_resident_kernel_outlasts_a_kill(scene, kernels, run):
    counts = run(scene, timeout=4)["counts"]
    assert counts["kernels"] > kernels
    assert counts["dropped"] == 0


def test_calls_that_the_runtime_refuses_by_itself(whywait, program, tmp_path, keep):
    whywait("-o", "trace", "--json", "report.json", program("refused"))
    keep(tmp_path / "trace", "refused")
    report = json.loads((tmp_path / "report.json").read_text())

    source = (Path(__file__).with_name("programs") / "refused.cu").read_text().splitlines()
    marked = [n for n, line in enumerate(source, 1) if line.endswith("// finds: call-failed")]
    failed = [f for f in report["findings"] if f["cause"] == "call-failed"]
    assert sorted((f["site"]["line"], f["count"]) for f in failed) == [(n, 1) for n in marked]
