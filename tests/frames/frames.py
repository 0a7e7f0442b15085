"""Waits in each kind of Python frame. For the marks, see tests/marks.py."""

import asyncio
import sys
import threading
import time

import gpu


class Model:
    def größe(self):
        gpu.item()  # finds: readback

    def __del__(self):
        gpu.item()  # finds: readback


def generator():
    yield gpu.item()  # finds: readback


async def coroutine():
    await asyncio.sleep(0)
    gpu.item()  # finds: readback


def traced(frame, event, argument):
    return traced


def hot():
    for _ in range(200):  # long enough for the interpreter to rewrite the bytecode
        gpu.item()  # finds: readback


Model().größe()
list(generator())
asyncio.run(coroutine())
[gpu.item() for _ in range(2)]  # finds: readback
sorted([1], key=lambda _: gpu.item())  # finds: readback
gpu.nested(100, gpu.item)  # finds: readback
hot()
sys.settrace(traced)
hot()
sys.settrace(None)

start = time.time()
gpu.launch(300)
took = time.time() - start  # finds: timer-misses-work
gpu.synchronize()
start = time.perf_counter()
gpu.launch(300)
took = time.perf_counter() - start  # finds: timer-misses-work
gpu.synchronize()
start = time.perf_counter()
gpu.launch(20)
time.sleep(0.001)
gpu.synchronize()
took = time.perf_counter() - start


def daemon():
    gpu.attach()
    while True:  # still in the driver while the interpreter shuts down
        gpu.cuda.cuStreamQuery(None)
        time.sleep(0)


threading.Thread(target=daemon, daemon=True).start()
time.sleep(0.01)
