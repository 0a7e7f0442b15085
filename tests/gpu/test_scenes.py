"""Each scene is found, its repaired twin is quiet, and the prediction matches their difference."""

import json
import os
import re
import subprocess

import pytest
from scenes import SCENES, assert_finds, assert_quiet

GAIN_TOLERANCE = 0.03  # of the faulty form's time


def elapsed_ms(output):
    return float(re.search(r"^ms (\S+)", output, re.MULTILINE)[1])


def without_time(output):
    return re.sub(r"^ms .*\n", "", output, flags=re.MULTILINE)


def alone(*command, env=None):
    env = {**os.environ, **(env or {})}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=20, check=False)


@pytest.mark.parametrize("scene", SCENES, ids=str)
def test_scene(scene, program, whywait, tmp_path, keep):
    binary, traits = program(scene.program), scene.traits
    env = dict([traits["env"].split("=")]) if "env" in traits else {}
    options = ["--pinpoint"] * ("pinpoint" in traits) + ["--timeout=1.5"] * ("timeout" in traits)
    status = -int(traits.get("signal", 0))
    words = ["-o", "faulty", "--json", "faulty.json", *options, binary, scene.name]
    recorded = whywait(*words, env=env, status=status)
    keep(tmp_path / "faulty", scene.name)
    report = json.loads((tmp_path / "faulty.json").read_text())
    assert_finds(scene, report)

    if {"gain", "exits"} & set(traits):
        faulty = alone(binary, scene.name, env=env)
        assert without_time(recorded.stdout) == without_time(faulty.stdout)
    if "gain" in traits:
        before, after = elapsed_ms(faulty.stdout), elapsed_ms(alone(binary, scene.name, "m").stdout)
        predicted = report["predicted_saving_ns"] / 1e6
        print(
            f"\n{scene}: predicted {predicted:.1f} ms, gained {before - after:.1f} of {before:.0f}"
        )
        assert abs(predicted - (before - after)) <= GAIN_TOLERANCE * before
    if "healthy" not in traits:
        whywait("-o", "mended", "--json", "mended.json", binary, scene.name, "mended")
        assert_quiet(json.loads((tmp_path / "mended.json").read_text()))
