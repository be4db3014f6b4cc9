import numpy as np

LANES: int
WIDE_LANES: int

class DualProblem:
    def __init__(
        self,
        sparse: tuple[np.ndarray, np.ndarray, np.ndarray],
        n_sparse: int,
        dense: np.ndarray,
        squared_lengths: np.ndarray,
        orders: np.ndarray,
    ) -> None: ...
    def solve(
        self,
        positive: np.ndarray,
        negative: np.ndarray,
        duals: np.ndarray,
        *,
        tolerance: float,
        max_sweeps: int,
        n_threads: int,
        centres: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]: ...
    def sweep(
        self,
        positive: np.ndarray,
        negative: np.ndarray,
        duals: np.ndarray,
        weights: np.ndarray,
        *,
        n_threads: int,
    ) -> None: ...

def unit_values(
    indices: np.ndarray, starts: np.ndarray, sizes: np.ndarray, padding: float
) -> tuple[np.ndarray, np.ndarray]: ...
