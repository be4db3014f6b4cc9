"""Structural correspondence learning."""

import numpy as np

from fastsda._classifier.features import presence
from fastsda._input.parameters import check_count, check_number
from fastsda._utils.types import CLike, RandomStateLike
from fastsda.baselines._base import AdaptationTask, Baseline
from fastsda.baselines._pivots import (
    augmented,
    best_shared_terms,
    count_documents_with,
    input_weights,
    leading_components,
    mutual_information,
    pivot_predictors,
)


class SCL(Baseline):
    """Structural correspondence learning, with pivots chosen by mutual information (Blitzer et al. 2007).

    Pivots are terms that both domains use and that tell most about the source's labels. Each is predicted
    from the presence of every other term, on all documents. Terms that predict the same pivots correspond,
    so the leading singular vectors of the predictors' positive weights give features that carry across
    domains. A linear SVM is trained on them beside the input.

    It was checked against Prettenhofer's `nut` package and a textbook, but its defaults and scaling were not.
    The predictors are ridge regressions, not Huber's, and the correction with target labels is left out.

    Parameters
    ----------
    n_pivots : int, default=1000
        Fewer are used if fewer terms are shared, and never more than half of all terms.
    n_components : int, default=50
    min_df : int, default=5
        The fewest documents of each domain that must hold a pivot.
    scale : float, default=1.0
        The mean L1 norm of the new features, over that of the input.
    C : "auto", float or list of float, default="auto"
        The SVM's inverse regularisation, chosen by cross-validation on the source.
    n_threads : int or None, default=None
    random_state : int, generator or None, default=None

    Attributes
    ----------
    pivots_ : ndarray
        Column indices.
    components_ : ndarray of shape (components, features)
    classes_, coef_, intercept_, C_, vectorizer_
        `coef_` weighs the input's columns, with the components folded in.

    Notes
    -----
    The paper's body was not available. The choice of pivots, the masking of each from its own predictor and
    the singular vectors were checked against Prettenhofer's `nut` package, which also credits the dropping
    of negative weights to Blitzer et al. (2006). The defaults and the scaling are unchecked.

    There, the predictors minimise the modified Huber loss by stochastic descent. Here they are ridge
    regressions, which one factorisation solves together; the two losses agree for margins between -1 and 1.
    The paper's correction of the components with a few target labels is left out.

    Accounts differ on whether a pivot is predicted from the other pivots too; here it is. Only the labelled
    rows count towards a term's `min_df` in the source.

    Examples
    --------
    >>> from fastsda.baselines import SCL
    >>> from fastsda.datasets import make_reviews
    >>> data = make_reviews(200, domains=["books", "kitchen"], n_unlabeled=200, random_state=0)
    >>> books, kitchen = data.values()
    >>> model = SCL(n_components=5, random_state=0)
    >>> model = model.fit(books.X_train, books.y_train, X_target=kitchen.X_unlabeled)
    >>> len(model.components_)
    5
    >>> model.predict(kitchen.X_test).shape
    (400,)
    """

    def __init__(
        self,
        *,
        n_pivots: int = 1000,
        n_components: int = 50,
        min_df: int = 5,
        scale: float = 1.0,
        C: CLike = "auto",
        n_threads: int | None = None,
        random_state: RandomStateLike = None,
    ) -> None:
        self.n_pivots = n_pivots
        self.n_components = n_components
        self.min_df = min_df
        self.scale = scale
        self.C = C
        self.n_threads = n_threads
        self.random_state = random_state

    def _check_parameters(self) -> None:
        for name in ("n_pivots", "n_components", "min_df"):
            check_count(name, getattr(self, name))
        check_number("scale", self.scale, positive=True)

    def _adapt(self, task: AdaptationTask) -> tuple[np.ndarray, np.ndarray]:
        self._fit_components(task)
        model = self._fit_on_source(task, augmented(task.source, self.components_))
        return input_weights(model, self.components_)

    def _fit_components(self, task: AdaptationTask) -> None:
        information = mutual_information(task.source, task.costs, count_absence=True)
        self.pivots_ = best_shared_terms(task, information, self.n_pivots, self.min_df)
        links = np.zeros((task.X.shape[1], len(self.pivots_)))
        if len(self.pivots_):
            used = np.flatnonzero(count_documents_with(task.X))
            present = presence(task.X[:, used]).astype(np.float64)
            links[used] = pivot_predictors(task.backend, present, np.searchsorted(used, self.pivots_))
        self.components_ = leading_components(task, np.maximum(links, 0), self.n_components, self.scale)
