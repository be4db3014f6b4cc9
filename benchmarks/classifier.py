"""TransferClassifier on matrices, and on many documents."""

import warnings
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import scipy.sparse as sp
from harness import all_rows, alone, amazon4, main, seconds
from other_data import Rows

from fastsda import TransferClassifier, TransferWarning
from fastsda.datasets import fetch_amazon25


def matrices() -> None:
    """amazon4: train on the source's 2,000, test on the target's test part; all rows serve unlabelled."""
    domains = amazon4()
    for prior in (None, {0: 0.5, 1: 0.5}):
        scores = []
        for source, target in permutations(domains, 2):
            s, t = domains[source], domains[target]
            others = {name: d for name, d in domains.items() if name not in (source, target)}
            model = TransferClassifier(target_prior=prior, random_state=0).fit(
                s.X_train,
                s.y_train,
                X_target=all_rows({target: t}),
                X_unlabeled=sp.vstack([s.X_test, all_rows(others)]),
            )
            scores.append(100 * model.score(t.X_test, t.y_test))
        print(
            f"target_prior={prior}: mean {np.mean(scores):.2f}, pairs {np.round(scores, 1).tolist()}",
            flush=True,
        )


def _fit(source: Rows, target: Any, **options: Any) -> TransferClassifier:
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        return TransferClassifier(random_state=0, **options).fit(*source, X_target=target)


def many_documents() -> None:
    """amazon25's reviews, each fit in a new process. Beyond 88,300, the unlabelled ones repeat."""
    for n_source, n_target in [(2000, 2000), (20_000, 20_000), (20_000, 180_000)]:
        time, peak = alone(_fit_many, n_source, n_target)
        print(f"{n_source:,} labelled and {n_target:,} unlabelled: {time:.2f} s, peak memory {peak:.2f} GB")


def _fit_many(n_source: int, n_target: int) -> float:
    domains = fetch_amazon25().values()
    rows = Rows.of(
        [text for d in domains for text in d.X_train], np.concatenate([d.y_train for d in domains])
    )
    source, rest = rows.split(n_source, np.random.default_rng(0))
    others = [*rest.X, *(text for d in domains for text in d.X_unlabeled or [])]
    return seconds(partial(_fit, source, [others[row % len(others)] for row in range(n_target)]), 3)


if __name__ == "__main__":
    main(__doc__, matrices, many_documents)
