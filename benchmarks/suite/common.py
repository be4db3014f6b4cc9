"""The data, and the measurements that every area shares. asv skips abstract classes."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.svm import LinearSVC

from fastsda.datasets import make_reviews

from .sizes import SWEEPS, USUAL, Size

_MOST_FEATURES_WITHOUT_TRIGRAMS = 4000  # the generator has few more unigrams and bigrams than this


class Sweep(ABC):
    """Adapting from books to kitchen goods, while the size that a subclass names varies."""

    params: ClassVar[list[int]]
    param_names: ClassVar[list[str]]
    timeout = 1200
    # A fit takes up to minutes, so a few single calls must do.
    number, repeat, rounds, warmup_time = 1, (1, 3, 20.0), 1, 0

    def __init_subclass__(cls, by: str | None = None) -> None:
        if by is not None:
            cls.param_names, cls.params = [by], SWEEPS[by]

    def setup(self, value: int) -> None:
        self.size: Size = USUAL._replace(**{self.param_names[0]: value})
        half = self.size.rows // 2
        self.source, self.target = make_reviews(
            half, domains=["books", "kitchen"], n_test=half, n_unlabeled=0, random_state=0
        ).values()

    @abstractmethod
    def fit(self) -> Any: ...

    @abstractmethod
    def accuracy(self) -> float: ...

    def time_fit(self, value: int) -> None:
        self.fit()

    def peakmem_fit(self, value: int) -> None:
        self.fit()

    def track_target_error(self, value: int) -> float:
        """Not the accuracy, since asv takes every fall for an improvement."""
        return 100 * (1 - self.accuracy())

    track_target_error.unit = "percent"  # type: ignore[attr-defined]

    def vectorizer(self) -> CountVectorizer:
        longest = 2 if self.size.features <= _MOST_FEATURES_WITHOUT_TRIGRAMS else 3
        return CountVectorizer(
            ngram_range=(1, longest), max_features=self.size.features, binary=True, dtype=np.float32
        )


class TransformerSweep(Sweep):
    @abstractmethod
    def transformer(self) -> Any: ...

    def setup(self, value: int) -> None:
        super().setup(value)
        vectorizer = self.vectorizer()
        self.X = vectorizer.fit_transform(self.source.X_train + self.target.X_train)
        self.X_test = vectorizer.transform(self.target.X_test)
        if self.X.shape[1] != self.size.features:
            raise ValueError(f"The reviews have only {self.X.shape[1]} terms. Measure fewer features.")

    def fit(self) -> Any:
        return self.transformer().fit(self.X)

    def accuracy(self) -> float:
        model, labels = self.fit(), self.source.y_train
        svm = LinearSVC(C=0.01, dual=False).fit(model.transform(self.X[: len(labels)]), labels)
        return svm.score(model.transform(self.X_test), self.target.y_test)
