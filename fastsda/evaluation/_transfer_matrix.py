"""Train on each domain, and test on every domain."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.base import BaseEstimator

from fastsda._input.parameters import check_choice, draw_seed, is_auto
from fastsda._linear import LinearClassifier, check_C
from fastsda._utils.types import CLike, RandomStateLike
from fastsda.datasets import Domain
from fastsda.evaluation._inputs import (
    check_method,
    is_classifier_method,
    read_domains,
    takes_documents,
    vectorised,
)
from fastsda.evaluation._pairs import classifier_results, representation_results


@dataclass(frozen=True, eq=False)
class TransferMatrix:
    """The outcome of `transfer_matrix`. Each array has a row for each source and a column for each target.

    Attributes
    ----------
    domains : list of str
        The names, in the order of the rows and columns.
    errors : ndarray
        Test errors, from 0 to 1. The diagonal holds those within one domain.
    validation_errors : ndarray
        Errors of five-fold cross-validation on the source's training rows, by which settings may fairly be
        chosen. A classifier is validated once for each source, as it is fitted for the diagonal.
    representation_seconds : ndarray
        The time to fit and apply the representation that the pair used. A shared one is fitted only once.
        It is zero for a classifier.
    classifier_seconds : ndarray
        The time to choose C and fit the SVM that the pair used. For a classifier, it is the time of the one
        `fit` that was tested, without the validation.

    Examples
    --------
    >>> from fastsda.datasets import make_reviews
    >>> from fastsda.evaluation import transfer_matrix
    >>> domains = make_reviews(200, domains=["books", "kitchen"], n_unlabeled=0, random_state=0)
    >>> matrix = transfer_matrix(domains)
    >>> matrix.domains, matrix.errors.shape
    (['books', 'kitchen'], (2, 2))
    >>> print(matrix.errors[0, 1] > matrix.errors[1, 1])  # on kitchen reviews, training on books is worse
    True
    """

    domains: list[str]
    errors: np.ndarray
    validation_errors: np.ndarray
    representation_seconds: np.ndarray
    classifier_seconds: np.ndarray

    @property
    def mean_transfer_error(self) -> float:
        """The mean error over pairs of different domains.

        Examples
        --------
        >>> import numpy as np
        >>> from fastsda.evaluation import TransferMatrix
        >>> errors = np.array([[0.1, 0.25], [0.5, 0.1]])
        >>> TransferMatrix(["books", "kitchen"], errors, *np.zeros((3, 2, 2))).mean_transfer_error
        0.375
        """
        return float(self.errors[~np.eye(len(self.domains), dtype=bool)].mean())


def transfer_matrix(
    domains: Mapping[str, Domain],
    representation: BaseEstimator | None = None,
    *,
    shared: bool = True,
    fit_on_test: bool = True,
    vectorizer: BaseEstimator | Literal["passthrough"] | None = None,
    C: CLike = "auto",
    n_threads: int | None = None,
    random_state: RandomStateLike = 0,
) -> TransferMatrix:
    """Measure how well a method transfers, by training it on each domain and testing it on every domain.

    Parameters
    ----------
    domains : mapping of str to Domain
        Texts, ``{term: count}`` mappings or matrices, as `fastsda.datasets` returns them.
    representation : transformer, classifier or None
        The method to measure, which is cloned. A transformer is fitted without labels, and a squared-hinge
        linear SVM is trained on its output, as in the papers. None is that SVM on the raw features.

        A classifier is trained on each source in place of the SVM. If its `fit` takes `X_target`, it is
        trained for each pair, and gets the target's rows there without their labels. On the diagonal, it
        gets the domain's rows other than those that it trains on.
    shared : bool, default=True
        Whether a fit sees the unlabelled rows of all the domains, or only those of its pair. A transformer
        is then fitted once, or once for each pair, in which case the diagonal is the mean over the pairs
        that include the domain. A classifier gets the rows from outside the target as `X_unlabeled`, if its
        `fit` takes that.
    fit_on_test : bool, default=True
        Whether the test rows are among those that a fit sees without labels, as in Chen et al. 2012. The
        training rows and the unlabelled ones always are. Pass False to score on unseen rows.
    vectorizer : transformer, "passthrough" or None
        Turns documents into a matrix, and is fitted once on all the domains. With None, a method that takes
        documents, such as `TransferClassifier` or a pipeline with a vectoriser, gets them as they are. Any
        other gets the papers' features: the presence of the 5,000 most frequent terms. Use "passthrough"
        for an estimator that takes documents but whose scikit-learn tags do not say so.
    C : "auto", float or list of float, default="auto"
        For the SVM, chosen by five-fold cross-validation on the source. "auto" tries a range that suits the
        features, and takes the lowest value that is within half a standard error of the best.
    n_threads : int or None
        For the SVM.
    random_state : int, generator or None, default=0
        Seeds the folds. The method keeps its own `random_state`.

    Returns
    -------
    TransferMatrix

    Examples
    --------
    >>> from fastsda import MSDA
    >>> from fastsda.datasets import make_reviews
    >>> from fastsda.evaluation import transfer_matrix
    >>> domains = make_reviews(200, domains=["books", "kitchen"], n_unlabeled=200, random_state=0)
    >>> raw = transfer_matrix(domains, fit_on_test=False)
    >>> adapted = transfer_matrix(domains, MSDA(rank=16, random_state=0), fit_on_test=False)
    >>> adapted.mean_transfer_error < raw.mean_transfer_error
    True
    """
    splits = read_domains(domains)
    seed = draw_seed(random_state)
    check_method(representation)
    check_C(C)
    if is_classifier_method(representation) and not is_auto(C):
        raise ValueError("C is for the SVM on a representation. Set it on the classifier instead.")
    if isinstance(vectorizer, str):
        check_choice("vectorizer, unless it is a transformer or None,", vectorizer, ["passthrough"])
    elif vectorizer is not None or not takes_documents(representation):
        splits = vectorised(splits, vectorizer, fit_on_test)

    if is_classifier_method(representation):
        results = classifier_results(
            splits, representation, shared=shared, fit_on_test=fit_on_test, seed=seed
        )
    else:
        svm = LinearClassifier(C=C, n_threads=n_threads)
        results = representation_results(
            splits, representation, svm, shared=shared, fit_on_test=fit_on_test, seed=seed
        )
    n = len(splits)
    totals = np.zeros((4, n, n))
    counts = np.zeros((n, n))
    for source, target, *measures in results:
        totals[:, source, target] += measures
        counts[source, target] += 1
    return TransferMatrix(list(domains), *(totals / counts))
