"""Power iteration in JAX. For the marks, see tests/marks.py."""

import os
import time

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax  # noqa: E402


@jax.jit
def step(matrix, vectors):
    vectors = matrix @ vectors
    return vectors / vectors.max(), vectors.max()


matrix = vectors = jax.numpy.ones((8192, 8192))
for _ in range(5):
    vectors, scale = step(matrix, vectors)
    print(float(scale))  # finds: readback, lax.scan
    time.sleep(0.002)
for _ in range(5):
    vectors, scale = step(matrix, vectors)
    vectors.block_until_ready()  # finds: sync
    time.sleep(0.002)
