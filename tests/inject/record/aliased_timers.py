"""Timers whose lines do not look like it, and lines that do. For the marks, see tests/marks.py."""

import threading
from time import perf_counter_ns as tally
from time import time as stamp

import gpu

lock = threading.Lock()


def progress():
    return tally()  # finds: timer-misses-work


def timer(text):
    print(stamp(), text)


def perf_counter():
    with lock:  # the interpreter may read the clock for this
        pass


def aliased():
    end = stamp()
    gpu.launch(200)
    for _ in range(10):
        perf_counter()
    start = stamp()  # finds: timer-misses-work
    gpu.synchronize()
    print(start - end)


def in_a_helper():
    before = progress()
    gpu.launch(200)
    print(progress() - before)
    gpu.synchronize()


def logged():
    timer("launching")
    gpu.launch(100)
    timer("launched")
    gpu.synchronize()


def waits():
    gpu.launch(1)
    gpu.synchronize()  # is timed
    print(tally())
    gpu.launch(1)
    gpu.synchronize()  # is not timed
    perf_counter()
    gpu.launch(1)
    gpu.synchronize()


gpu.launch(50)  # No timer begins with a read that the interpreter made for an import.
aliased()
in_a_helper()
logged()
waits()
