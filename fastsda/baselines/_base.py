"""The door that all baselines share. Each ends as a linear model on the input, so they predict alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastsda._backends import Backend, get_backend
from fastsda._classifier.base import DocumentClassifier
from fastsda._classifier.unlabeled import Unlabeled, UnlabeledData
from fastsda._input.documents import count_documents, join_documents
from fastsda._input.labels import encode_labels, read_weights, split_by_domain
from fastsda._input.matrix import as_sparse, canonical
from fastsda._input.parameters import draw_seed
from fastsda._kernels.texts import Texts
from fastsda._linear import LinearClassifier, assign_folds, check_C, duplicate_groups
from fastsda._model import predicted_classes
from fastsda._text import papers_vectorizer_for
from fastsda._utils.fitting import all_or_nothing
from fastsda._utils.types import Block, CLike, Documents, DocumentsLike, RandomStateLike, UnlabeledLike

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class AdaptationTask:
    """What a fit has to go on. X holds the source's rows, then the target's, then any others."""

    X: sp.csr_array
    n_target: int
    labels: np.ndarray
    weights: np.ndarray
    source_domains: np.ndarray
    seed: int
    backend: Backend

    @property
    def n_source(self) -> int:
        return len(self.labels)

    @property
    def source(self) -> sp.csr_array:
        return self.X[: self.n_source]

    @property
    def target(self) -> sp.csr_array:
        return self.X[self.n_source : self.n_source + self.n_target]

    @property
    def source_and_target(self) -> sp.csr_array:
        return self.X[: self.n_source + self.n_target]

    @property
    def costs(self) -> np.ndarray:
        """The weight of each source row as an example of each class."""
        return np.eye(self.labels.max() + 1)[self.labels] * self.weights[:, None]

    @property
    def class_shares(self) -> np.ndarray:
        return np.bincount(self.labels, self.weights) / self.weights.sum()


class Baseline(DocumentClassifier, ABC):
    _two_classes_only: ClassVar[bool] = False

    C: CLike
    n_threads: int | None
    random_state: RandomStateLike

    @abstractmethod
    def _check_parameters(self) -> None:
        """Check the method's own arguments."""

    @abstractmethod
    def _adapt(self, task: AdaptationTask) -> tuple[np.ndarray, np.ndarray]:
        """The weights of the input's columns and the intercepts: one row for two classes, else one each."""

    def fit(
        self,
        X: DocumentsLike,
        y: ArrayLike,
        *,
        X_target: UnlabeledLike | Unlabeled | None = None,
        X_unlabeled: UnlabeledLike | Unlabeled | None = None,
        sample_weight: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
    ) -> Self:
        """Learn from labelled documents, and adapt to unlabelled ones.

        The arguments are those of `TransferClassifier.fit`, but of a stream only a sample of 30,000
        documents is used. Texts become the presence of the 5,000 most frequent unigrams and bigrams.

        Examples
        --------
        >>> from fastsda.baselines import SFA
        >>> books, labels = ["great story", "great read", "awful story", "awful read"], [1, 1, 0, 0]
        >>> model = SFA(min_df=1).fit(books, labels, X_target=["great knife", "awful pan"])
        >>> model.classes_.tolist()
        [0, 1]
        """
        with all_or_nothing(self):
            backend = get_backend("cpu", self.n_threads)
            seed = draw_seed(self.random_state)
            check_C(self.C)
            self._check_parameters()
            documents = self._read(X, reset=True)
            source, y, weights, inline = split_by_domain(documents, y, sample_weight, sample_domain)
            labels = self._encode(y, count_documents(source))
            weights = read_weights(weights, len(labels))
            target = inline + UnlabeledData(X_target, "X_target", seed, self._read_unlabeled).pieces
            others = UnlabeledData(X_unlabeled, "X_unlabeled", seed, self._read_unlabeled).pieces
            matrix = self._fit_vectorizer(join_documents([source, *target, *others]))

            domains = np.zeros(len(labels)) if sample_domain is None else np.asarray(sample_domain)
            n_target = sum(map(count_documents, target))
            task = AdaptationTask(matrix, n_target, labels, weights, domains[domains >= 0], seed, backend)
            with backend.active():
                self.coef_, self.intercept_ = self._adapt(task)
        return self

    def decision_function(self, X: DocumentsLike, *, sample_domain: ArrayLike | None = None) -> np.ndarray:
        """For two classes, one score that is positive for `classes_[1]`; else a score for each class.

        Examples
        --------
        >>> from fastsda.baselines import SFA
        >>> books, labels = ["great story", "great read", "awful story", "awful read"], [1, 1, 0, 0]
        >>> (SFA().fit(books, labels).decision_function(["great pan", "awful pan"]) > 0).tolist()
        [True, False]
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: DocumentsLike, *, sample_domain: ArrayLike | None = None) -> np.ndarray:
        """The class of each document.

        Examples
        --------
        >>> from fastsda.baselines import SFA
        >>> books, labels = ["great story", "great read", "awful story", "awful read"], [1, 1, 0, 0]
        >>> SFA().fit(books, labels).predict(["great pan", "awful pan"]).tolist()
        [1, 0]
        """
        positions = predicted_classes(self._scores(X))
        return self.classes_[positions]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self._two_classes_only
        return tags

    def _fit_on_source(
        self, task: AdaptationTask, parts: Sequence[Block], loss: str = "squared_hinge"
    ) -> LinearClassifier:
        """Choose C and fit, on the first rows of `parts`, which are the source's."""
        folds = assign_folds(task.labels, duplicate_groups(task.source), task.seed)
        model, _ = LinearClassifier(loss=loss, C=self.C, n_threads=self.n_threads).fit(
            [part[: task.n_source] for part in parts], task.labels, task.weights, folds
        )
        self.C_ = model.C_
        return model

    def _encode(self, y: ArrayLike, n_rows: int) -> np.ndarray:
        self.classes_, labels = encode_labels(y, n_rows)
        if self._two_classes_only and len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported by {type(self).__name__}, and y has "
                f"{len(self.classes_)} classes. Merge them into two, or use SCL, SFA or MCT."
            )
        return labels

    def _fit_vectorizer(self, documents: Documents) -> sp.csr_array:
        self.vectorizer_: BaseEstimator | None = None
        if isinstance(documents, list | Texts):
            self.vectorizer_ = papers_vectorizer_for(list(documents))
            with config_context(transform_output="default"):  # a frame cannot hold a sparse matrix
                documents = canonical(self.vectorizer_.fit_transform(documents))
        # In the solvers' own type, or SciPy would convert the matrix for every product.
        return as_sparse(documents).astype(np.float64)

    def _scores(self, X: DocumentsLike) -> np.ndarray:
        check_is_fitted(self, "coef_")
        documents = self._read(X, reset=False)
        with config_context(transform_output="default"):
            matrix = documents if self.vectorizer_ is None else self.vectorizer_.transform(documents)
        return matrix @ self.coef_.T + self.intercept_


