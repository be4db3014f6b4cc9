"""What every classifier of ours shares: documents in any form, and skada's way of marking the target."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from fastsda._input.documents import describe_documents, read_documents
from fastsda._input.labels import read_labels, read_weights, split_by_domain

_BY_DOMAIN = {"sample_domain": True}


class DocumentClassifier(ClassifierMixin, BaseEstimator):
    # Importing skada turns on metadata routing for the whole process, so ask for everything up front.
    __metadata_request__fit: ClassVar = {
        "X_target": True,
        "X_unlabeled": True,
        "sample_weight": True,
    } | _BY_DOMAIN
    __metadata_request__score: ClassVar = {"sample_weight": True} | _BY_DOMAIN
    __metadata_request__predict = __metadata_request__predict_proba = _BY_DOMAIN
    __metadata_request__decision_function = _BY_DOMAIN

    classes_: np.ndarray
    predict: Callable[..., np.ndarray]

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, sample_domain: Any = None) -> float:
        """The accuracy, over the rows whose `sample_domain` is not negative."""
        predictions, y, weights, _ = split_by_domain(self.predict(X), y, sample_weight, sample_domain)
        y = read_labels(y, len(predictions))
        if isinstance(y[0], str) != isinstance(self.classes_[0], str):
            raise ValueError(
                f"y has labels such as {y.tolist()[0]!r}, and the classes are {self.classes_.tolist()}."
            )
        return float(np.average(predictions == y, weights=read_weights(weights, len(y))))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.dict = True
        return tags

    def _read(self, X: Any, *, reset: bool) -> Any:
        documents = read_documents(X)
        if reset:
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
            self._document_kind = describe_documents(documents) if isinstance(documents, list) else None
        if not isinstance(documents, list) and self._document_kind is None:
            validate_data(self, X if hasattr(X, "columns") else documents, reset=reset, skip_check_array=True)
        elif describe_documents(documents) != self._document_kind:
            raise ValueError(
                f"The model was fitted on {self._document_kind or 'a matrix'}, and X holds "
                f"{describe_documents(documents)}. Give it the same kind."
            )
        return documents

    def _check_columns(self, piece: Any) -> None:
        names = getattr(self, "feature_names_in_", None)
        if names is not None and list(getattr(piece, "columns", names)) != list(names):
            raise ValueError("The unlabelled data has other columns than X, or in another order. Align them.")
