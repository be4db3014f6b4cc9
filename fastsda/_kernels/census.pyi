import numpy as np

from fastsda._kernels.reading import Reader
from fastsda._kernels.texts import Texts

class Census:
    n_distinct: int
    def __init__(self, reader: Reader, texts: Texts, n_threads: int) -> None: ...
    def terms(self, min_count: int) -> tuple[np.ndarray, np.ndarray]: ...
    def words(self, numbers: np.ndarray) -> list[str]: ...
