"""What the workloads share. With the argument `fixed`, one follows the advice of its report."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

FIXED = "fixed" in sys.argv[1:]


@contextlib.contextmanager
def steady(
    push: Callable[[str], object], pop: Callable[[], object], wait: Callable[[], object]
) -> Iterator[None]:
    """Marks the part after the warm-up as the NVTX range `steady`, and prints its length."""
    wait()
    push("steady")
    start = time.perf_counter_ns()
    yield
    wait()
    print("steady_ns", time.perf_counter_ns() - start)
    pop()
