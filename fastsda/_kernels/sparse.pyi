import numpy as np

from fastsda._kernels.arrays import Compressed

def product(
    a: Compressed,
    b: np.ndarray,
    out: np.ndarray,
    *,
    n_threads: int,
    bias: np.ndarray | None = None,
    activation: int = 0,
    unfused: bool = False,
) -> None: ...
def ordered_product(
    a: np.ndarray, b: np.ndarray, out: np.ndarray, *, n_threads: int, bias: np.ndarray, activation: int = 0
) -> None: ...
def add_scatter(
    out: np.ndarray,
    a: Compressed,
    b: Compressed,
    left: np.ndarray,
    right: np.ndarray,
    *,
    lower: bool,
    n_threads: int,
) -> None: ...
