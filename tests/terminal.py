"""Running whywait on a terminal."""

import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import termios

from paths import WHYWAIT


def on_a_terminal(*words, columns=0, **env):
    reader, writer = pty.openpty()
    fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
    subprocess.run([WHYWAIT, *words], stdout=writer, env=env, check=True)
    os.close(writer)

    # A terminal hands its text over in pieces, and ends it with an error.
    text = b""
    with contextlib.suppress(OSError), open(reader, "rb", buffering=0) as terminal:
        while piece := terminal.read(4096):
            text += piece
    return text.decode(errors="replace")
