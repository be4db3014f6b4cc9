import numpy as np

max_depth: int

class PackedWeights:
    depth: int
    width: int
    def __init__(
        self,
        matrix: np.ndarray,
        row_steps: np.ndarray,
        centres: np.ndarray | None = None,
        *,
        n_threads: int,
        skips_diagonal: bool = False,
    ) -> None: ...

def product(
    codes: np.ndarray,
    weights: PackedWeights,
    out: np.ndarray,
    *,
    n_threads: int,
    row_steps: np.ndarray | None = None,
    scale: np.ndarray | None = None,
    x: np.ndarray | None = None,
    x_codes: np.ndarray | None = None,
    gain: np.ndarray | None = None,
    bias: np.ndarray | None = None,
    squashes: bool = False,
) -> None: ...
def add_scatter(
    out: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    centres: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    *,
    lower: bool,
    n_threads: int,
) -> None: ...
