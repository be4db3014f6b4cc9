"""One exact mDA layer: equation (3) of Chen et al. 2012, with the uncorrupted bias eliminated.

With keep rate q, column means m, centred scatter C and the diagonal matrix

    R = ((1 - q) diag(X'X) + alpha / q) / q,

the weights that rebuild some target columns are W = (C + R)^-1 C[:, targets] / q, and the bias is
m[targets] - q m W. Marginalised dropout is ridge regression, with a penalty for each feature.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastsda._backends import Activation, Backend
from fastsda._input.matrix import SPARSE_DENSITY, as_dense, stack_rows, take_columns
from fastsda._layer import (
    ColumnStatistics,
    FactoredWeights,
    Layer,
    QuantizationParameters,
    QuantizedLayer,
    QuantizedScatter,
    RowCollector,
    Scatter,
    ScatterProduct,
)
from fastsda._rows import Rows
from fastsda._utils.types import Array

_SPARSE_SLOWDOWN = 5  # of a multiplication in the sparse product, against one in BLAS
_TRANSPOSE_STRIP = 256


@dataclass(frozen=True)
class LayerProblem:
    """What every way of solving a layer shares.

    A `quantized` layer is a `QuantizedLayer`. With `quantizes_input`, its sums are taken in bytes too.
    """

    backend: Backend
    rows: Rows
    keep: float
    alpha: float
    dtype: np.dtype
    pivots: np.ndarray | None = None
    quantized: bool = False
    quantizes_input: bool = False

    def ridge(self, squares: Array) -> Array:
        """The diagonal of R, from each column's sum of squares."""
        ridge = ((1 - self.keep) * squares + self.alpha / self.keep) / self.keep
        if not float(ridge.min()) > np.finfo(self.dtype).tiny:
            raise self.singular()
        return ridge

    def singular(self) -> np.linalg.LinAlgError:
        return np.linalg.LinAlgError(
            f"The layer's equations are singular at noise={1 - self.keep:.3g} and alpha={self.alpha:g}, as "
            "happens when columns are empty or repeat each other. Raise noise or alpha."
        )

    def inverse(self, matrix: Array) -> Array:
        try:
            return self.backend.invert(matrix)
        except np.linalg.LinAlgError:
            raise self.singular() from None

    def layer(
        self,
        weights: Array | FactoredWeights,
        mean: Array,
        n_summed: int = 1,
        *,
        ranges: tuple[Array, Array] | None = None,
        latent_scales: Array | None = None,
    ) -> Layer:
        """Add the bias. Each of the `n_summed` reconstructions brings the targets' mean once."""
        linear = Layer(weights, self.backend.xp.zeros(weights.shape[1], weights.dtype), Activation.IDENTITY)
        rebuilt_mean = linear.apply(self.backend, mean[None, :])[0]
        bias = n_summed * (mean if self.pivots is None else mean[self.pivots]) - self.keep * rebuilt_mean
        if not bool(self.backend.xp.isfinite(bias).all()):  # as it is not if any weight is not
            raise self.singular()
        if not self.quantized:
            return Layer(weights, bias.astype(weights.dtype), Activation.TANH)
        lows, highs = ranges or (None, None)
        quantization = QuantizationParameters(mean.astype(np.float32), lows, highs, latent_scales)
        return QuantizedLayer(weights, bias.astype(weights.dtype), Activation.TANH, quantization)


def solve_square(problem: LayerProblem) -> Layer:
    """Every column rebuilds every column, so W = (I - (C + R)^-1 R) / q needs an inverse and no solve."""
    weights, ridge, scatter = _inverse_scatter(problem, None)
    weights *= (-ridge / problem.keep).astype(problem.dtype)
    _add_to_diagonal(weights, 1 / problem.keep)
    ranges = (scatter.lows, scatter.highs) if isinstance(scatter, QuantizedScatter) else None
    return problem.layer(weights, scatter.mean, ranges=ranges)