class PseudoLabels:
    """The labels that MCT and CODA give to target rows, a few each round."""

    def __init__(self, task: AdaptationTask, n_rounds: int) -> None:
        self.labels = np.full(task.n_target, UNLABELLED)
        # In the source's proportions: left alone, the class that starts ahead would feed on itself.
        self._quotas = np.ceil(task.class_shares * task.n_target / n_rounds).astype(np.intp)
        self._row_weight = task.weights[task.weights > 0].mean()

    def add(self, guesses: np.ndarray, confidence: np.ndarray, eligible: np.ndarray) -> None:
        """Label, for good, one round's worth of the most confident eligible rows."""
        open_ = eligible & (self.labels == UNLABELLED)
        available = np.bincount(guesses[open_], minlength=len(self._quotas))
        wanted = self._quotas > 0
        # The class that falls furthest short of its quota holds the others back.
        filled = np.min(available[wanted] / self._quotas[wanted], initial=1)
        for label, quota in enumerate(np.rint(filled * self._quotas).astype(np.intp)):
            rows = np.flatnonzero(open_ & (guesses == label))
            self.labels[rows[np.argsort(-confidence[rows], kind="stable")[:quota]]] = label

    @property
    def costs(self) -> np.ndarray:
        """The weight of each target row as an example of each class."""
        return np.where(self.labels[:, None] == np.arange(len(self._quotas)), self._row_weight, 0)
