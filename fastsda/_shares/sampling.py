"""Draws from a smooth log-concave density, by Hamiltonian Monte Carlo (Neal 2011)."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

#: Takes points as rows. Returns minus the log density of each, up to a constant, and its gradient.
Energy: TypeAlias = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

_CHAINS = 50
_WARM_UP = 5


def draw(energy: Energy, mode: np.ndarray, hessian: np.ndarray, n_draws: int) -> np.ndarray:
    """The same draws on every call. The Hessian at the mode sets the scale of a step in each direction."""
    rng = np.random.default_rng(0)
    scale = np.linalg.inv(np.linalg.cholesky(hessian))
    # At that scale, a path of a quarter turn forgets its start. More dimensions need finer steps.
    n_steps = math.ceil(2 * len(mode) ** 0.25)
    points = np.tile(mode, (_CHAINS, 1))
    height, gradient = energy(points)
    draws = []
    for _ in range(_WARM_UP + math.ceil(n_draws / _CHAINS)):
        # Short steps free a chain from a place that is much steeper than the mode.
        step = rng.uniform(0.5, 1.5, (_CHAINS, 1)) * (np.pi / 2 / n_steps)
        momentum = rng.standard_normal(points.shape)
        budget = height + (momentum**2).sum(axis=1) / 2 + rng.exponential(size=_CHAINS)
        ends, end_gradient = points, gradient
        for _ in range(n_steps):
            momentum -= step / 2 * (end_gradient @ scale.T)
            ends = ends + step * (momentum @ scale)
            end_height, end_gradient = energy(ends)
            momentum -= step / 2 * (end_gradient @ scale.T)
        moves = end_height + (momentum**2).sum(axis=1) / 2 < budget
        points = np.where(moves[:, None], ends, points)
        height[moves], gradient[moves] = end_height[moves], end_gradient[moves]
        draws.append(points)
    return np.concatenate(draws[_WARM_UP:])[:n_draws]
