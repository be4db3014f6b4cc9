"""Spectral feature alignment."""

import numpy as np

from fastsda._classifier.features import presence
from fastsda._input.parameters import check_count, check_number
from fastsda._utils.memory import Need, require_memory
from fastsda._utils.types import CLike, RandomStateLike
from fastsda.baselines._base import AdaptationTask, Baseline
from fastsda.baselines._pivots import (
    augmented,
    best_shared_terms,
    input_weights,
    leading_components,
    mutual_information,
)


class SFA(Baseline):
    """Spectral feature alignment (Pan et al. 2010).

    The terms whose presence tells least about the domain are domain-independent, and serve as pivots. A
    bipartite graph links every other term to them by the number of documents that hold both. The graph's
    spectral embedding clusters the domain-specific terms, and a linear SVM is trained on the clusters beside
    the input.

    It was checked against Bollegala's implementation and a textbook, but its defaults were not. Terms are
    linked within whole documents, and pivots are ranked on the source's labelled rows alone.

    Parameters
    ----------
    n_pivots : int, default=500
        The number of domain-independent terms. Fewer are used if fewer terms are shared, and never more
        than half of all terms.
    n_components : int, default=100
    min_df : int, default=5
        The fewest documents of each domain that must hold a pivot.
    scale : float, default=0.6
        The mean L1 norm of the new features, over that of the input.
    C : "auto", float or list of float, default="auto"
        The SVM's inverse regularisation, chosen by cross-validation on the source.
    n_threads : int or None, default=None
    random_state : int, generator or None, default=None

    Attributes
    ----------
    pivots_ : ndarray
        Column indices. Without a target, they are the most common terms.
    components_ : ndarray of shape (components, features)
    classes_, coef_, intercept_, C_, vectorizer_
        `coef_` weighs the input's columns, with the components folded in.

    Notes
    -----
    The paper was not available. The graph, its normalisation and the embedding were checked against
    Bollegala's implementation, which ranks pivots by another measure and drops rare links. There a constant,
    gamma, multiplies the new features as they are; `scale` is relative to the input, as in `SCL`.

    Ranking pivots by their mutual information with the domain follows a textbook's account of the paper.
    That uses all the source's rows, and this only the labelled ones, because `X_unlabeled` may be from any
    domain. A link counts whole documents, never a window of words. The defaults are unchecked.

    Examples
    --------
    >>> from fastsda.baselines import SFA
    >>> from fastsda.datasets import make_reviews
    >>> data = make_reviews(200, domains=["books", "kitchen"], n_unlabeled=200, random_state=0)
    >>> books, kitchen = data.values()
    >>> model = SFA(n_components=5, random_state=0)
    >>> model = model.fit(books.X_train, books.y_train, X_target=kitchen.X_unlabeled)
    >>> len(model.components_)
    5
    >>> model.predict(kitchen.X_test).shape
    (400,)
    """

    def __init__(
        self,
        *,
        n_pivots: int = 500,
        n_components: int = 100,
        min_df: int = 5,
        scale: float = 0.6,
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
        self.pivots_ = best_shared_terms(task, -_domain_dependence(task), self.n_pivots, self.min_df)
        require_memory(Need(24 * task.X.shape[1] * len(self.pivots_), "the graph", "keep fewer terms"))
        present = presence(task.X)
        links = (present.T @ present[:, self.pivots_]).toarray().astype(np.float64)
        links[self.pivots_] = 0
        # The singular vectors of this block are the eigenvectors of the whole normalised bipartite graph.
        links /= np.sqrt(np.maximum(np.outer(links.sum(axis=1), links.sum(axis=0)), 1))
        self.components_ = leading_components(task, links, self.n_components, self.scale)
        model = self._fit_on_source(task, augmented(task.source, self.components_))
        return input_weights(model, self.components_)


def _domain_dependence(task: AdaptationTask) -> np.ndarray:
    if not task.n_target:
        return np.zeros(task.X.shape[1])
    domains = np.repeat(np.eye(2), [task.n_source, task.n_target], axis=0)
    return mutual_information(task.source_and_target, domains, count_absence=False)
