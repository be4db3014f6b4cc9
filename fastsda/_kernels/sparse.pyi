import numpy as np

_Compressed = tuple[np.ndarray, np.ndarray, np.ndarray]

def product(
    a: _Compressed,
    b: np.ndarray,
    out: np.ndarray,
    *,
    n_threads: int,
    bias: np.ndarray | None = None,
    activation: int = 0,
) -> None: ...
def add_scatter(
    out: np.ndarray,
    a: _Compressed,
    b: _Compressed,
    left: np.ndarray,
    right: np.ndarray,
    *,
    lower: bool,
    n_threads: int,
) -> None: ...
