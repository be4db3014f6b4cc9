"""TransferClassifier on matrices."""

from itertools import permutations

import numpy as np
import scipy.sparse as sp
from harness import all_rows, amazon4, main

from fastsda import TransferClassifier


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


if __name__ == "__main__":
    main(__doc__, matrices)
