"""The two ways to solve many two-class problems on the same rows. `newton` states the objective.

Costs, solutions and scores have a row for each problem.
"""

import warnings
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastsda._backends.cpu import CpuBackend
from fastsda._kernels import dual
from fastsda._linear.newton import Loss, minimise
from fastsda._linear.spaces import FeatureSpace, Space, squared_norms
from fastsda._utils.types import Array, Block, Sparse, is_sparse

_N_ORDERS = 7  # one fixed order of the rows would converge several times more slowly
_MAX_SWEEPS = 500
_TOLERANCE = 0.03  # a tighter one changes no accuracy
_MAX_COST = 50  # of an average row; the sweeps needed grow with it


class Solver(Protocol):
    #: The length of one solution.
    size: int

    def solve(
        self, positive: np.ndarray, negative: np.ndarray, start: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The solutions and their scores, going on from earlier solutions if there are any."""

    def by_feature(self, solutions: np.ndarray) -> np.ndarray:
        """The weight of each feature, and last the intercept."""


class NewtonSolver:
    """For features of any kind and scale."""

    def __init__(self, space: Space, loss: Loss, tolerance: float = 1e-5) -> None:
        self._space, self._loss, self._tolerance, self.size = space, loss, tolerance, space.size

    def solve(
        self, positive: np.ndarray, negative: np.ndarray, start: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        return minimise(self._space, self._loss, positive, negative, start, self._tolerance)

    def by_feature(self, solutions: np.ndarray) -> np.ndarray:
        return self._space.by_feature(solutions)


class DualSolver:
    """For the squared hinge on sparse rows of about unit length, with or without a dense part beside them.

    It needs a few passes over the rows, however many there are. A solution is a weight for each row.
    """

    @classmethod
    def if_suited(cls, backend: CpuBackend, parts: Sequence[Block], mean_cost: float) -> "DualSolver | None":
        sparse, dense = sparse_and_dense(parts)
        if is_sparse(sparse) and not is_sparse(dense) and len(parts) <= 2 and mean_cost <= _MAX_COST:
            return cls(backend, *sparse_and_dense(parts)) if sparse.nnz < 2**31 else None
        return None

    def __init__(self, backend: CpuBackend, sparse: Sparse, dense: Array) -> None:
        parts: list[Block] = [sparse, dense] if dense.size else [sparse]
        self._features, self._n_threads = FeatureSpace(backend, parts), backend.n_threads
        self.size = sparse.shape[0]
        self._centres: np.ndarray | None = None
        orders = np.tile(np.arange(self.size, dtype=np.int32), (_N_ORDERS, 1))
        self._rows = dual.DualProblem(
            (
                np.ascontiguousarray(sparse.data, np.float32),
                np.ascontiguousarray(sparse.indices, np.int32),
                np.ascontiguousarray(sparse.indptr, np.int32),
            ),
            sparse.shape[1],
            np.ascontiguousarray(dense, np.float32),
            np.asarray(1 + sum(map(squared_norms, parts)), np.float32),
            np.random.default_rng(0).permuted(orders, axis=1, out=orders),
        )

    def solve(
        self, positive: np.ndarray, negative: np.ndarray, start: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        duals = grouped(np.zeros(positive.shape, np.float32) if start is None else start)
        scores, settled = self._rows.solve(
            grouped(positive),
            grouped(negative),
            duals,
            tolerance=_TOLERANCE,
            max_sweeps=_MAX_SWEEPS,
            n_threads=self._n_threads,
            centres=None if self._centres is None else grouped(self._centres),
        )
        if not settled.all():
            warnings.warn("The linear solver did not converge. Lower C.", ConvergenceWarning, 2)
        return ungrouped(duals, len(positive)), ungrouped(scores, len(positive)).astype(np.float64)

    def by_feature(self, solutions: np.ndarray) -> np.ndarray:
        pulled = self._features.pull(solutions)
        return pulled if self._centres is None else pulled + self._centres

    def centre_on(self, weights: np.ndarray, positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
        """Move the centre of the penalty from zero, so that these weights are the best for these costs.

        It then stands for other rows that the weights were trained on. Returns the solutions.
        """
        scores = self._features.scores(weights)
        solutions = 2 * (positive * np.maximum(1 - scores, 0) - negative * np.maximum(1 + scores, 0))
        self._centres = weights - self._features.pull(solutions)
        return solutions


def sparse_and_dense(parts: Sequence[Block]) -> tuple[Any, Any]:
    """The first part, and the second or else one of no columns."""
    return parts[0], parts[1] if len(parts) == 2 else np.empty((parts[0].shape[0], 0))


def grouped(problems: np.ndarray, lanes: int = dual.LANES) -> np.ndarray:
    """As the kernel takes them: groups by rows by lanes, with zeros in the spare lanes."""
    n_problems, n_rows = problems.shape
    lanes = 1 if n_problems == 1 else lanes
    padded = np.zeros((-(-n_problems // lanes), lanes, n_rows), np.float32)
    padded.reshape(-1, n_rows)[:n_problems] = problems
    return np.ascontiguousarray(padded.transpose(0, 2, 1))


def ungrouped(groups: np.ndarray, n_problems: int) -> np.ndarray:
    return groups.transpose(0, 2, 1).reshape(-1, groups.shape[1])[:n_problems]
