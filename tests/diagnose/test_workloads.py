"""Recordings of bench/workloads, in which nobody planted a fault, read as their authors would."""

from paths import DATA

SPECTRA, HEAT = DATA / "workloads/spectra.wwt", DATA / "workloads/heat.wwt"
BLOCKS = 40  # in spectra.cu


def at(report, cause, code):
    (finding,) = [
        f for f in report["findings"] if f["cause"] == cause and code in (f["source"] or "")
    ]
    return finding


def test_a_large_copy_shows_its_transfer(report):
    copy = at(report(SPECTRA, "--range", "steady"), "slow-copy", "block.data()")
    assert (copy["id"], copy["count"]) == (1, BLOCKS)
    assert "pageable" in copy["message"] and "copying 1.2 GiB" in copy["evidence"]


def test_the_host_is_not_free_during_its_blocking_copies(report):
    found = report(SPECTRA, "--range", "steady")
    assert found["overlap_ns"] < found["gpu_busy_ns"] / 10


def test_a_call_that_waits_now_and_after_fixes_counts_once(report):
    assert at(report(SPECTRA, "--range", "steady"), "readback", "&largest")["count"] == BLOCKS


def test_a_hidden_wait_names_a_kernel_and_not_the_readback_before_it(report):
    free = at(report(SPECTRA, "--range", "steady"), "free", "cudaFree(scratch)")
    assert not free["waited_for"][0]["name"].startswith("a copy")


def test_a_librarys_kernel_gets_no_advice_on_its_shape(report):
    fix = at(report(SPECTRA), "narrow-launch", "cublasCherk")["fix"]
    assert "the library chose" in fix and "<<<" not in fix


def test_jax_waits_for_the_download_of_a_worker_thread(report, whywait):
    found = report(HEAT)
    assert at(found, "readback", "if change < 1e-6")["count"] > 450
    assert found["overlap_ns"] > found["gpu_busy_ns"] - found["host_wait_ns"]
    assert "XLA is timing" not in whywait("report", HEAT).stdout
