"""Lets heat spread over a periodic plate in JAX, until it has settled."""

from typing import Any

import jax
import jax.numpy as jnp

SIDE, MOST_ROUNDS = 4096, 500


def spread(heat: Any) -> tuple[Any, Any]:
    after = sum(jnp.roll(heat, shift, axis) for shift in (-1, 1) for axis in (0, 1)) / 4
    return after, jnp.abs(after - heat).max()


step = jax.jit(spread)
heat = jnp.zeros((SIDE, SIDE)).at[: SIDE // 2].set(1.0)
for _ in range(MOST_ROUNDS):
    heat, change = step(heat)
    if change < 1e-6:
        break
print("mean", float(heat.mean()))
