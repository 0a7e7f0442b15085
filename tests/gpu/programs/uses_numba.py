"""Relaxation in Numba. For the marks, see tests/marks.py."""

import numpy
from numba import cuda

if not hasattr(numpy, "row_stack"):  # NumPy 2.5 dropped it, and numba-cuda 0.30 still asks for it
    numpy.row_stack = numpy.vstack


@cuda.jit
def relax(values, rounds):
    i = cuda.grid(1)
    for _ in range(rounds):
        values[i] = values[i] * 0.999 + 1


values = numpy.zeros(1 << 16, dtype=numpy.float32)
for _ in range(3):
    relax[256, 256](values, 100_000)  # finds: blocking-copy, cuda.to_device
on_device = cuda.to_device(values)
for _ in range(3):
    relax[256, 256](on_device, 100_000)
    first = on_device[0]  # finds: readback
for _ in range(3):
    relax[256, 256](on_device, 100_000)
    cuda.synchronize()  # finds: needless-sync, cuda.synchronize()
values = on_device.copy_to_host()
