"""What was released keeps its name and its meaning. data/0.1.0 has what that release answered."""

import json
import re

import jsonschema
import pytest
from idle_loops import PACKAGES
from made_up import MS, Frame, Program, only
from paths import DATA

ANSWERS = json.loads((DATA / "0.1.0/answers.json").read_text())
SCHEMA = json.loads((DATA / "0.1.0/report.schema.json").read_text())
SEVERITIES = ["error", "warning", "note"]

# What that release found wrongly: it took cuBLAS's cudaFree(NULL) for memory given back.
CORRECTED = {("training.json.gz", "slow-alloc")}


@pytest.mark.parametrize("verb", ANSWERS["flags"])
def test_every_flag_is_still_there(whywait, verb):
    offered = re.findall(r"--?[a-z][-a-z]*", whywait(verb, "--help").stdout)
    assert set(ANSWERS["flags"][verb]) <= set(offered)


def test_every_cause_keeps_its_name(whywait):
    sarif = json.loads(whywait("report", "--sarif", "-", DATA / "format_1.wwt").stdout)
    rules = sarif["runs"][0]["tool"]["driver"]["rules"]
    assert set(ANSWERS["causes"]) <= {rule["id"] for rule in rules}


@pytest.mark.parametrize("name", ANSWERS["reports"])
def test_a_stored_trace_gives_the_same_fields(whywait, report, name):
    """Savings and severities are left out, since they follow the diagnosis as it improves."""
    released, today = ANSWERS["reports"][name], report(DATA / name)
    jsonschema.validate(today, SCHEMA)
    whywait("report", "--fail-on", "error", DATA / name, status=released["gate"])
    assert {key: today[key] for key in released["totals"]} == released["totals"]

    for finding in today["findings"]:
        finding["waited_for"] = [work["name"] for work in finding["waited_for"][:1]]
    for old in released["findings"]:
        is_found = old in [{key: finding[key] for key in old} for finding in today["findings"]]
        assert is_found != ((name, old["cause"]) in CORRECTED), old


def test_a_kernels_instance_has_fields_of_its_own(report):
    p = Program()
    p.launch("void each<4, Add<float> >(int)", block=2048, result=1, at=1)
    p.launch("void each<4, Scale<float> >(int)", 20 * MS, at=2)
    p.free(at=3)
    found = report(p.save())

    failure, (work,) = only(found, "launch-failed"), only(found, "free")["waited_for"]
    assert (failure["kernel"], failure["kernel_instance"]) == ("each", "each<Add>")
    assert (work["name"], work["instance"]) == ("each", "each<Scale>")


@pytest.mark.parametrize("name", ["<lambda>", "</b><i>"])
def test_a_name_that_is_no_templates_stays_whole(report, name):
    p = Program()
    p.launch(name, 20 * MS, at=2)
    p.free(at=3)

    (work,) = only(report(p.save()), "free")["waited_for"]
    assert work["name"] == work["instance"] != ""


def test_a_package_has_a_field_of_its_own(report):
    torch = Frame("at::native::item", module=f"{PACKAGES}/torch/lib/libtorch_cpu.so")
    p = Program("train.py")
    p.launch("residual", 20 * MS, at=6)
    p.download(1, at=7, via=[torch, Frame("adapt", f"{PACKAGES}/solver/steps.py", 80)])
    p.compute(10 * MS)
    p.launch("next", 10 * MS, at=8)

    readback = only(report(p.save()), "readback")
    assert (readback["library"], readback["package"]) == ("PyTorch", "solver")


def test_the_worst_finding_comes_first_even_if_a_note_is_shown_before_it(report):
    p = Program()
    for _ in range(20):
        p.launch("step", MS)
        p.sync()
        p.read_clock()
        p.compute(4 * MS, at=5)
        p.call("cuMemGetInfo", takes=3 * MS, at=6)
    found = report(p.save())

    severities = [finding["severity"] for finding in found["findings"]]
    assert severities[0] == "warning" and severities == sorted(severities, key=SEVERITIES.index)
    assert only(found, "host-code")["id"] == 1
