import numpy as np

max_code: int

def column_ranges(x: np.ndarray, *, n_threads: int) -> tuple[np.ndarray, np.ndarray]: ...
def quantize(x: np.ndarray, steps: np.ndarray, origins: np.ndarray, *, n_threads: int) -> np.ndarray: ...
def requantize(
    codes: np.ndarray,
    old_steps: np.ndarray,
    old_origins: np.ndarray,
    steps: np.ndarray,
    origins: np.ndarray,
    *,
    n_threads: int,
) -> np.ndarray: ...
def code_sums(codes: np.ndarray, width: int, *, n_threads: int) -> np.ndarray: ...
def quantize_rows(
    x: np.ndarray, *, n_threads: int, dithers: bool = False
) -> tuple[np.ndarray, np.ndarray]: ...
