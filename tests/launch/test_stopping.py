"""A script that is told to stop may end before the processes that it has started."""

import json
import os
import signal
import subprocess

from paths import WHYWAIT
from timeouts import report_when_stuck

# The `true` keeps the shell from becoming the program.
SCRIPT = ("sh", "-c", '"$0" hang_with_slow_handler; true')


def test_a_timeout_leaves_a_scripts_child_time_to_end(whywait, guest, tmp_path):
    def run(seconds):
        options = "--json", "report.json", "--timeout", seconds
        printed = whywait(*options, *SCRIPT, guest, status=-signal.SIGTERM).stderr
        assert "still running" not in printed
        return json.loads((tmp_path / "report.json").read_text())

    assert "hang" in {finding["cause"] for finding in report_when_stuck(run)["findings"]}


def test_a_timeout_kills_a_child_that_outlives_its_script(whywait, tmp_path):
    script = '(trap "" TERM; sleep 30; touch survived) & wait'

    # This returns only when the child, too, has closed its output.
    whywait("--timeout", 1, "sh", "-c", script, status=-signal.SIGTERM)
    assert not (tmp_path / "survived").exists()


def test_after_a_signal_to_the_group_the_report_awaits_a_scripts_child(guest, tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [WHYWAIT, *SCRIPT, guest]

    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes) as running:
        assert running.stdout.readline() == "waiting\n"
        os.killpg(running.pid, signal.SIGTERM)
        printed = running.stderr.read()

    assert "Trace: " in printed
    assert "still running" not in printed
