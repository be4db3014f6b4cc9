import numpy as np

_Compressed = tuple[np.ndarray, np.ndarray, np.ndarray]
_Weights = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

def sampled_columns(inclusion: np.ndarray, epoch_key: int, first_row_id: int) -> np.ndarray: ...

class MaskedAutoencoder:
    def __init__(
        self,
        weights: _Weights,
        *,
        noise: float,
        inclusion: np.ndarray | None,
        batch_size: int,
        l1: float,
        n_threads: int,
    ) -> None: ...
    def train(
        self, inputs: _Compressed, targets: _Compressed, row_ids: np.ndarray, key: int, rate: float
    ) -> float: ...

class GaussianAutoencoder:
    def __init__(
        self, weights: _Weights, *, std: float, batch_size: int, l1: float, n_threads: int
    ) -> None: ...
    def train(self, below: np.ndarray, row_ids: np.ndarray, key: int, rate: float) -> float: ...
