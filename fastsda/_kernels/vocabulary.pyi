import numpy as np

from fastsda._kernels.reading import TextNormalizer
from fastsda._kernels.texts import Texts

class Vocabulary:
    n_terms: int
    def __init__(self, normalizer: TextNormalizer, words: list[str], codes: np.ndarray) -> None: ...
    def rows(self, texts: Texts, n_threads: int) -> tuple[np.ndarray, np.ndarray]: ...
    def locate(self, text: str) -> list[list[int]]: ...
