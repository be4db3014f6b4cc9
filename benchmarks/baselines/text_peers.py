"""What a user would otherwise run on raw text. Neither can use unlabelled texts."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

_PREFIX = "__label__"


def tfidf_svm() -> Pipeline:
    return make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True), LinearSVC(class_weight="balanced")
    )


class FastText:
    """Supervised fastText with pairs of words. Its defaults learn next to nothing from 2,000 rows.

    It splits on spaces alone, which suits the reviews of mtl16: they come in lower case, and split.
    """

    def fit(self, texts: Sequence[str], labels: Any) -> Self:
        import fasttext

        self.classes_, positions = np.unique(labels, return_inverse=True)
        with TemporaryDirectory() as folder:
            file = Path(folder, "train.txt")
            lines = (f"{_PREFIX}{k} {text}\n" for k, text in zip(positions, texts, strict=True))
            file.write_text("".join(lines), encoding="utf-8")
            # With fewer threads than ten, version 0.9.3 leaves some of its weights uninitialised.
            self.model_ = fasttext.train_supervised(
                str(file), wordNgrams=2, epoch=25, lr=0.5, dim=10, bucket=500_000, thread=12, verbose=0
            )
        return self

    def answers(self, texts: list[str]) -> list[list[str]]:
        """Its own call, with nothing of ours around it, for the clock."""
        return self.model_.predict(texts)[0]

    def predict(self, texts: list[str]) -> np.ndarray:
        return self.classes_[[int(answer[0].removeprefix(_PREFIX)) for answer in self.answers(texts)]]
