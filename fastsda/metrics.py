"""Measures of transfer, from sections 4.2 and 4.3 of Glorot, Bordes and Bengio (2011).

`errors[s, t]` is the test error on domain t of a classifier trained on domain s, as
`fastsda.evaluation.transfer_matrix` gives it. The baseline is a linear SVM on the raw features, of which
only the in-domain errors matter, so `baseline_errors` may be its whole matrix or just the diagonal.
"""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from fastsda._input.documents import join_documents
from fastsda._input.labels import encode_labels
from fastsda._input.matrix import canonical
from fastsda._input.parameters import check_count, draw_seed
from fastsda._linear import LinearClassifier, assign_folds, duplicate_groups
from fastsda._linear.selection import select_features
from fastsda._utils.types import Block, MatrixLike, RandomStateLike

__all__ = ["feature_reuse", "in_domain_ratio", "proxy_a_distance", "transfer_loss", "transfer_ratio"]


def transfer_loss(errors: ArrayLike, baseline_errors: ArrayLike) -> np.ndarray:
    """How much each source loses on each target, against the baseline trained within that target.

    It is the difference of the two errors, so a negative loss is a gain.

    Examples
    --------
    >>> from fastsda.metrics import transfer_loss
    >>> transfer_loss([[0.125, 0.5], [0.25, 0.25]], [0.25, 0.25]).tolist()
    [[-0.125, 0.25], [0.0, 0.0]]
    """
    errors, in_domain = _checked(errors, baseline_errors)
    return errors - in_domain


def transfer_ratio(errors: ArrayLike, baseline_errors: ArrayLike) -> float:
    """Each transfer error divided by the baseline's error within the target, averaged over the pairs.

    Lower is better. At 1, training on another domain is as good as the baseline trained on the target.

    Examples
    --------
    >>> from fastsda.metrics import transfer_ratio
    >>> transfer_ratio([[0.125, 0.5], [0.25, 0.25]], [0.25, 0.25])
    1.5
    """
    ratios = _ratios(errors, baseline_errors)
    if len(ratios) < 2:
        raise ValueError("A transfer ratio needs at least two domains.")
    return float(ratios[~np.eye(len(ratios), dtype=bool)].mean())


def in_domain_ratio(errors: ArrayLike, baseline_errors: ArrayLike) -> float:
    """Each domain's own error divided by the baseline's, averaged over the domains. Lower is better.

    Examples
    --------
    >>> from fastsda.metrics import in_domain_ratio
    >>> in_domain_ratio([[0.125, 0.5], [0.25, 0.25]], [0.25, 0.25])
    0.75
    """
    return float(_ratios(errors, baseline_errors).diagonal().mean())


def proxy_a_distance(
    X_source: MatrixLike,
    X_target: MatrixLike,
    *,
    n_threads: int | None = None,
    random_state: RandomStateLike = 0,
) -> float:
    """How well a linear SVM tells two matrices' rows apart: from 0, not at all, to 2, always.

    It is 2 (1 - 2 e) for the SVM's cross-validated error e, with both domains given equal weight.

    Examples
    --------
    >>> import numpy as np
    >>> from fastsda.metrics import proxy_a_distance
    >>> X = np.random.default_rng(0).normal(size=(400, 3))
    >>> proxy_a_distance(X[:200], X[200:]) < 0.3
    True
    >>> proxy_a_distance(X[:200], X[200:] + 10)
    2.0
    """
    source, target = canonical(X_source), canonical(X_target)
    sizes = np.array([source.shape[0], target.shape[0]])
    if sizes.min() < 5:
        raise ValueError(f"Each domain needs at least 5 rows, one for each fold; got {sizes.min()}.")
    X = join_documents([source, target])
    domains = np.repeat([0, 1], sizes)
    folds = assign_folds(domains, duplicate_groups(X), draw_seed(random_state))
    _, held_out = LinearClassifier(n_threads=n_threads).fit(
        [X], domains, (sizes.mean() / sizes)[domains], folds
    )
    return max(0.0, 2 * (2 * held_out.accuracy - 1))


