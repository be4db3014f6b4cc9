"""What the teacher makes of single words. It tells the student of words that few taught texts hold."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np

from fastsda._input.matrix import as_dense, as_sparse
from fastsda._linear import LinearClassifier
from fastsda._text import ReviewVectorizer
from fastsda._utils.types import Block

_MOST_WORDS = 8000  # they take as long to encode as 300 reviews
_LENGTH = 0.3  # of the new columns, against the input's 1


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Columns that sum the leanings of a row's words. Being linear, they fold into the terms' weights."""

    #: A row for each term.
    leanings: np.ndarray
    mean: np.ndarray

    @classmethod
    def fit(cls, vectorizer: ReviewVectorizer, target: Block, ask: Callable[[list[str]], np.ndarray]) -> Self:
        """`target` holds the rows as the student sees them, and `ask` gives the teacher's logits."""
        names = vectorizer.get_feature_names_out().tolist()
        commonest = np.argsort(
            -np.bincount(as_sparse(target).indices, minlength=len(names)), kind="stable"
        ).tolist()
        columns = [column for column in commonest if " " not in names[column]][:_MOST_WORDS]
        logits = ask([names[column] for column in columns])
        logits -= np.median(logits, axis=0)
        leanings = np.zeros((len(names), logits.shape[1]))
        leanings[columns] = logits * np.abs(logits)  # a slight leaning is mostly noise
        if logits.shape[1] == 1:
            column_of = {name: column for column, name in enumerate(names)}
            for column in columns:
                if (negated := column_of.get(f"not {names[column]}")) is not None:
                    leanings[negated] = -leanings[column]
        sums = target @ leanings
        spread = np.sqrt(sums.var(axis=0).sum())
        scale = _LENGTH / spread if spread > 1e-3 * np.abs(sums).max() else 0.0
        return cls(scale * leanings, scale * sums.mean(axis=0))

    def extend(self, parts: Sequence[Block]) -> list[Block]:
        """The parts with the new columns last."""
        sums = parts[0] @ self.leanings - self.mean
        return [parts[0], np.hstack([*map(as_dense, parts[1:]), sums], dtype=np.float32)]

    @contextmanager
    def added_to(self, model: LinearClassifier) -> Iterator[None]:
        """Inside, the model takes extended parts. Afterwards it gives the same scores from plain ones."""
        model.coef_ = np.pad(model.coef_, [(0, 0), (0, len(self.mean))])
        yield
        coef, weights = np.hsplit(model.coef_, [-len(self.mean)])
        model.coef_, model.intercept_ = coef.copy(), model.intercept_ - weights @ self.mean
        model.coef_[:, : len(self.leanings)] += weights @ self.leanings.T
