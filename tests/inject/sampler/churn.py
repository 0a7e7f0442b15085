"""Pushes, pops and frees frames of every kind as fast as it can, under a hail of signals."""

import ctypes
import sys
import threading
import time

import gpu


class Made:
    def __init__(self, depth):
        self.depth = depth and Made(depth - 1)


def through_c(depth):
    return depth and sum(map(through_c, [depth - 1]))


def generator(depth):
    yield from generator(depth - 1) if depth else range(3)


def churn(seconds):
    gpu.attach()
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for work in (Made, through_c, lambda depth: list(generator(depth))):
            gpu.item()  # a call lets the next clock reads have stacks
            for _ in range(10):
                library.soil_stack()
                work(20)
        gpu.item()
        gpu.nested(400, int)  # deep enough to map and unmap memory for frames
        exec("(lambda: [0 for _ in range(9)])()")


library = ctypes.CDLL(sys.argv[1])
library.start_signals(100)
churn(float(sys.argv[2]))
thread = threading.Thread(target=churn, args=[0.01])
thread.start()
thread.join()
library.start_signals(0)
