import numpy as np

from fastsda._kernels.texts import Texts
from fastsda._kernels.vocabulary import Vocabulary

class ScoreTable:
    def __init__(
        self,
        weights: np.ndarray,
        sizes: np.ndarray,
        is_word: np.ndarray,
        padding: float,
        intercept: np.ndarray,
        empty_scores: np.ndarray,
    ) -> None: ...
    def score(
        self, vocabulary: Vocabulary, texts: Texts, n_threads: int
    ) -> tuple[np.ndarray, np.ndarray]: ...
