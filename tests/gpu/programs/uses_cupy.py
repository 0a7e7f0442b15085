"""Power iteration in CuPy. For the marks, see tests/marks.py."""

import cupy

matrix = cupy.random.rand(4096, 4096, dtype=cupy.float32)
vectors = cupy.ones((4096, 4096), dtype=cupy.float32)
for _ in range(5):
    vectors = matrix @ vectors
    vectors /= float(vectors.max())  # finds: readback, float()
    large = vectors[matrix @ vectors > 1]  # finds: readback, boolean mask
result = (matrix @ vectors).get()  # finds: blocking-copy
