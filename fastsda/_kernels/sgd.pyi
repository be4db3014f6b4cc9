import numpy as np

from fastsda._kernels.compressed import Compressed

_Weights = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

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
        rounds: bool = False,
    ) -> None: ...
    def train(
        self, inputs: Compressed, targets: Compressed, row_ids: np.ndarray, key: int, rate: float
    ) -> float: ...

class GaussianAutoencoder:
    def __init__(
        self,
        weights: _Weights,
        *,
        std: float,
        batch_size: int,
        l1: float,
        n_threads: int,
        rounds: bool = False,
    ) -> None: ...
    def train(self, below: np.ndarray, row_ids: np.ndarray, key: int, rate: float) -> float: ...
