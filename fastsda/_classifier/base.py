"""What every estimator of ours shares: documents in any form, and skada's way of marking the target."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from fastsda._input.batches import TextBatches
from fastsda._input.documents import describe_documents, read_documents
from fastsda._input.labels import read_labels, read_weights, split_by_domain
from fastsda._input.table import Table
from fastsda._kernels.texts import Texts
from fastsda._utils.types import Documents, DocumentsLike

_BY_DOMAIN = {"sample_domain": True}


class DocumentEstimator(BaseEstimator):
    # Importing skada turns on metadata routing for the whole process, so ask for everything up front.
    __metadata_request__fit: ClassVar = {
        "X_target": True,
        "X_unlabeled": True,
        "sample_weight": True,
    } | _BY_DOMAIN
    __metadata_request__score: ClassVar = {"sample_weight": True} | _BY_DOMAIN
    __metadata_request__predict = _BY_DOMAIN

    _document_kind: str | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.dict = True
        return tags

    def _validate(self, X: Any, name: str = "X") -> Documents | Table:
        return read_documents(X, name)

    def _read(self, X: Any, *, reset: bool) -> Any:
        """The documents, whose kind is recorded or else held to the one recorded."""
        documents = X if isinstance(X, TextBatches) else self._validate(X)
        is_matrix = not isinstance(documents, list | Texts | TextBatches | Table)
        if reset:
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
            self._document_kind = None if is_matrix else describe_documents(documents)
        if isinstance(documents, Table):
            if reset:  # later, the vectoriser says which columns it misses
                validate_data(self, X, skip_check_array=True)
        elif is_matrix and self._document_kind is None:
            validate_data(self, X if hasattr(X, "columns") else documents, reset=reset, skip_check_array=True)
        elif describe_documents(documents) != self._document_kind:
            raise ValueError(
                f"The model was fitted on {self._document_kind or 'a matrix'}, and X holds "
                f"{describe_documents(documents)}. Give it the same kind."
            )
        return documents

    def _read_unlabeled(self, piece: Any, name: str) -> Documents | Table:
        names = getattr(self, "feature_names_in_", None)
        if names is not None and list(getattr(piece, "columns", names)) != list(names):
            raise ValueError("The unlabelled data has other columns than X, or in another order. Align them.")
        return self._validate(piece, name)


class DocumentClassifier(ClassifierMixin, DocumentEstimator):
    __metadata_request__predict_proba = __metadata_request__decision_function = _BY_DOMAIN

    classes_: np.ndarray
    predict: Callable[..., np.ndarray]

    def score(
        self,
        X: DocumentsLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        sample_domain: ArrayLike | None = None,
    ) -> float:
        """The share of documents that `predict` gets right, in all their labels.

        Rows with a negative `sample_domain` are left out.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> model = TransferClassifier().fit([f"{w} {n}" for w in ("good", "bad") for n in range(30)],
        ...                                  [1] * 30 + [0] * 30)
        >>> model.score(["a good pan", "a bad pan"], [1, 1])
        0.5
        """
        predictions, labels, weights, _ = split_by_domain(self.predict(X), y, sample_weight, sample_domain)
        are_right = self._are_right(predictions, labels)
        return float(np.average(are_right, weights=read_weights(weights, len(are_right))))

    def _are_right(self, predictions: Any, labels: Any) -> np.ndarray:
        is_mixed = len({isinstance(label, str) for label in self.classes_}) > 1  # a name has joined numbers
        truth = np.array(labels, dtype=object) if is_mixed else read_labels(labels, len(predictions))
        if not is_mixed and isinstance(truth[0], str) != isinstance(self.classes_[0], str):
            raise ValueError(
                f"y has labels such as {truth.tolist()[0]!r}, and the classes are {self.classes_.tolist()}."
            )
        return predictions == truth
