"""Recordings of the programs that tests/gpu/test_languages.py runs; WHYWAIT_KEEP renews them."""

from pathlib import Path

import pytest
from marks import assert_marks_are_found
from paths import DATA, LANGUAGES

HERE = Path(__file__).resolve().parent
RECORDINGS = sorted(LANGUAGES.glob("*.wwt"))


@pytest.mark.parametrize("trace", RECORDINGS, ids=lambda path: path.stem)
def test_marks(report, trace):
    (source,) = (HERE.parent / "gpu/programs").glob(f"{trace.stem}.*")
    found = report(trace)

    # Format 1 does not show which reads of the clock are a script's.
    is_too_old = source.suffix == ".py" and trace.read_bytes()[8] == 1
    assert_marks_are_found(source, found, except_for="timer-misses-work" if is_too_old else None)
    if trace.stem == "uses_torch":
        assert any("timers are not judged" in n for n in found["notices"]) == is_too_old


def test_a_wait_without_a_line_names_its_backward_pass(report):
    findings = report(LANGUAGES / "uses_torch.wwt")["findings"]
    (mask,) = (f for f in findings if f["cause"] == "readback" and not f["site"])
    assert "backward() at uses_torch.py:41, in IndexBackward0" in mask["details"][0]
    assert {"aten::to", "aten::index", "aten::item"} <= {f["inside"] for f in findings}


def test_fortran_shows_no_frame_of_the_compilers(whywait):
    text = whywait("report", "--all", LANGUAGES / "uses_openacc.wwt").stdout
    assert "--> uses_openacc.f90:9 in acc_steps::relax, from uses_openacc.f90:41\n" in text
    assert "the OpenACC runtime inserted this call" in text


def test_jax_shows_the_users_wait_and_not_its_autotuning(whywait):
    text = whywait("report", LANGUAGES / "uses_jax.wwt").stdout
    assert "JAX waits for an array" in text and "XLA is timing" not in text


def test_only_the_profiled_part_is_judged(report):
    findings = report(LANGUAGES / "profiled.wwt")["findings"]
    assert [f["site"]["line"] for f in findings if f["cause"] == "free"] == [19]


def findings_in(report, trace, cause):
    return [f for f in report(trace)["findings"] if f["cause"] == cause]


def test_start_up_is_one_note_for_each_line_and_speaks_python(report):
    loads = findings_in(report, DATA / "scenes/uses_transformers.wwt", "module-load")
    assert sorted(f["site"]["line"] for f in loads) == [17, 21, 22, 23]
    assert all("warm up" in f["fix"] for f in loads)
    starts = findings_in(report, DATA / "training.wwt", "first-call")
    assert starts and all("torch.zeros" in f["fix"] for f in starts)


def test_unloading_is_not_called_loading(report):
    loads = findings_in(report, LANGUAGES / "uses_libraries.wwt", "module-load")
    (unload,) = (f for f in loads if "cufftDestroy" in f["source"])
    assert unload["message"].endswith("to unload code")


def test_advice_knows_whose_line_it_is(report):
    generating = findings_in(report, DATA / "scenes/uses_transformers.wwt", "readback")
    assert "not in your code" in generating[0]["details"][-1]
    copies = findings_in(report, DATA / "training.wwt", "blocking-copy")
    advice = {f["site"]["line"]: (f["fix"].split()[0], f["details"]) for f in copies}
    assert advice == {11: ("move", []), 22: ("copy", [])}


def test_fetching_the_result_promises_no_saving(report):
    (fetch,) = findings_in(report, LANGUAGES / "uses_cupy.wwt", "blocking-copy")
    assert (fetch["saving_ns"], fetch["fix"][:7]) == (0, "nothing")


def test_the_interpreters_clock_reads_are_no_timer(report):
    findings = report(LANGUAGES / "uses_numba.wwt")["findings"]
    assert not [f for f in findings if "timer is read" in f["message"]]
    assert not [f for f in findings if "safe_cuda_api_call" in (f["inside"] or "")]


def test_a_wait_of_jax_is_not_in_its_launchs_range(report):
    found = report(LANGUAGES / "uses_jax.wwt")["findings"]
    assert [f["range"] for f in found if f["api"] == "block_until_ready"] == [None, None]
