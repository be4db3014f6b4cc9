import numpy as np

def product(
    a: np.ndarray,
    b: np.ndarray,
    out: np.ndarray,
    *,
    n_threads: int,
    alpha: float = 1,
    beta: float = 0,
    scale: np.ndarray | None = None,
    x: np.ndarray | None = None,
    gain: np.ndarray | None = None,
    bias: np.ndarray | None = None,
    activation: int = 0,
    same_tiles: bool = False,
) -> None: ...
def add_gram(
    a: np.ndarray, out: np.ndarray, *, n_threads: int, alpha: float = 1, same_tiles: bool = False
) -> None: ...
def mirror(matrix: np.ndarray, factor: float, *, n_threads: int) -> None: ...
def subtract_row(a: np.ndarray, row: np.ndarray, out: np.ndarray, *, n_threads: int) -> None: ...
def touch(memory: np.ndarray, *, n_threads: int) -> None: ...
def add_column_sums(a: np.ndarray, sums: np.ndarray, squares: np.ndarray, *, n_threads: int) -> None: ...
