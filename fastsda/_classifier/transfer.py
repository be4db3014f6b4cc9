"""What `TransferClassifier` and `TransferRegressor` share: one fit, and the `Model` that it leaves."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self, TypeAlias

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from fastsda._backends import get_backend
from fastsda._classifier.base import DocumentEstimator
from fastsda._classifier.config import FitConfig, is_our_representation, takes_as_table
from fastsda._classifier.fit import fit_model
from fastsda._classifier.fit.source import Source
from fastsda._classifier.pretrained import load_pretrained, own_device
from fastsda._classifier.representation import AutoRepresentation, CommonTerms
from fastsda._classifier.scoring import PipelineScorer
from fastsda._classifier.steps import Steps, plain_settings
from fastsda._classifier.unlabeled import Unlabeled, UnlabeledData
from fastsda._input.documents import TABLE, is_empty, read_documents
from fastsda._input.labels import split_by_domain
from fastsda._input.parameters import draw_seed, is_auto
from fastsda._input.table import Table, read_table
from fastsda._input.texts import NotTextsError, arrow_texts, read_texts, reiterable
from fastsda._model import Diagnostic, Model, TransferWarning, checksums_of
from fastsda._pretrained import EmbeddingCache, RunSettings
from fastsda._text import ReviewVectorizer
from fastsda._utils.fitting import all_or_nothing
from fastsda._utils.older import PickledAsData
from fastsda._utils.types import Documents, DocumentsLike, RandomStateLike, UnlabeledLike

Pooled: TypeAlias = UnlabeledLike | Mapping[str, UnlabeledLike] | Unlabeled


class TransferEstimator(PickledAsData, DocumentEstimator, ABC):
    representation: Any
    vectorizer: Any
    vectors: Any
    device: str
    n_threads: int | None
    random_state: RandomStateLike
    verbose: bool

    # An estimator that lacks these arguments is fitted as if it had their defaults.
    classifier: Any = "auto"
    teacher: Any = None
    n_taught: int = 2000
    defer: float = 0.0

    _model: Model
    _steps: Steps

    def set_params(self, **params: Any) -> Self:
        """Set parameters. One such as `representation__noise` tunes whatever "auto" would have built.

        `defer`, `decision`, `device`, `n_threads` and `verbose` take effect at once, on a fitted model too.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> TransferClassifier().set_params(representation__rank=32).get_params()["representation__rank"]
        32
        """
        own = {name: value for name, value in params.items() if "__" not in name}
        nested = {name: value for name, value in params.items() if "__" in name}
        super().set_params(**own)
        if is_auto(self.representation) and any(name.startswith("representation__") for name in nested):
            self.representation = AutoRepresentation()
        if is_auto(self.vectorizer) and any(name.startswith("vectorizer__") for name in nested):
            self.vectorizer = ReviewVectorizer()
        if self.__sklearn_is_fitted__():
            settings = {"device": own_device(self), "n_threads": self.n_threads, "verbose": self.verbose}
            self._pass_on({name: settings[name] for name in settings.keys() & own})
        return super().set_params(**nested)

    @property
    def vectorizer_(self) -> Any:
        check_is_fitted(self)
        return self._steps.vectorizer

    @property
    def representation_(self) -> Any:
        check_is_fitted(self)
        return self._steps.representation

    @property
    def C_(self) -> float | None:
        return self._fitted.info.C

    @property
    def validation_score_(self) -> float:
        return self._fitted.info.validation_score

    @property
    def self_trained_(self) -> bool:
        return self._fitted.info.self_trained

    @property
    def diagnostics_(self) -> list[Diagnostic]:
        return list(self._fitted.info.diagnostics)

    @property
    def text_columns_(self) -> tuple[str, ...]:
        return self._fitted.info.text_columns

    @text_columns_.setter
    def text_columns_(self, names: Iterable[str]) -> None:
        self._model = replace(self._fitted, info=replace(self._fitted.info, text_columns=tuple(names)))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _fit(
        self,
        X: DocumentsLike,
        y: ArrayLike,
        X_target: Pooled | None = None,
        X_unlabeled: Pooled | None = None,
        sample_weight: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
    ) -> None:
        with all_or_nothing(self):
            self._check_arguments()
            config = replace(FitConfig.of(self, draw_seed(self.random_state)), device=own_device(self))
            get_backend(config.device, self.n_threads)
            config.check(has_sample_weight=sample_weight is not None)

            self._document_kind = TABLE if takes_as_table(self.vectorizer, X) else None
            documents = self._read(X, reset=True)
            labelled, y, weights, inline = split_by_domain(documents, y, sample_weight, sample_domain)
            source = self._source(labelled, y, weights)
            target = UnlabeledData(X_target, "X_target", config.seed, self._read_unlabeled)
            target.pieces[:0] = inline
            others = UnlabeledData(X_unlabeled, "X_unlabeled", config.seed, self._read_unlabeled)
            has_target = bool(target.pieces)
            vectors, teacher = load_pretrained(
                self, self._document_kind, source, self._run_settings, has_target=has_target
            )
            with plain_settings(documents):
                model, self._steps = fit_model(config, source, target, others, vectors, teacher)
            info = replace(
                model.info,
                input_kind=self._document_kind,
                source_checksums=None if model.link.is_numeric else checksums_of(labelled),
                n_features=getattr(self, "n_features_in_", None),
                feature_names=getattr(self, "feature_names_in_", None),
            )
            self._model = replace(model, info=info)
            self._keep_teacher(teacher)

    @abstractmethod
    def _source(self, documents: Any, y: Any, sample_weight: Any) -> Source:
        """What `y` means."""

    @abstractmethod
    def _current_model(self) -> Model:
        """As the estimator's parameters now have it."""

    def _check_arguments(self) -> None:
        """Those that `FitConfig` lacks."""

    def _keep_teacher(self, teacher: EmbeddingCache | None) -> None:
        """For predictions that defer to it."""

    @property
    def _fitted(self) -> Model:
        try:
            return self._model
        except AttributeError:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.") from None

    @property
    def _run_settings(self) -> RunSettings:
        return RunSettings(self.device, self.n_threads, self.verbose)

    def _read(self, X: Any, *, reset: bool) -> Any:
        """Once fitted it takes no rows too. What is no column of texts is left for the door to name."""
        if not reset and self._document_kind == "texts":
            X = reiterable(X)
            with suppress(NotTextsError):
                return read_texts(X)
        return [] if not reset and is_empty(X) else super()._read(X, reset=reset)

    def _validate(self, X: Any, name: str = "X") -> Documents | Table:
        if self._document_kind is not None and self._document_kind.startswith(TABLE):
            return read_table(X, name)
        if column := arrow_texts(X):
            return column
        if self._document_kind is not None:
            return read_documents(X, name)
        is_ours = is_auto(self.vectorizer) and is_our_representation(self.representation)
        return read_documents(X, name, keep_dense=not (is_ours and isinstance(self.classifier, str)))

    def _pass_on(self, settings: dict[str, Any]) -> None:
        """To the fitted parts that "auto" built."""
        self._model = replace(self._model, n_threads=self.n_threads)
        scorers = self._model.scorer, self._model.without_calibration().scorer
        parts = [self.vectorizer_, *(each.head for each in scorers if isinstance(each, PipelineScorer))]
        if isinstance(self.representation_, CommonTerms):
            parts += [self.representation_, getattr(self.representation_, "msda_", None)]
        for part in parts:
            if type(part).__module__.startswith("fastsda.") and isinstance(part, BaseEstimator):
                part.set_params(**{name: settings[name] for name in settings.keys() & part.get_params()})


def fit_quietly(estimator: TransferEstimator, X: DocumentsLike, y: ArrayLike, **data: Any) -> None:
    """As `fit`, for a caller that reads `diagnostics_` and wants no warnings of them."""
    estimator._fit(X, y, **data)


def current_model(estimator: TransferEstimator) -> Model:
    """As the estimator's parameters now have it."""
    return estimator._current_model()


def remember_layout(estimator: TransferEstimator, text_columns: Iterable[str], label_separator: str) -> None:
    """How the command line found its files, so that it can read later ones alike."""
    info = replace(estimator._fitted.info, text_columns=tuple(text_columns), label_separator=label_separator)
    estimator._model = replace(estimator._fitted, info=info)


def warn_of(diagnostics: Iterable[Diagnostic]) -> None:
    """On behalf of the public method that calls this."""
    for diagnostic in diagnostics:
        warnings.warn(diagnostic.message, TransferWarning, stacklevel=3)
