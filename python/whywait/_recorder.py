"""The recorder that whywait has put into this process, if it has."""

from __future__ import annotations

import enum
import os
import warnings


class Snapshot(enum.IntEnum):
    """`enum snapshot_result` of src/inject/record/snapshot.h. Below 0, a result is an errno."""

    TAKEN = 0
    TOO_EARLY = 1
    TOO_LATE = 2


class Recorder:
    def __init__(self, library: str, trace_prefix: str) -> None:
        import ctypes  # only here, since most processes have no recorder

        # PyDLL keeps the GIL, which is right for calls as short as these.
        quick = ctypes.PyDLL(library)
        self.push = quick.whywait_push_range
        self.pop = quick.whywait_pop_range

        self.snapshot = ctypes.CDLL(library).whywait_snapshot
        self.folder = os.path.dirname(trace_prefix)


def _attach() -> Recorder | None:
    library = os.environ.get("CUDA_INJECTION64_PATH", "")
    trace_prefix = os.environ.get("WHYWAIT_TRACE")
    if not trace_prefix or os.path.basename(library) != "libwhywait-record.so":
        return None

    try:
        return Recorder(library, trace_prefix)
    except (OSError, AttributeError) as error:
        warnings.warn(
            f"whywait's marks do nothing, since the whywait that runs this process does not fit "
            f"the package ({error}); start it with `python -m whywait`",
            stacklevel=2,
        )
        return None


recorder = _attach()
