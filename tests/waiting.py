"""Waiting for what another process does, with a deadline that only a hang reaches."""

import os
import select
import time

PATIENCE_S = 120


def wait_until(condition, pause_s=0.01):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause_s)


def read_until(descriptor, condition):
    """Returns the text that has come by the time it meets the condition."""
    text = ""
    while not condition(text):
        assert select.select([descriptor], [], [], PATIENCE_S)[0], text
        text += os.read(descriptor, 4096).decode()
    return text
