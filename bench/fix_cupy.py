"""CuPy with its memory pool off, beside host work. Each temporary array is freed, which waits."""

import time

import cupy

cupy.cuda.set_allocator(None)
values = cupy.arange(50_000_000, dtype=cupy.float64)


def step() -> None:
    values[...] = cupy.sqrt(cupy.sin(values) ** 2 + cupy.cos(values * 0.5) ** 2) + values
    time.sleep(0.003)  # stands for host work


step()
float(values.sum())
start = time.perf_counter()
for _ in range(50):
    step()
result = float(values.sum())
print(f"result {result.hex()}\nms {(time.perf_counter() - start) * 1e3:.1f}")
