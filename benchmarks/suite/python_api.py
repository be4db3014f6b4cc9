"""Each feature of the estimators, on Python lists and on Arrow columns."""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import fastsda

from .corpus import OnCorpus, read
from .sizes import SMALL_AND_LARGE


class _Inputs:
    """Each is made on first use, so that a feature's peak memory holds only what it needs."""

    def __init__(self, kind: str, rows: int) -> None:
        self._kind = kind
        self._rows = rows

    def books(self, name: str) -> Any:
        return self._column("books", name)

    def kitchen(self, name: str) -> Any:
        return self._column("kitchen", name)

    def _column(self, table: str, name: str) -> Any:
        column = read(self._rows, table)[name]
        return column if self._kind == "Arrow" and name == "text" else column.to_pylist()

    @cached_property
    def texts(self) -> Any:
        return self.kitchen("text")


def _classifier() -> Any:
    return fastsda.TransferClassifier(random_state=0)


def _model(name: str = "checked") -> Any:
    return fastsda.load(f"{name}.fsda")


def _call(function: Callable[..., object], *arguments: object, **options: object) -> Callable[[], object]:
    return lambda: function(*arguments, **options)


#: Each prepares its inputs, and returns the call to measure.
_FEATURES: dict[str, Callable[[_Inputs], Callable[[], object]]] = {
    "fit": lambda given: _call(_classifier().fit, given.books("text"), given.books("label")),
    "adapt": lambda given: _call(
        _classifier().fit, given.books("text"), given.books("label"), X_target=given.texts
    ),
    "adapt, several labels": lambda given: _call(
        _classifier().fit, given.books("text"), given.books("tags"), X_target=given.texts
    ),
    "adapt, scores": lambda given: _call(
        fastsda.TransferRegressor(random_state=0).fit,
        given.books("text"),
        given.books("mark"),
        X_target=given.texts,
    ),
    "predict": lambda given: _call(_model().predict, given.texts),
    "predict, several labels": lambda given: _call(_model("tags").predict, given.texts),
    "predict_proba": lambda given: _call(_model().predict_proba, given.texts),
    "Predictor": lambda given: _call(fastsda.Predictor("checked.fsda").predict, given.texts),
    "score": lambda given: _call(_model().score, given.texts, given.kitchen("label")),
    "vectorize": lambda given: _call(_model().vectorizer_.transform, given.texts),
    "explain": lambda given: _call(_model().explain, given.texts),
    "top_terms": lambda given: _call(_model().top_terms, given.texts),
    "top_terms, against": lambda given: _call(_model().top_terms, given.texts, against=given.books("text")),
    "calibrate": lambda given: _call(_model("plain").calibrate, given.texts, given.kitchen("label")),
    "shares": lambda given: _call(_model().shares, given.texts),
    "shares, by": lambda given: _call(_model().shares, given.texts, by=given.kitchen("product")),
    "themes": lambda given: _call(_model().themes, given.texts, label="negative"),
}


class Features(OnCorpus):
    params: ClassVar = [list(_FEATURES), ["list", "Arrow"], SMALL_AND_LARGE]
    param_names: ClassVar = ["feature", "texts", "rows"]
    since: ClassVar = dict.fromkeys(["adapt, scores", "themes"], "0.4.0")

    def setup(self, feature: str, kind: str, rows: int) -> None:
        self.require(feature)
        warnings.simplefilter("ignore", fastsda.TransferWarning)  # the data is made up
        self.call = _FEATURES[feature](_Inputs(kind, rows))

    def time_call(self, *parameters: object) -> None:
        self.call()

    def peakmem_call(self, *parameters: object) -> None:
        self.call()


class ModelFiles(OnCorpus):
    def setup(self) -> None:
        self.model = _model()

    def time_load(self) -> None:
        _model()

    def time_save(self) -> None:
        fastsda.save(self.model, "saved.fsda")
