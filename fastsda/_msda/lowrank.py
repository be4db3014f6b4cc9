"""An approximate mDA layer, a diagonal plus rank r, that never forms a features-by-features matrix.

In the notation of `exact`, a pass over the rows gives C B for a basis B, and so the Nystrom approximation
F F' = C B (B' C B)^-1 B' C. What that misses of C's diagonal, psi, is kept. With E = psi + R, Woodbury's
identity turns the exact formula into

    W = (psi / E + U U' R) / q,    U = E^-1 F (I + F' E^-1 F)^(-1/2).

U spans E^-1 C B, so it is also the next basis of a randomised subspace iteration.
"""

import numpy as np

from fastsda._layer import FactoredWeights, Layer, Projection
from fastsda._msda.exact import Problem
from fastsda._utils.types import Array

#: From a random start. Word counts have a flat spectrum, so the iteration is slow to tell directions apart.
_COLD_PASSES = 4


def solve_low_rank(problem: Problem, rank: int, seed: int, below: Layer | None) -> Layer:
    """The layer below has amplified its own leading directions, so from those one pass is enough."""
    backend, xp, n_rows = problem.backend, problem.backend.xp, problem.rows.n_rows
    if below is not None and isinstance(below.weights, FactoredWeights):
        basis, n_passes = backend.put(below.weights.output_factor, problem.dtype), 1
    else:
        signs = np.random.default_rng(seed).integers(2, size=(problem.rows.n_features, rank), dtype=np.int8)
        basis, n_passes = backend.put(2 * signs - 1, problem.dtype), _COLD_PASSES

    for done in range(n_passes):
        projection = problem.rows.reduce(backend, Projection(basis, moments=done == 0))
        if done == 0:
            mean, ridge = projection.sums / n_rows, problem.ridge(projection.squares)
            variation = projection.squares - n_rows * mean**2
            mean_row = mean[None, :].astype(problem.dtype)
        product = projection.matrix
        backend.add_product(product, -n_rows * mean_row.T, backend.product(mean_row, basis))
        if done < n_passes - 1:
            basis = _whiten(problem, product, ridge, floor=0)

    core = backend.get(backend.product(basis.T, product))
    factor = backend.product(product, _inverse_root(problem, (core + core.T) / 2, floor=0))
    missed = xp.maximum(variation - (factor * factor).sum(axis=1), 0)
    left = _whiten(problem, factor, missed + ridge, floor=1)

    outputs = slice(None) if problem.pivots is None else problem.pivots
    weights = FactoredWeights(
        left,
        right=None if problem.pivots is None else left[outputs],
        scale=(ridge / problem.keep)[outputs].astype(problem.dtype),
        diagonal=(missed / (missed + ridge) / problem.keep)[outputs].astype(problem.dtype),
        columns=problem.pivots,
    )
    return problem.layer(weights, mean)


def _whiten(problem: Problem, tall: Array, diagonal: Array, floor: float) -> Array:
    """D^-1 T (floor I + T' D^-1 T)^(-1/2), overwriting T."""
    backend = problem.backend
    weight = (diagonal**-0.5).astype(problem.dtype)[:, None]
    tall *= weight
    gram = backend.xp.zeros((tall.shape[1], tall.shape[1]), problem.dtype)
    backend.add_gram(gram, tall)
    result = backend.product(tall, _inverse_root(problem, backend.get(gram), floor))
    result *= weight
    return result


def _inverse_root(problem: Problem, lower: np.ndarray, floor: float) -> Array:
    """A matrix S with S S' = (floor I + the symmetric matrix)^-1, without directions lost in rounding."""
    if not np.isfinite(np.tril(lower)).all():
        raise problem.singular()
    values, vectors = np.linalg.eigh(np.tril(lower).astype(np.float64))
    values = np.maximum(values, 0)
    lost = values[-1] * np.finfo(problem.dtype).eps if floor == 0 else -1
    roots = np.sqrt(np.where(values > lost, values + floor, np.inf))
    return problem.backend.put(vectors / roots, problem.dtype)
