"""Many files become one report, whichever worker reads which."""

import shutil

from paths import DATA

SCENE = DATA / "scenes/scratch_free.wwt"


def test_more_files_than_workers_are_each_read_once(report, tmp_path):
    for number in range(9):
        shutil.copy(SCENE, tmp_path / f"{number}.wwt")

    one, merged = report(SCENE), report(tmp_path)
    assert merged["processes"] == 9
    assert merged["counts"]["kernels"] == 9 * one["counts"]["kernels"]


def test_if_no_file_can_be_read_the_error_is_the_first_ones(whywait, tmp_path):
    names = [f"{number}.wwt" for number in range(9)]
    for name in names:
        (tmp_path / name).write_bytes(b"")

    complaint = whywait("report", *names, status=2).stderr
    assert [name for name in names if name in complaint] == ["0.wwt"]