def feature_reuse(
    domains: Mapping[str, tuple[MatrixLike, ArrayLike]], *, n_selected: int = 100
) -> np.ndarray:
    """How many features serve how many sentiment tasks, and how many domain-recognition tasks.

    An L1-regularised linear SVM selects features for each task: telling each pair of domains apart, and
    predicting the label in each domain and in all together. Where a representation disentangles the two
    kinds of task, the counts lie in the first row and the first column.

    The paper does not say how sparse its SVMs are, and the same C means different things for different
    features. So here every task has the same budget. Its features are standardised and its classes weighted
    equally, its penalty is lowered in steps of a seventh until the SVM uses `n_selected` features, and any
    beyond that number, those of least weight, are dropped. Representations of equal width then differ only
    in how much their selections overlap. A task uses fewer if it needs no more at a thousandth of the
    penalty that selects nothing.

    Parameters
    ----------
    domains : mapping of str to (matrix, labels)
        Two or more, with the same columns and the same two classes.
    n_selected : int, default=100
        The number of features for each task. Keep it well below the number of columns.

    Returns
    -------
    counts : ndarray of int, of shape (k + 2, k (k - 1) / 2 + 1) for k domains
        `counts[n, m]` features are used by exactly n sentiment tasks and m domain-recognition tasks.

    Examples
    --------
    Here the first column gives the label away, and the second the domain.

    >>> import numpy as np
    >>> from fastsda.metrics import feature_reuse
    >>> y = np.arange(40) % 2
    >>> books, kitchen = (np.column_stack([y, np.full(40, domain)]) for domain in (0, 1))
    >>> counts = feature_reuse({"books": (books, y), "kitchen": (kitchen, y)}, n_selected=1)
    >>> np.argwhere(counts).tolist()  # (sentiment tasks, domain tasks) of the two features
    [[0, 1], [3, 0]]
    """
    check_count("n_selected", n_selected)
    matrices, labels = _read_domains(domains)
    sentiment = [select_features(X, y, n_selected) for X, y in zip(matrices, labels, strict=True)]
    sentiment.append(select_features(join_documents(matrices), np.concatenate(labels), n_selected))
    recognition = [
        select_features(join_documents([a, b]), np.repeat([0, 1], [a.shape[0], b.shape[0]]), n_selected)
        for a, b in combinations(matrices, 2)
    ]
    counts = np.zeros((len(sentiment) + 1, len(recognition) + 1), np.int64)
    np.add.at(counts, (np.sum(sentiment, axis=0), np.sum(recognition, axis=0)), 1)
    return counts


def _read_domains(
    domains: Mapping[str, tuple[MatrixLike, ArrayLike]],
) -> tuple[list[Block], list[np.ndarray]]:
    if not (
        isinstance(domains, Mapping)
        and len(domains) >= 2
        and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in domains.values())
    ):
        raise ValueError("domains must map two or more names to (features, labels) pairs.")
    matrices, labels, kinds = [], [], []
    for name, (X, y) in domains.items():
        try:
            matrices.append(canonical(X))
            classes, positions = encode_labels(y, matrices[-1].shape[0])
        except ValueError as error:
            raise ValueError(f"In domain {name!r}: {error}") from error
        labels.append(positions)
        kinds.append((matrices[-1].shape[1], classes.tolist()))
        if len(classes) != 2 or kinds[-1] != kinds[0]:
            raise ValueError(
                f"Domain {name!r} has {kinds[-1][0]} features and the classes {kinds[-1][1]!r:.60}. Give "
                "every domain the same features and the same two classes."
            )
    return matrices, labels


def _ratios(errors: ArrayLike, baseline_errors: ArrayLike) -> np.ndarray:
    errors, in_domain = _checked(errors, baseline_errors)
    if not in_domain.all():
        raise ValueError(
            "The baseline makes no error in one domain, so a ratio to it is undefined. Use transfer_loss, "
            "or a larger test set."
        )
    return errors / in_domain


def _checked(errors: ArrayLike, baseline_errors: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    errors, baseline = np.asarray(errors, np.float64), np.asarray(baseline_errors, np.float64)
    if errors.ndim != 2 or not 0 < len(errors) == errors.shape[1]:
        raise ValueError(f"errors must be a square matrix, sources by targets; got shape {errors.shape}.")
    if baseline.shape not in (errors.shape, errors.shape[:1]):
        raise ValueError(
            f"baseline_errors must cover the same {len(errors)} domains; got shape {baseline.shape}."
        )
    in_domain = baseline.diagonal() if baseline.ndim == 2 else baseline
    if not all(((values >= 0) & np.isfinite(values)).all() for values in (errors, in_domain)):
        raise ValueError("Errors must be finite and not negative.")
    return errors, in_domain