def solve_blocks(
    problem: LayerProblem,
    statistics: ColumnStatistics,
    blocks: list[np.ndarray],
    average: bool,
    advance: Callable[[float], object],
) -> Layer:
    """Each block rebuilds the pivots. Their weights stack, so that applying them all is one product."""
    backend = problem.backend
    rows = problem.rows
    pivots = problem.pivots
    assert pivots is not None
    weights = backend.xp.empty((rows.n_features, len(pivots)), problem.dtype)
    for block in blocks:
        inverse, _, scatter = _inverse_scatter(problem, block)
        n_entries = statistics.counts[block].sum() + statistics.counts[pivots].sum()
        is_thin = statistics.counts.sum() < SPARSE_DENSITY * statistics.n_rows * rows.n_features
        if is_thin and _SPARSE_SLOWDOWN * n_entries < len(block) * len(pivots):
            # W' = X[:, pivots]' (X[:, block] - m) (C + R)^-1: two sparse products in place of a dense one.
            offset = backend.product(-scatter.mean[None, :].astype(problem.dtype), inverse)[0]
            transposed = rows.reduce(backend, ScatterProduct(inverse, offset, block, pivots)).matrix
            for start in range(0, len(pivots), _TRANSPOSE_STRIP):
                strip = slice(start, start + _TRANSPOSE_STRIP)
                weights[block, strip] = transposed[strip].T
        else:
            cross = rows.reduce(backend, Scatter(len(block), problem.dtype, block, pivots)).matrix
            weights[block] = backend.product(inverse, cross)
        advance(1 / len(blocks))
    weights *= 1 / (problem.keep * (len(blocks) if average else 1))
    mean = backend.put(statistics.sums / statistics.n_rows, np.float64)
    return problem.layer(weights, mean, 1 if average else len(blocks))


def solve_dual(problem: LayerProblem, blocks: list[np.ndarray] | None, average: bool) -> Layer:
    """The same weights from a rows-by-rows system, for centred rows Z: W = R^-1 Z' (I + Z R^-1 Z')^-1 Z / q.

    Z, the last factor, is the same for every block, so the pivot form has that rank too.
    """
    backend = problem.backend
    xp = problem.backend.xp
    X = stack_rows(problem.rows.reduce(backend, RowCollector()).blocks)
    left = xp.empty(X.shape[::-1], problem.dtype)
    mean = xp.empty(X.shape[1])
    for columns in blocks or (None,):
        block = slice(None) if columns is None else columns
        part = backend.put(as_dense(take_columns(X, columns)), np.float64)
        root = xp.sqrt(problem.ridge((part * part).sum(axis=0)))
        mean[block] = part.mean(axis=0)
        scaled = (part - mean[block]) / root
        system = xp.eye(len(part))
        backend.add_gram(system, scaled.T)
        left[block] = backend.product(scaled.T, problem.inverse(system)) / root[:, None]

    targets = backend.put(as_dense(take_columns(X, problem.pivots)), np.float64)
    right = xp.ascontiguousarray((targets - targets.mean(axis=0)).T, problem.dtype)
    n_blocks = len(blocks) if blocks else 1
    scale = xp.full(len(right), 1 / (problem.keep * (n_blocks if average else 1)), problem.dtype)
    return problem.layer(FactoredWeights(left, right, scale), mean, 1 if average else n_blocks)


def _inverse_scatter(problem: LayerProblem, columns: np.ndarray | None) -> tuple[Array, Array, Scatter]:
    """(C + R)^-1, R's diagonal and the sums that they came from, for some columns or all."""
    width = problem.rows.n_features if columns is None else len(columns)
    empty = QuantizedScatter(width) if problem.quantizes_input else Scatter(width, problem.dtype, columns)
    scatter = problem.rows.reduce(problem.backend, empty)
    ridge = problem.ridge(scatter.matrix.diagonal() + scatter.n_rows * scatter.mean**2)
    _add_to_diagonal(scatter.matrix, ridge)
    return problem.inverse(scatter.matrix), ridge, scatter


def _add_to_diagonal(matrix: Array, values: Array | float) -> None:
    matrix.reshape(-1)[:: len(matrix) + 1] += values
