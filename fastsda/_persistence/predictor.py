"""A saved model for texts, served without the estimator."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from fastsda._input.parameters import check_count, check_threads
from fastsda._input.texts import read_texts
from fastsda._model import Model
from fastsda._persistence.container import arrays_in, read_content
from fastsda._persistence.files import MAX_SCANNED, estimator_in, folder_of, naming_faults, tree_in
from fastsda._persistence.model import (
    State,
    check_link,
    check_model,
    check_scores,
    has_group,
    has_table,
    restore_model,
)
from fastsda._persistence.parts import FLAT_PARTS, Unbuilt, inspection_of, kind_of
from fastsda._persistence.tree import Decoder

#: Of the arguments that a regressor lacks.
_DEFAULTS = {"decision": "likeliest", "teacher": None, "defer": 0.0}


class NeedsEstimatorError(ValueError):
    """The file may be sound, but only `load` can serve it."""


class Predictor:
    """A saved default model for texts, which starts at once and needs nothing but NumPy.

    It gives what `load(path)` gives. Threads may share it, it works after `fork`, and its pickle holds the
    model, so that a worker needs no file.

    Every method takes a list, an array, a Series or an Arrow column of texts. Arrow's strings, which include
    those of Polars and pandas, are read where they lie. A missing value is an empty text, and there may be
    no rows.

    Parameters
    ----------
    path : str or path
        A file from `save` or from the command line. It is read once, and checked.
    n_threads : int or None, default=None
        None uses every core, within the limits set by OMP_NUM_THREADS, joblib or threadpoolctl. Give 1
        where there is a worker for each core.

    Attributes
    ----------
    classes_ : ndarray, or None for a regressor
    decision : "likeliest" or "balanced"
        That of the saved model. You may change it.
    diagnostics_ : list of Diagnostic
    text_columns_ : tuple of str
    teacher : str or None
        The name that the model was fitted with. It is never loaded.

    Raises
    ------
    ValueError
        If the file is damaged, or holds another kind of model, such as one with parts of your own or one that
        defers to a teacher. `load` opens those.

    Examples
    --------
    >>> from fastsda import Predictor, TransferClassifier, save
    >>> from fastsda.datasets import make_reviews
    >>> books = make_reviews(300, domains=["books"], random_state=0)["books"]
    >>> save(TransferClassifier(random_state=0).fit(books.X_train, books.y_train), "books.fsda")
    >>> Predictor("books.fsda").predict(["Great, excellent.", "Awful, terrible."]).tolist()
    [1, 0]
    """

    _model: Model

    def __init__(self, path: str | os.PathLike[str], *, n_threads: int | None = None) -> None:
        check_threads(n_threads)
        self.__setstate__((read_content(path, mmap=False), os.fspath(path), n_threads, None))

    def predict(self, X: Any) -> Any:
        """The class, the labels or the score of each text, as the estimator's `predict` gives them."""
        return self._model.using(decision=self.decision).predict(read_texts(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each text's probability of each class, in the order of `classes_`."""
        return self._classifier().predict_proba(read_texts(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """For two classes, one score that is positive for `classes_[1]`; else a score for each class."""
        return self._classifier().using(decision=self.decision).decision_function(read_texts(X))

    def explain(self, X: Any, top: int = 10) -> list[list[tuple[str, float]]]:
        """For each text, the terms that moved its score most, as the estimator's `explain` gives them."""
        check_count("top", top)
        return self._model.using(decision=self.decision).explain(read_texts(X), top)

    @property
    def n_threads(self) -> int | None:
        return self._model.n_threads

    @n_threads.setter
    def n_threads(self, n_threads: int | None) -> None:
        self._model = replace(self._model, n_threads=n_threads)

    def _classifier(self) -> Model:
        if self._model.link.is_numeric:
            raise ValueError(f"{self._name} holds a regressor, which has no classes. Call predict.")
        return self._model

    def __repr__(self) -> str:
        return f"Predictor({self._name!r})"

    def __getstate__(self) -> tuple[bytes, str, int | None, str]:
        """The file itself, which every later release can read."""
        return self._content.tobytes(), os.path.basename(self._name), self.n_threads, self.decision

    def __setstate__(self, state: tuple[Any, str, int | None, str | None]) -> None:
        content, self._name, n_threads, decision = state
        self._content = np.frombuffer(content, np.uint8)
        self._model, arguments = _read(self._content, self._name, n_threads)
        self.decision = decision or arguments["decision"]
        self.teacher = arguments["teacher"]
        self.classes_ = None if self._model.link.is_numeric else self._model.classes
        self.diagnostics_ = list(self._model.info.diagnostics)
        self.text_columns_ = self._model.info.text_columns


def read_model(path: str | os.PathLike[str], *, n_threads: int | None = None) -> Model:
    """The model that a `Predictor` would serve, with the file's `decision`."""
    model, arguments = _read(read_content(path, mmap=False), os.fspath(path), n_threads)
    return model.using(decision=arguments["decision"]).naming(arguments["teacher"])


class _DataDecoder(Decoder):
    """It builds no part, and so imports no class."""

    def build(self, name: str, arguments: State, state: State) -> Any:
        if name in FLAT_PARTS:
            return Unbuilt(name, {"arguments": _DEFAULTS | arguments, "state": state})
        return Unbuilt(name, arguments | state)


def _read(content: np.ndarray, name: str, n_threads: int | None) -> tuple[Model, State]:
    """The model, and the estimator's arguments."""
    arrays = arrays_in(content, name)
    with naming_faults(name):
        saved = _DataDecoder(arrays, folder_of(name)).decode(tree_in(arrays))
        obstacle = _obstacle(saved)
    if obstacle is not None:
        raise NeedsEstimatorError(f"{name} {obstacle}, so a Predictor cannot serve it. Use fastsda.load.")
    if not has_table(saved.state):
        return _through_the_estimator(arrays, name, n_threads), saved.arguments
    with naming_faults(name):
        inspection = inspection_of(None, kind_of(saved), MAX_SCANNED)
        check_model(saved.state, inspection)
        check_link(saved.state, kind_of(saved))
        check_scores(saved.state, inspection)
        inspection.refuse_unchecked(key for key in saved.state if not key.startswith("parts."))
        return replace(restore_model(saved.state), n_threads=n_threads), saved.arguments


def _obstacle(saved: Any) -> str | None:
    if kind_of(saved) not in FLAT_PARTS:
        return f"holds {kind_of(saved)}, not TransferClassifier or TransferRegressor"
    state = saved.state
    if not has_table(state):
        vectorizer, representation = (
            _unfrozen_kind(state[f"parts.{name}"]) for name in ("vectorizer", "representation")
        )
        if vectorizer != "ReviewVectorizer":
            return "does not read texts with the default vectoriser"
        if representation not in ("FoldedMSDA", "CommonTermsMSDA", "NoneType") or not has_group(
            state, "parts.features."
        ):
            return "has a representation or a classifier other than the default"
    if (saved.arguments["defer"] and has_group(state, "deferral.")) or state.get("calibration.defer"):
        return "defers to a teacher, or was calibrated while it did"
    return None


def _unfrozen_kind(part: Any) -> str:
    return kind_of(part.estimator if kind_of(part) == "FrozenEstimator" else part)


def _through_the_estimator(arrays: dict[str, np.ndarray], name: str, n_threads: int | None) -> Model:
    """For default parts that no table can hold."""
    try:
        from fastsda._classifier import current_model
    except ImportError as error:
        raise ImportError(
            f"{name} is scored through its parts, which need {error.name}. Install fastsda again with "
            "its dependencies, or fit the model again with today's defaults."
        ) from error
    return current_model(estimator_in(arrays, name, "cpu").set_params(n_threads=n_threads, verbose=False))
