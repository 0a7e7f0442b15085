"""The terminal report, and traces that are old, new, cut off or damaged."""

import contextlib
import gzip
import json
import sqlite3
import struct

import pytest
from paths import DATA, ROOT
from terminal import on_a_terminal

SAMPLE = DATA / "format_1.wwt"


def test_colour_is_for_terminals_that_want_it(whywait):
    assert "\033[1;33m1. warning[free]" in on_a_terminal("report", SAMPLE)
    assert "\033" not in on_a_terminal("report", SAMPLE, NO_COLOR="1")
    assert "\033" not in whywait("report", SAMPLE).stdout


@pytest.mark.parametrize("columns", [30, 60])
def test_a_narrow_window_loses_no_word(columns, whywait):
    text = whywait("report", "--all", SAMPLE, env={"COLUMNS": columns}).stdout
    assert max(len(line) for line in text.splitlines() if "= run: " not in line) <= columns
    assert "allocate once outside the loop" in " ".join(text.split())


def test_a_healthy_program_is_told_so_and_shown_its_longest_wait(whywait):
    text = whywait("report", DATA / "scenes/free_behind_busy_gpu.wwt").stdout
    assert "No wait is worth fixing. The GPU worked for 150 ms" in text
    assert "note[free]" in text and "gains next to nothing" in text
    assert "note[narrow-launch]" in text
    assert "note[first-call]" not in text and "hidden (--all)" in text


def test_the_gate(whywait):
    whywait("report", "--fail-on", "error", SAMPLE)
    whywait("report", "--fail-on", "warning", SAMPLE, status=1)
    assert "takes error or warning" in whywait("report", "--fail-on=note", SAMPLE, status=2).stderr


def test_format_1_opens_whole(report):
    found = report(SAMPLE)
    assert found["counts"] == {"api_calls": 34, "kernels": 9, "dropped": 0}
    assert (found["notices"], found["device"]) == ([], "NVIDIA H100 80GB HBM3")
    free = found["findings"][0]
    assert (free["cause"], free["count"], free["range"]) == ("free", 8, "step")
    assert (free["site"]["line"], free["source"].split()[0]) == (23, "cudaFree(scratch);")


def test_gzip_makes_no_difference(report, tmp_path):
    (tmp_path / "packed").write_bytes(gzip.compress(SAMPLE.read_bytes()))
    assert report(tmp_path / "packed") == report(SAMPLE)


def test_a_cut_anywhere_keeps_what_precedes_it_and_invents_nothing(report, tmp_path):
    whole, calls = SAMPLE.read_bytes(), []
    for length in range(20, len(whole), 197):
        (tmp_path / "cut.wwt").write_bytes(whole[:length])
        found = report(tmp_path / "cut.wwt")
        calls.append(found["counts"]["api_calls"])
        assert not {"hang", "exit-pending"} & {f["cause"] for f in found["findings"]}
    assert any("cut off at byte" in notice for notice in found["notices"])
    assert calls == sorted(calls) and calls[-1] == 34


def test_damage_is_named(report, tmp_path):
    damaged = bytearray(SAMPLE.read_bytes())
    damaged[-40] ^= 0xFF
    (tmp_path / "damaged.wwt").write_bytes(damaged)
    assert any("damaged at byte" in n for n in report(tmp_path / "damaged.wwt")["notices"])


def with_block(records):
    """Appends a block as a zstd frame of one raw part."""
    frame = struct.pack("<IBB", 0xFD2FB528, 0x20, len(records))
    frame += struct.pack("<I", len(records) << 3 | 1)[:3] + records
    return SAMPLE.read_bytes() + struct.pack("<III", len(frame), len(records), 0) + frame


def test_unknown_records_are_skipped_and_drops_are_reported(report, whywait, tmp_path):
    unknown, dropped = struct.pack("<HHI", 999, 0, 3) + b"new", struct.pack("<HHIQ", 21, 0, 8, 1234)
    (tmp_path / "newer.wwt").write_bytes(with_block(unknown + dropped))
    assert report(tmp_path / "newer.wwt")["counts"]["dropped"] == 1234
    assert "1,234 records dropped" in whywait("report", "newer.wwt").stdout


def test_a_newer_format_is_refused_by_name(whywait, tmp_path):
    (tmp_path / "newer.wwt").write_bytes(b"WHYWAIT\0" + struct.pack("<II", 3, 0))
    assert "has trace format 3" in whywait("report", "newer.wwt", status=2).stderr


def test_one_bad_file_does_not_spoil_a_job(whywait, tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job/good.wwt").write_bytes(SAMPLE.read_bytes())
    (tmp_path / "job/empty.wwt").touch()
    text = whywait("report", "job").stdout
    assert "warning[free]" in text and "left out: job/empty.wwt" in text


@pytest.mark.parametrize(
    ("path", "message"), [("missing", "No such file"), (".", "holds no trace")]
)
def test_no_trace(path, message, whywait):
    assert message in whywait("report", path, status=2).stderr


def test_the_order_of_the_files_makes_no_difference(whywait):
    files = sorted((DATA / "scenes").glob("*free*.wwt"))
    forwards = whywait("report", "--json", "-", *files).stdout
    assert forwards == whywait("report", "--json", "-", *reversed(files)).stdout


def test_beside_pinned_memory_the_suggested_command_vouches(report):
    assert report("scratch_free")["findings"][0]["command"] == "whywait --fix /tmp/programs/waits"
    command = report(ROOT / "examples/solver.wwt")["findings"][0]["command"]
    assert command == "whywait --fix --vouch solver.cu:50 ./solver"


def test_a_command_from_nsight_systems_keeps_its_words(report, tmp_path):
    export = tmp_path / "export.sqlite"
    export.write_bytes(gzip.decompress((DATA / "scratch_free.sqlite.gz").read_bytes()))
    with contextlib.closing(sqlite3.connect(export)) as database, database:
        database.execute(
            "UPDATE CUPTI_ACTIVITY_KIND_RUNTIME SET returnValue = 700"
            " WHERE nameId IN (SELECT id FROM StringIds WHERE value LIKE 'cudaFree%')"
        )
    fault = report(export)["findings"][0]
    assert "--pinpoint /tmp/programs/waits scratch_free" in json.dumps(fault)
