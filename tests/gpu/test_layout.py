"""The sectors that `whywait layout` predicts, against those that Nsight Compute counts."""

import csv
import json
import os
import shutil
import subprocess

import pytest

SECTORS = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
REQUESTS = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"
FORMS = {"structs": "array_of_structs", "arrays": "struct_of_arrays"}


def count_sectors(binary):
    """Sectors per warp-wide load, by kernel."""
    options = ["--csv", "--print-units", "base", "--clock-control", "none"]
    command = ["ncu", *options, "--metrics", f"{SECTORS},{REQUESTS}", binary]
    env = {**os.environ, "LC_ALL": "C"}  # ncu writes numbers as the locale does
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=240)
    said = done.stdout + done.stderr
    if "ERR_NVGPUCTRPERM" in said or "Failed to initialize the profiler" in said:
        pytest.skip(f"ncu cannot read this GPU's counters: {said}")
    assert done.returncode == 0, said
    counts = {}
    for row in csv.DictReader(line for line in done.stdout.splitlines() if line.startswith('"')):
        kernel = counts.setdefault(row["Kernel Name"].split("(")[0], {})
        kernel[row["Metric Name"]] = float(row["Metric Value"].replace(",", ""))
    return {kernel: count[SECTORS] / count[REQUESTS] for kernel, count in counts.items()}


@pytest.mark.skipif(not shutil.which("ncu"), reason="Nsight Compute is not installed")
def test_sectors_match_nsight_compute(whywait, program):
    binary = program("layout_reads")
    counted, predicted = count_sectors(binary), {}
    for kernel, sectors in counted.items():
        form, name, field = kernel.split("_")
        rows = json.loads(whywait("layout", "--json", "-", binary, name).stdout)["rows"]
        (row,) = (row for row in rows if row["path"] == field)
        predicted[kernel] = row[FORMS[form]]["sectors"]
        print(f"{kernel:24} whywait {predicted[kernel]:3}   ncu {sectors:6.2f}")
    assert len(counted) == 16
    assert counted == pytest.approx(predicted, rel=0.01)
