"""An approximate mDA layer, a diagonal plus rank r, that never forms a features-by-features matrix.

In the notation of `exact`, a pass over the rows gives C B for a basis B, and so the Nystrom approximation
F F' = C B (B' C B)^-1 B' C. What that misses of C's diagonal, psi, is kept. With E = psi + R, Woodbury's
identity turns the exact formula into

    W = (psi / E + U U' R) / q,    U = E^-1 F (I + F' E^-1 F)^(-1/2).

U spans E^-1 C B, so it is also the next basis of a randomised subspace iteration.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fastsda._layer import FactoredWeights, Layer, QuantizedScatterProduct, ScatterProduct
from fastsda._msda.exact import LayerProblem
from fastsda._utils.types import Array

#: From a random start. Word counts have a flat spectrum, so the iteration is slow to tell directions apart.
_COLD_PASSES = 4


class _Sketch(NamedTuple):
    """C B and the lower triangle of B' C B, with each column's mean and sum of squares."""

    product: Array
    core: np.ndarray
    mean: Array
    squares: Array
    ranges: tuple[Array, Array] | None = None


def solve_low_rank(problem: LayerProblem, rank: int, seed: int, below: Layer | None) -> Layer:
    """The layer below has amplified its own leading directions, so from those one pass is enough."""
    backend = problem.backend
    xp = problem.backend.xp
    if below is not None and isinstance(below.weights, FactoredWeights):
        basis = backend.put(below.weights.output_factor, problem.dtype)
        sketch = _quantized_sketch(problem, basis) if problem.quantizes_input else _sketch(problem, basis, 1)
    else:
        signs = np.random.default_rng(seed).integers(2, size=(problem.rows.n_features, rank), dtype=np.int8)
        sketch = _sketch(problem, backend.put(2 * signs - 1, problem.dtype), _COLD_PASSES)

    ridge = problem.ridge(sketch.squares)
    variation = sketch.squares - problem.rows.n_rows * sketch.mean**2
    factor = _whitened(problem, sketch.product, sketch.core)
    missed = xp.maximum(variation - (factor * factor).sum(axis=1), 0)
    strengths, vectors = _eigenpairs(problem, _weigh(problem, factor, missed + ridge))
    left = backend.product(factor, backend.put(vectors / np.sqrt(1 + strengths), problem.dtype))

    outputs = slice(None) if problem.pivots is None else problem.pivots
    weights = FactoredWeights(
        left,
        right=None if problem.pivots is None else left[outputs],
        scale=(ridge / problem.keep)[outputs].astype(problem.dtype),
        diagonal=(missed / (missed + ridge) / problem.keep)[outputs].astype(problem.dtype),
        columns=problem.pivots,
    )
    # A latent column has a deviation of about the root of its strength. It is divided by the
    # root of that, and the second factor multiplied, so that the two share the range that bytes must span.
    latent_scales = (np.maximum(strengths, 1e-3) ** 0.25).astype(np.float32)
    return problem.layer(weights, sketch.mean, ranges=sketch.ranges, latent_scales=latent_scales)


def _sketch(problem: LayerProblem, basis: Array, n_passes: int) -> _Sketch:
    backend = problem.backend
    n_rows = problem.rows.n_rows
    for done in range(n_passes):
        sums = problem.rows.reduce(backend, ScatterProduct(basis, moments=done == 0))
        if done == 0:
            mean = sums.sums / n_rows
            squares = sums.squares
            mean_row = mean[None, :].astype(problem.dtype)
        product = sums.matrix
        backend.add_product(product, -n_rows * mean_row.T, backend.product(mean_row, basis))
        if done < n_passes - 1:
            gram = _weigh(problem, product, problem.ridge(squares))
            basis = _whitened(problem, product, gram)
    core = backend.get(backend.product(basis.T, product))
    return _Sketch(product, (core + core.T) / 2, mean, squares)


def _quantized_sketch(problem: LayerProblem, basis: Array) -> _Sketch:
    sums = problem.rows.reduce(problem.backend, QuantizedScatterProduct(basis))
    return _Sketch(sums.matrix, sums.core.matrix, sums.mean, sums.squares, (sums.lows, sums.highs))


def _weigh(problem: LayerProblem, tall: Array, diagonal: Array) -> np.ndarray:
    """Turn T into D^-1 T, and return the lower triangle of T' D^-1 T, on the host."""
    backend = problem.backend
    weight = (diagonal**-0.5).astype(problem.dtype)[:, None]
    tall *= weight
    gram = backend.xp.zeros((tall.shape[1], tall.shape[1]), problem.dtype)
    backend.add_gram(gram, tall)
    tall *= weight
    return backend.get(gram)


def _whitened(problem: LayerProblem, tall: Array, lower: np.ndarray) -> Array:
    """T S, where S S' inverts the symmetric matrix, without the directions that were lost in rounding."""
    if problem.quantized:
        root = _triangular_root(_finite(problem, lower))
    else:
        values, vectors = _eigenpairs(problem, lower)
        root = vectors / np.sqrt(np.where(values > values[-1] * np.finfo(problem.dtype).eps, values, np.inf))
    return problem.backend.product(tall, problem.backend.put(root, problem.dtype))


def _eigenpairs(problem: LayerProblem, lower: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(_finite(problem, lower))
    return np.maximum(values, 0), vectors


def _finite(problem: LayerProblem, lower: np.ndarray) -> np.ndarray:
    lower = np.tril(lower).astype(np.float64)
    if not np.isfinite(lower).all():
        raise problem.singular()
    return lower


def _triangular_root(lower: np.ndarray) -> np.ndarray:
    """By a pivoted Cholesky factor, in a tenth of the time that eigenvectors take."""
    factor, order, rank, _ = lapack.dpstrf(lower, tol=np.trace(lower) * np.finfo(np.float32).eps, lower=True)
    root = np.zeros(lower.shape, np.float32)
    if rank:
        root[order[:rank] - 1, :rank] = np.tril(lapack.dtrtri(factor[:rank, :rank], lower=True)[0]).T
    return root
