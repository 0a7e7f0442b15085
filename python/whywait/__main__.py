"""`python -m whywait ...` is `whywait ...`, with this Python for scripts and modules."""

import os
import signal
import sys

from ._command import Error, find_command


def main() -> None:
    try:
        command = find_command()
    except Error as error:
        sys.exit(f"whywait: {error}")

    # Python ignores these two, and a recorded program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)

    os.execve(command, [command, *sys.argv[1:]], {**os.environ, "WHYWAIT_PYTHON": sys.executable})


if __name__ == "__main__":
    main()
