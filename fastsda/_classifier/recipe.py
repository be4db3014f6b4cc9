"""Which part does each job: the one that the user gave, or the one that "auto" stands for."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from fastsda._classifier.heads import Head, LinearHead
from fastsda._classifier.representation import AutoRepresentation, CommonTerms
from fastsda._classifier.users_head import Conventions, UsersHead, last_step, takes_weights
from fastsda._classifier.views import thawed
from fastsda._input.parameters import is_auto
from fastsda._input.table import Table, is_table
from fastsda._linear import LinearClassifier
from fastsda._text import PAPERS_VOCABULARY, ReviewVectorizer, TermVectorizer
from fastsda._utils.types import CLike, Documents

_WORDS: dict[str, tuple[list[str | None], str]] = {
    "vectorizer": (["auto"], "transform"),
    "representation": (["auto", None], "transform"),
    "classifier": (["auto", "svm"], "predict"),
}


@dataclass(frozen=True)
class Recipe:
    """The arguments are those of `TransferClassifier`."""

    vectorizer: Any
    representation: Any
    classifier: Any
    C: CLike
    device: str
    n_threads: int | None
    verbose: bool

    def check(self, *, has_sample_weight: bool) -> None:
        for name, (words, method) in _WORDS.items():
            part = getattr(self, name)
            is_word = (part is None or isinstance(part, str)) and part in words
            is_estimator = not isinstance(part, type) and hasattr(part, "fit") and hasattr(part, method)
            if not (is_word or is_estimator or (name, type(part)) == ("representation", AutoRepresentation)):
                choices = ", ".join(map(repr, words))
                raise ValueError(
                    f"{name} must be {choices} or an estimator with fit and {method}; got {part!r}."
                )
        if not isinstance(self.classifier, str):
            step = last_step(self.classifier)
            if not is_auto(self.C) and "C" not in step.get_params():
                raise ValueError(f"{type(step).__name__} has no parameter C. Leave C at 'auto'.")
            if has_sample_weight and not takes_weights(step):
                raise ValueError(f"{type(step).__name__} takes no sample_weight. Leave it out.")

    @property
    def is_all_ours(self) -> bool:
        return is_auto(self.vectorizer) and self._has_our_representation and isinstance(self.classifier, str)

    @property
    def _has_our_representation(self) -> bool:
        return isinstance(thawed(self.representation), str | AutoRepresentation | CommonTerms | None)

    def new_vectorizer(self, documents: Documents | Table) -> Any:
        has_vectorizer = isinstance(documents, list) or not is_auto(self.vectorizer)
        if (
            has_vectorizer
            and _has_frozen(self.representation)
            and not isinstance(self.vectorizer, FrozenEstimator)
        ):
            raise ValueError(
                "A frozen representation needs a frozen vectorizer, or its columns would move. Pass "
                "vectorizer=FrozenEstimator(the one that it was fitted with)."
            )
        if type(self.vectorizer) is ReviewVectorizer and isinstance(documents, list):  # "auto", tuned
            settings = {"max_features": self.vectorizer.max_features, "min_df": self.vectorizer.min_df}
            if not isinstance(documents[0], str):
                return TermVectorizer(**settings)
            return ReviewVectorizer(**settings, n_threads=self.vectorizer.n_threads or self.n_threads)
        if not is_auto(self.vectorizer):
            return clone(self.vectorizer)
        if not isinstance(documents, list):
            return None
        texts = isinstance(documents[0], str)
        vectorizer = ReviewVectorizer(n_threads=self.n_threads) if texts else TermVectorizer()
        # Another representation gets every column, so it gets no more than it was designed for.
        return (
            vectorizer
            if self._has_our_representation
            else vectorizer.set_params(max_features=PAPERS_VOCABULARY)
        )

    def new_representation(self, *, is_bag: bool, is_vectorised: bool, seed: int) -> Any:
        if self.representation is None or (is_auto(self.representation) and not is_bag):
            return None
        wanted = AutoRepresentation() if is_auto(self.representation) else self.representation
        if not isinstance(wanted, AutoRepresentation):
            return clone(wanted)
        # The folded code is too short to stand alone, and only the "auto" classifier sees the input too.
        folded = is_bag and is_vectorised and is_auto(self.classifier)
        return wanted.build(
            folded=folded,
            device=self.device,
            n_threads=self.n_threads,
            random_state=seed,
            verbose=self.verbose,
        )

    def new_head(self, classes: np.ndarray) -> Head:
        if not isinstance(self.classifier, str):
            return UsersHead(self.classifier, classes, Conventions(), self.C)
        return LinearHead(
            LinearClassifier(C=self.C, cautious=is_auto(self.classifier), n_threads=self.n_threads)
        )


def takes_as_table(vectorizer: Any, X: Any) -> bool:
    """Whether the user's vectoriser should get X as it is, and not as texts or as a matrix."""
    if is_auto(vectorizer) or not is_table(X):
        return False
    return _picks_columns(vectorizer) or (X.shape[1] > 1 and _holds_text(X))


def plain_settings(*, keep_frames: bool) -> AbstractContextManager[None]:
    """Between our steps go arrays, since a frame cannot hold a sparse matrix. Weights go by step name."""
    return config_context(transform_output=None if keep_frames else "default", enable_metadata_routing=False)


def _holds_text(table: Any) -> bool:
    return any(isinstance(cell, str) for cell in np.asarray(Table(table)[:100].frame, dtype=object).flat)


def _picks_columns(part: Any) -> bool:
    part = thawed(part)
    if isinstance(part, Pipeline):
        return _picks_columns(part.steps[0][1])
    if isinstance(part, FeatureUnion):
        return any(_picks_columns(member) for _, member in part.transformer_list)
    return isinstance(part, ColumnTransformer)


def _has_frozen(part: Any) -> bool:
    if isinstance(part, Pipeline):
        return any(_has_frozen(step) for _, step in part.steps)
    return isinstance(part, FrozenEstimator)
