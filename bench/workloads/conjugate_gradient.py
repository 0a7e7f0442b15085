"""Solves Poisson's equation on a square by conjugate gradients in CuPy."""

from typing import Any

import cupy
from steady import FIXED, steady

SIDE, MOST_ROUNDS = 2048, 1000
CHECK_EVERY = 50 if FIXED else 1


def laplacian(u: Any) -> Any:
    result = 4 * u
    result[1:] -= u[:-1]
    result[:-1] -= u[1:]
    result[:, 1:] -= u[:, :-1]
    result[:, :-1] -= u[:, 1:]
    return result


def solve(rounds: int) -> float:
    residual = cupy.ones((SIDE, SIDE))
    solution, direction = cupy.zeros_like(residual), residual.copy()
    norm = (residual * residual).sum()
    for done in range(rounds):
        image = laplacian(direction)
        step = norm / (direction * image).sum()
        solution += step * direction
        residual -= step * image
        before, norm = norm, (residual * residual).sum()
        if done % CHECK_EVERY == 0 and norm < 1e-16:
            break
        direction = residual + norm / before * direction
    return float(solution.max())


solve(3)
with steady(cupy.cuda.nvtx.RangePush, cupy.cuda.nvtx.RangePop, cupy.cuda.runtime.deviceSynchronize):
    print("peak", solve(MOST_ROUNDS))
