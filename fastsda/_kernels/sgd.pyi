import numpy as np

from fastsda._utils.types import Sparse

_Weights = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

class CpuMaskedTrainer:
    def __init__(
        self,
        weights: _Weights,
        *,
        noise: float,
        inclusion: np.ndarray | None,
        batch_size: int,
        l1: float,
        n_threads: int,
        quantizes: bool = False,
    ) -> None: ...
    def train(self, inputs: Sparse, targets: Sparse, row_ids: np.ndarray, key: int, rate: float) -> float: ...

class CpuGaussianTrainer:
    def __init__(
        self,
        weights: _Weights,
        *,
        std: float,
        batch_size: int,
        l1: float,
        n_threads: int,
        quantizes: bool = False,
    ) -> None: ...
    def train(
        self, inputs: np.ndarray, targets: None, row_ids: np.ndarray, key: int, rate: float
    ) -> float: ...
