"""Which part does each job: the one that the user gave, or the one that "auto" stands for."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from fastsda._classifier.own_head import UsersHead, last_step, takes_weights
from fastsda._classifier.representation import AutoRepresentation, CommonTerms, FoldedMSDA
from fastsda._classifier.scoring import Head
from fastsda._classifier.steps import unfreeze
from fastsda._input.parameters import check_choice, check_count, is_auto
from fastsda._input.table import Table, is_table
from fastsda._kernels.texts import Texts
from fastsda._linear import LinearClassifier, check_C
from fastsda._model import Link
from fastsda._text import MAX_FEATURES, PAPERS_VOCABULARY, ReviewVectorizer, TermVectorizer
from fastsda._utils.types import CLike, Documents

#: For two classes on unit rows of words. Validation on the source asks for more than suits another domain.
_C = 0.25

#: A ready matrix has lost its rare terms as a rule. A longer code makes up for them, and needs less C.
_MATRIX_RANK = 128
_MATRIX_C = 0.15

_WORDS: dict[str, tuple[list[str | None], str]] = {
    "vectorizer": (["auto"], "transform"),
    "representation": (["auto", None], "transform"),
    "classifier": (["auto", "svm"], "predict"),
}


@dataclass(frozen=True)
class FitConfig:
    """The arguments are those of `TransferClassifier`."""

    vectorizer: Any
    representation: Any
    classifier: Any
    C: CLike
    self_training: bool | Literal["auto"]
    n_taught: int
    device: str
    n_threads: int | None
    verbose: bool
    seed: int

    @classmethod
    def of(cls, estimator: Any, seed: int) -> Self:
        names = [field.name for field in fields(cls) if field.name != "seed"]
        return cls(**{name: getattr(estimator, name) for name in names}, seed=seed)

    def check(self, *, has_sample_weight: bool) -> None:
        check_C(self.C)
        check_choice("self_training", self.self_training, ("auto", True, False))
        check_count("n_taught", self.n_taught)
        for name, (words, method) in _WORDS.items():
            part = getattr(self, name)
            is_word = (part is None or isinstance(part, str)) and part in words
            is_estimator = not isinstance(part, type) and hasattr(part, "fit") and hasattr(part, method)
            is_tuned = name == "representation" and type(part) is AutoRepresentation
            if not (is_word or is_estimator or is_tuned):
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

    def can_stream(self, documents: Any) -> bool:
        """Whether the model will be one weight for each term of a text, which needs no row in memory."""
        if not (isinstance(documents, list | Texts) and isinstance(documents[0], str)):
            return False
        representation = unfreeze(self.new_representation(is_bag=True, is_vectorised=True))
        return (
            (is_auto(self.vectorizer) or type(unfreeze(self.vectorizer)) is ReviewVectorizer)
            and isinstance(representation, FoldedMSDA | None)
            and is_auto(self.classifier)
        )

    def new_vectorizer(self, documents: Documents | Table) -> Any:
        has_vectorizer = isinstance(documents, list | Texts) or not is_auto(self.vectorizer)
        if (
            has_vectorizer
            and _has_frozen(self.representation)
            and not isinstance(self.vectorizer, FrozenEstimator)
        ):
            raise ValueError(
                "A frozen representation needs a frozen vectorizer, or its columns would move. Pass "
                "vectorizer=FrozenEstimator(the one that it was fitted with)."
            )
        is_tuned = type(self.vectorizer) is ReviewVectorizer  # "auto", after set_params
        if not isinstance(documents, list | Texts):
            return None if is_auto(self.vectorizer) else clone(self.vectorizer)
        if not (is_auto(self.vectorizer) or is_tuned):
            return clone(self.vectorizer)

        wanted = self.vectorizer if is_tuned else ReviewVectorizer()
        max_features: Any = wanted.max_features
        if is_auto(max_features):
            # Another representation gets every column, so it gets no more than it was designed for.
            max_features = MAX_FEATURES if is_our_representation(self.representation) else PAPERS_VOCABULARY
        if not isinstance(documents[0], str):
            return TermVectorizer(max_features=max_features, min_df=wanted.min_df)
        n_threads = wanted.n_threads or self.n_threads
        return ReviewVectorizer(max_features=max_features, min_df=wanted.min_df, n_threads=n_threads)

    def new_representation(self, *, is_bag: bool, is_vectorised: bool) -> Any:
        if self.representation is None or (is_auto(self.representation) and not is_bag):
            return None
        wanted = AutoRepresentation() if is_auto(self.representation) else self.representation
        if not isinstance(wanted, AutoRepresentation):
            return clone(wanted)
        settings = {name: getattr(self, name) for name in ("device", "n_threads", "verbose")}
        # The folded code is too short to stand alone, and only the "auto" classifier sees the input too.
        folded = is_bag and is_auto(self.classifier)
        if folded and not is_vectorised:
            settings["rank"] = _MATRIX_RANK
        return wanted.build(folded=folded, random_state=self.seed, **settings)

    def new_head(
        self, classes: np.ndarray, link: Link, n_learned: int, *, is_bag: bool, is_vectorised: bool
    ) -> Head:
        if not isinstance(self.classifier, str):
            return UsersHead(self.classifier, classes, link, decides=not link.is_multilabel, C=self.C)
        is_ours = is_auto(self.classifier)
        # Each class stands against the rest, and the more there are, the fewer rows it has to pull with.
        fixed = (_C if is_vectorised else _MATRIX_C) * float(np.sqrt(n_learned / 2))
        C = fixed if is_ours and is_bag and is_auto(self.C) else self.C
        return LinearClassifier(C=C, cautious=is_ours, n_threads=self.n_threads)


def is_our_representation(representation: Any) -> bool:
    return isinstance(unfreeze(representation), str | AutoRepresentation | CommonTerms | None)


def takes_as_table(vectorizer: Any, X: Any) -> bool:
    """Whether the user's vectoriser should get X as it is, and not as texts or as a matrix."""
    if is_auto(vectorizer) or not is_table(X):
        return False
    return _picks_columns(vectorizer) or (X.shape[1] > 1 and _holds_text(X))


def _holds_text(table: Any) -> bool:
    return any(isinstance(cell, str) for cell in np.asarray(Table(table)[:100].frame, dtype=object).flat)


def _picks_columns(part: Any) -> bool:
    part = unfreeze(part)
    if isinstance(part, Pipeline):
        return _picks_columns(part.steps[0][1])
    if isinstance(part, FeatureUnion):
        return any(_picks_columns(member) for _, member in part.transformer_list)
    return isinstance(part, ColumnTransformer)


def _has_frozen(part: Any) -> bool:
    if isinstance(part, Pipeline):
        return any(_has_frozen(step) for _, step in part.steps)
    return isinstance(part, FrozenEstimator)
