import numpy as np

LANES: int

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
        most_sweeps: int,
        n_threads: int,
    ) -> tuple[np.ndarray, np.ndarray]: ...
