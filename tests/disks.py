"""A disk that fills up, mounted where only one command sees it."""

import subprocess

import pytest

MOUNT = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=200k x "$0" && "$@"']


def on_small_disk(folder, *command):
    if subprocess.run([*MOUNT, folder, "true"], capture_output=True).returncode:
        pytest.skip("cannot mount a small file system")
    return subprocess.run([*MOUNT, folder, *command], capture_output=True, text=True, check=True)
