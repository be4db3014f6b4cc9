import numpy as np

from fastsda._kernels.reading import Texts
from fastsda._kernels.vocabulary import Vocabulary

_Scores = tuple[np.ndarray, np.ndarray]

class Scorer:
    def __init__(
        self,
        term_weights: np.ndarray,
        coef: np.ndarray,
        vector_rows: np.ndarray,
        vectors: np.ndarray,
        code_mean: np.ndarray,
        code_coef: np.ndarray,
        intercept: np.ndarray,
        empty_scores: np.ndarray,
    ) -> None: ...
    def score_texts(self, vocabulary: Vocabulary, texts: Texts, n_threads: int) -> _Scores: ...
    def score_rows(self, indices: np.ndarray, starts: np.ndarray, n_threads: int) -> _Scores: ...
