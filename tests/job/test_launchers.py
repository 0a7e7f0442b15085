"""Which rank a process is, and where the ranks of each launcher meet."""

import sys

import pytest

SLURM_STEP = {"SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 2}
TORCHRUN = {"RANK": 6, "LOCAL_RANK": 2, "LOCAL_WORLD_SIZE": 4, "TORCHELASTIC_RUN_ID": "x"}


@pytest.mark.parametrize(
    ("env", "rank", "meets_as"),
    [
        ({"SLURM_PROCID": 0, "SLURM_NTASKS": 8}, None, None),  # a batch script
        (SLURM_STEP, 1, 1),
        ({**SLURM_STEP, **TORCHRUN}, 6, 2),
        ({"PMI_RANK": 5, "PALS_RANKID": 5, "PALS_LOCAL_RANKID": 1, "PALS_LOCAL_SIZE": 4}, 5, 1),
        ({**SLURM_STEP, "FLUX_TASK_RANK": 3, "FLUX_JOB_SIZE": 4}, 3, 3),
        ({"JSM_NAMESPACE_RANK": 3, "JSM_NAMESPACE_SIZE": 4}, 3, 3),
        ({"SLURM_PROCID": 0, "MV2_COMM_WORLD_RANK": 3, "MV2_COMM_WORLD_SIZE": 4}, 3, 3),
    ],
)
def test_the_innermost_launcher_counts(whywait, report, standin, tmp_path, env, rank, meets_as):
    program = sys.executable, "-c", "import gpu; gpu.launch(200); gpu.item()"
    whywait("run", "-o", "trace", *program, env={**env, "ASAN_OPTIONS": "detect_leaks=0"})

    lists = [path.name.split(".")[2] for path in (tmp_path / "trace").glob(".job-*.done")]
    assert lists == ([] if meets_as is None else [str(meets_as)])
    assert report(tmp_path / "trace")["findings"][0].get("worst_rank") == rank
