"""Threads wait at lines of their own, while another one hogs the GIL and frees code objects."""

import gc
import sys
import threading

import gpu

ROUNDS = 300


def left():
    gpu.attach()
    for _ in range(ROUNDS):
        gpu.item()  # finds: readback


def right():
    gpu.attach()
    for depth in range(ROUNDS):
        gpu.nested(depth % 20, gpu.item)  # finds: readback


sys.setswitchinterval(1e-5)
workers = [threading.Thread(target=work) for work in [left, right] * 4]
for worker in workers:
    worker.start()
while any(worker.is_alive() for worker in workers):
    exec(compile("def f(): return [0] * 100\nf()", "churn", "exec"), {})
    gc.collect(0)
gpu.launch(0)
gpu.synchronize()
