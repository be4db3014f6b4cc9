import numpy as np

last_cell: int

def column_ranges(x: np.ndarray, *, n_threads: int) -> tuple[np.ndarray, np.ndarray]: ...
def to_grid(x: np.ndarray, steps: np.ndarray, origins: np.ndarray, *, n_threads: int) -> np.ndarray: ...
def change_grid(
    cells: np.ndarray,
    old_steps: np.ndarray,
    old_origins: np.ndarray,
    steps: np.ndarray,
    origins: np.ndarray,
    *,
    n_threads: int,
) -> np.ndarray: ...
def cell_sums(cells: np.ndarray, width: int, *, n_threads: int) -> np.ndarray: ...
def round_rows(x: np.ndarray, *, n_threads: int, dithers: bool = False) -> tuple[np.ndarray, np.ndarray]: ...
