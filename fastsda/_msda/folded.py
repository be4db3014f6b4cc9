"""mSDA without the squashing, folded into one short vector for each term.

Scale the columns by D^-1/2, where D is the diagonal of X'X plus alpha, and let V and s be the eigenvectors
and eigenvalues of their centred scatter. A layer that keeps a term with probability q multiplies each
direction by the gain g = s / (q s + 1 - q), and L layers are taken to multiply it by g^L. So a centred row x
is rebuilt as

    x D^-1/2 V g^L V' D^1/2.

The code is the leading principal components of that. It is linear in x, and so a sum over the row's terms.
The paper's tanh keeps the commonest terms from taking up those components. Here each rebuilt column is
divided by 1 + rate / 0.05 instead, where the rate is the share of rows that hold the term.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastsda._backends import Backend
from fastsda._layer import ColumnStatistics, ScatterProduct
from fastsda._rows import Rows
from fastsda._utils.types import Array

N_PASSES = 5
_SEARCHED = 3  # directions for each one kept, since word counts have a flat spectrum
_SATURATION = 0.05


@dataclass(frozen=True)
class LinearizedMSDA:
    backend: Backend
    noise: float
    n_layers: int
    rank: int
    alpha: float

    def fit(self, rows: Rows, seed: int, advance: Callable[[], object]) -> tuple[np.ndarray, np.ndarray]:
        """The terms' vectors, and the rows' mean code."""
        statistics = rows.reduce(self.backend, ColumnStatistics(rows.n_features))
        mean = statistics.sums / statistics.n_rows
        diagonal = statistics.squares + self.alpha
        scale = np.where(statistics.counts > 0, diagonal, np.inf) ** -0.5
        vectors, values = self._leading_directions(rows, mean, scale, seed, advance)

        keep = 1 - self.noise
        gains = values / (keep * values + self.noise + 1e-12)
        gains = (gains / (gains.max() or 1)) ** self.n_layers  # the code's scale is of no account
        damped = np.sqrt(diagonal) / (1 + statistics.counts / statistics.n_rows / _SATURATION)
        spreads = gains * np.sqrt(values)
        overlaps = self._gram(vectors * self._column(damped))
        variances, components = _eigenpairs(overlaps * np.outer(spreads, spreads))
        mixture = components * np.sqrt(variances) / np.sqrt(np.where(values > 0, values, np.inf))[:, None]
        folded = self.backend.get(self._times(vectors * self._column(scale), mixture[:, : self.rank]))
        return folded, (mean @ folded).astype(np.float32)

    def _leading_directions(
        self, rows: Rows, mean: np.ndarray, scale: np.ndarray, seed: int, advance: Callable[[], object]
    ) -> tuple[Array, np.ndarray]:
        """V and s, by subspace iteration with the shifts of Feng et al. 2024 and a Nystrom step."""
        backend = self.backend
        scale_column = self._column(scale)
        shape = rows.n_features, min(_SEARCHED * self.rank, rows.n_features)
        signs = np.random.default_rng(seed).integers(2, size=shape, dtype=np.int8)
        basis = backend.put(2 * signs - 1, np.float32)
        shift = 0.0
        for done in range(N_PASSES):
            scaled = basis * scale_column
            offset = -backend.product(backend.put(mean[None], np.float32), scaled)[0]
            product = rows.reduce(backend, ScatterProduct(scaled, offset)).matrix
            product *= scale_column
            advance()
            if done < N_PASSES - 1:
                product -= np.float32(shift) * basis
                basis, squares = self._whiten(product, self._gram(product))
                if done > 0:  # from here on the basis is orthonormal, so these estimate (s - shift)^2
                    shift = max(shift, (shift + np.sqrt(squares[-1])) / 2)
        factor, _ = self._whiten(product, backend.get(backend.product(basis.T, product)))
        return self._whiten(factor, self._gram(factor))

    def _whiten(self, tall: Array, lower: np.ndarray) -> tuple[Array, np.ndarray]:
        """T M^-1/2 in M's eigenvectors, and M's eigenvalues. A direction lost in rounding becomes zero."""
        values, vectors = _eigenpairs(lower)
        return self._times(tall, vectors / np.sqrt(np.where(values > 0, values, np.inf))), values

    def _gram(self, tall: Array) -> np.ndarray:
        gram = self.backend.xp.zeros((tall.shape[1], tall.shape[1]), np.float32)
        self.backend.add_gram(gram, tall)
        return np.tril(self.backend.get(gram))

    def _times(self, tall: Array, small: np.ndarray) -> Array:
        return self.backend.product(tall, self.backend.put(small, np.float32))

    def _column(self, values: np.ndarray) -> Array:
        return self.backend.put(values[:, None], np.float32)


def _eigenpairs(lower: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a symmetric matrix, given its lower triangle, in descending order and with fixed signs."""
    values, vectors = np.linalg.eigh(lower.astype(np.float64))
    values, vectors = values[::-1], vectors[:, ::-1]
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))])
    return np.where(values > max(1e-6 * values[0], 1e-12), values, 0), vectors * signs
