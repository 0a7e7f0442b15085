"""While a report is being made: the progress line, and Ctrl-C."""

import os
import pty
import signal
import subprocess

import pytest
from made_up import MS, Kind, Program
from paths import DATA, WHYWAIT
from waiting import read_until, wait_until

ERASE_LINE = "\r\033[K"
LARGE_EXPORT = DATA / "workloads/heat.wwt"  # as a timeline, it fills a pipe


def hears_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def read_rest(pipe, _):
    with open(pipe, "rb") as rest:
        rest.read()


def press_ctrl_c(_, run):
    run.send_signal(signal.SIGINT)


@pytest.mark.parametrize(("end", "status"), [(read_rest, 0), (press_ctrl_c, -signal.SIGINT)])
def test_long_work_shows_its_progress_on_a_terminal_until_it_ends(tmp_path, end, status):
    pipe = tmp_path / "slow.json"
    os.mkfifo(pipe)
    unread = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    screen, terminal = pty.openpty()

    command = [WHYWAIT, "report", LARGE_EXPORT, "--perfetto", "slow.json"]
    options = {"stdout": subprocess.DEVNULL, "stderr": terminal, "preexec_fn": hears_ctrl_c}
    with subprocess.Popen(command, cwd=tmp_path, **options) as run:
        os.close(terminal)
        shown = read_until(screen, lambda text: "writing slow.json (" in text)

        end(pipe, run)
        shown += read_until(screen, lambda text: text.endswith(ERASE_LINE))

    os.close(screen)
    os.close(unread)
    assert run.returncode == status
    assert "\n" not in shown


def test_short_work_shows_none():
    screen, terminal = pty.openpty()
    command = [WHYWAIT, "report", DATA / "format_1.wwt"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)

    os.write(terminal, b"end")
    assert os.read(screen, 4096) == b"end"
    os.close(terminal)
    os.close(screen)


def unsealed_recording():
    p = Program()
    p.launch("step", MS)
    p.queries(20_000)
    p.sync()
    p.recording.add(Kind.EXIT, "q", p.now)
    p.has_ended = True
    return p.save()


def test_ctrl_c_while_pieces_are_joined_loses_none(standin, whywait, tmp_path):
    """Each recording is cut in two: its head, and all its blocks. No process has such an id."""
    recording, folder = unsealed_recording(), tmp_path / "trace"
    script = """unset LD_PRELOAD; for n in $(seq 9000001 9000100); do
        head -c 16 "$0" > "$WHYWAIT_TRACE.$n.wwt"; cp "$0" "$WHYWAIT_TRACE.$n.wwt.1"
    done; touch ended; exit 7"""
    os.mkfifo(tmp_path / "held.json")  # so the report cannot end by itself
    command = [WHYWAIT, "--keep", "9", "-o", "trace", "--json", "held.json"]

    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True, "preexec_fn": hears_ctrl_c}
    with subprocess.Popen([*command, "sh", "-c", script, recording], **options) as run:
        wait_until((tmp_path / "ended").exists, pause_s=0.001)
        wait_until(lambda: len(list(folder.glob("*.wwt.1"))) < 100, pause_s=0.001)
        run.send_signal(signal.SIGINT)
        said = run.stderr.read()

    sizes = [file.stat().st_size for file in folder.glob("*.wwt*")]
    assert "later, run whywait report trace" in said
    assert len(sizes) == 100 and min(sizes) > recording.stat().st_size
    assert "status 7" in whywait("report", next(folder.glob("*.wwt"))).stdout


def test_ctrl_c_during_the_report_leaves_every_recording_sealed(standin, whywait, tmp_path):
    recording, folder = unsealed_recording(), tmp_path / "trace"
    script = (
        'unset LD_PRELOAD; for n in $(seq 30); do cp "$0" "$WHYWAIT_TRACE.$n.wwt"; done; exit 7'
    )
    os.mkfifo(tmp_path / "held.json")  # so the report cannot end by itself
    command = [WHYWAIT, "-o", "trace", "--json", "held.json", "sh", "-c", script, recording]

    def sealed():
        return [p for p in folder.glob("*.wwt") if p.stat().st_size > recording.stat().st_size]

    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True, "preexec_fn": hears_ctrl_c}
    with subprocess.Popen(command, **options) as run:
        wait_until(sealed, pause_s=0.001)
        run.send_signal(signal.SIGINT)
        said = run.stderr.read()

    assert run.returncode == -signal.SIGINT
    assert "later, run whywait report trace" in said
    assert len(sealed()) == 30

    text = whywait("report", folder).stdout
    assert "status 7" in text
    assert "cut off" not in text
