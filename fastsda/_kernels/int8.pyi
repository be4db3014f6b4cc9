import numpy as np

deepest: int

class Weights:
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
    cells: np.ndarray,
    weights: Weights,
    out: np.ndarray,
    *,
    n_threads: int,
    row_steps: np.ndarray | None = None,
    scale: np.ndarray | None = None,
    x: np.ndarray | None = None,
    x_cells: np.ndarray | None = None,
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
