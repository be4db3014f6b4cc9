"""TransferRegressor: the classifier's fit and table, with a number for each text."""

import os
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score

from fastsda._classifier.fit.diagnostics import NOTES
from fastsda._classifier.fit.source import Source
from fastsda._classifier.transfer import Pooled, TransferEstimator, warn_of
from fastsda._input.labels import read_scores, read_weights, split_by_domain
from fastsda._input.parameters import check_count
from fastsda._model import Model
from fastsda._utils.types import CLike, DocumentsLike, RandomStateLike


class TransferRegressor(RegressorMixin, TransferEstimator):
    """Learns a score for each text, such as stars, a language model's mark or a probability.

    It is a ridge regression on the features of `TransferClassifier`, and adapts to an unlabelled target in
    the same way. Its predictions stay between the lowest and the highest score that it was fitted on.

    Parameters
    ----------
    representation : "auto", transformer or None, default="auto"
        What is learned without scores. For texts or terms, "auto" is a folded mSDA.
    vectorizer : "auto" or transformer, default="auto"
        What turns documents into a matrix. "auto" takes words and pairs of words, and keeps negations.
    C : "auto", float or list of float, default="auto"
        The inverse of the regularisation: `Ridge`'s `alpha` is 1 / (2 C). A list is searched by
        cross-validation on the source. So is "auto", except on words, where a fixed value travels better.
    self_training : "auto" or bool, default="auto"
        Whether to train further on the model's own scores for the target. "auto" does so if the target has
        100 documents, and validation is better than chance.
    vectors : str, path, mapping, object or None, default=None
        Gives each word a meaning from elsewhere, during `fit` alone, as in `TransferClassifier`.
    device : str, default="cpu"
        "cpu", "cuda" or "cuda:N", for the representation and for pretrained models.
    n_threads : int or None, default=None
        None uses every core.
    random_state : int, generator or None, default=None
        A seed repeats its result.
    verbose : bool, default=False
        Show progress.

    Attributes
    ----------
    vectorizer_, representation_ : fitted transformers or None
    C_ : float
    validation_score_ : float
        The cross-validated correlation (Pearson's) with the source's scores, before self-training.
    self_trained_ : bool
    text_columns_ : tuple of str
        The columns that the command line read the texts from, and looks for in the files that it scores.
    diagnostics_ : list of Diagnostic
        Each reason to distrust this fit, with its cure. A sound fit can have some too, which are only
        remarks and are not raised as warnings.
    n_features_in_ : int
        Only for a matrix or a table.

    Examples
    --------
    >>> from fastsda import TransferRegressor
    >>> stars = {"awful": 1, "fair": 3, "superb": 5}
    >>> texts = [f"{word} item {n}" for word in stars for n in range(40)]
    >>> model = TransferRegressor(random_state=0).fit(texts, [stars[text.split()[0]] for text in texts])
    >>> model.predict(["superb item", "fair item", "awful item"]).round().tolist()
    [5.0, 3.0, 1.0]
    """

    def __init__(
        self,
        *,
        representation: BaseEstimator | Literal["auto"] | None = "auto",
        vectorizer: BaseEstimator | Literal["auto"] = "auto",
        C: CLike = "auto",
        self_training: bool | Literal["auto"] = "auto",
        vectors: str | os.PathLike[str] | object | None = None,
        device: str = "cpu",
        n_threads: int | None = None,
        random_state: RandomStateLike = None,
        verbose: bool = False,
    ) -> None:
        self.representation = representation
        self.vectorizer = vectorizer
        self.C = C
        self.self_training = self_training
        self.vectors = vectors
        self.device = device
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: DocumentsLike,
        y: ArrayLike,
        *,
        X_target: Pooled | None = None,
        X_unlabeled: Pooled | None = None,
        sample_weight: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
    ) -> Self:
        """Learn from scored documents, and adapt to unscored ones.

        `y` has a finite number for each document. The other arguments are those of `TransferClassifier.fit`.
        If the result should not be trusted, a `TransferWarning` says why.

        Examples
        --------
        >>> from fastsda import TransferRegressor
        >>> from fastsda.datasets import make_reviews
        >>> books, kitchen = make_reviews(300, domains=["books", "kitchen"], random_state=0).values()
        >>> model = TransferRegressor(random_state=0)
        >>> model.fit(books.X_train, 1 + 4 * books.y_train, X_target=kitchen.X_train).diagnostics_
        []
        """
        self._fit(X, y, X_target, X_unlabeled, sample_weight, sample_domain)
        warn_of(diagnostic for diagnostic in self.diagnostics_ if diagnostic.code not in NOTES)
        return self

    def predict(self, X: DocumentsLike, *, sample_domain: ArrayLike | None = None) -> np.ndarray:
        """The score of each document.

        A text with no known word gets the target's estimated mean or, without a target, the source's.

        Examples
        --------
        >>> from fastsda import TransferRegressor
        >>> texts = [f"{word} {n}" for word in ("good", "bad") for n in range(30)]
        >>> TransferRegressor().fit(texts, [5] * 30 + [1] * 30).predict(["qwzx"]).round(2).tolist()
        [3.0]
        """
        return self._current_model().predict(self._read(X, reset=False))

    def score(
        self,
        X: DocumentsLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        sample_domain: ArrayLike | None = None,
    ) -> float:
        """The coefficient of determination, R². Rows with a negative `sample_domain` are left out.

        Examples
        --------
        >>> from fastsda import TransferRegressor
        >>> texts = [f"{word} {n}" for word in ("good", "bad") for n in range(30)]
        >>> TransferRegressor().fit(texts, [5] * 30 + [1] * 30).score(["good", "bad"], [5, 1]) > 0.9
        True
        """
        predictions, truth, weights, _ = split_by_domain(self.predict(X), y, sample_weight, sample_domain)
        n_rows = len(predictions)
        return float(
            r2_score(read_scores(truth, n_rows), predictions, sample_weight=read_weights(weights, n_rows))
        )

    def explain(self, X: DocumentsLike, top: int = 10) -> list[list[tuple[str, float]]]:
        """For each document, the terms that moved its score most, as (term, effect), largest first.

        Effects are in the units of the scores. In the default model for texts, a document's effects add up to
        its prediction, less a constant, until that nears an end of the scale and flattens.

        Examples
        --------
        >>> from fastsda import TransferRegressor
        >>> texts = [f"{word} {n}" for word in ("good", "bad") for n in range(30)]
        >>> model = TransferRegressor().fit(texts, [5] * 30 + [1] * 30)
        >>> [(term, effect < 0) for term, effect in model.explain(["A BAD pan."], top=1)[0]]
        [('bad', True)]
        """
        check_count("top", top)
        return self._current_model().explain(self._read(X, reset=False), top)

    def _source(self, documents: Any, y: Any, sample_weight: Any) -> Source:
        return Source.of_scores(documents, y, sample_weight)

    def _current_model(self) -> Model:
        model = self._fitted
        return model if model.n_threads == self.n_threads else replace(model, n_threads=self.n_threads)
