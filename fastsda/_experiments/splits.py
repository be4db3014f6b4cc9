"""Running a method on each of several splits of the benchmark. See `protocol` for what an outcome holds."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np
from sklearn.base import BaseEstimator, clone

from fastsda._experiments import data, protocol
from fastsda._experiments.data import Domains
from fastsda._experiments.protocol import Outcome
from fastsda._experiments.study import Study


class Splits:
    """Each method returns the mean outcome, with every split's own outcome under `splits`."""

    def __init__(self, study: Study, splits: Sequence[Domains], suffix: str = "") -> None:
        """`suffix` tells these splits' steps from those of others in the same study."""
        self._study = study
        self._splits = splits
        self._suffix = suffix

    def each(self, name: str, outcome: Callable[[Study, Domains], Outcome]) -> Outcome:
        study = self._study
        return _mean([study.step(step, outcome, study, domains) for step, domains in self._named(name)])

    def adapted(self, name: str, method: type) -> Outcome:
        """A classifier that adapts to each target."""
        return _mean(
            [
                protocol.pairs_outcome(self._study, step, domains, method, with_test=False)
                for step, domains in self._named(name)
            ]
        )

    def shared(self, name: str, model: BaseEstimator) -> Outcome:
        """One representation for all the domains."""
        study = self._study
        refit = self._study.scale.refit

        @lru_cache(maxsize=1)
        def fitted(split: int) -> tuple[BaseEstimator, float]:
            domains = self._splits[split]
            fresh = clone(model)
            rows = data.stacked(domains, with_test=False) if refit else data.unlabelled(domains)
            return fresh, protocol.timed(fresh.fit, rows)

        def outcome(split: int) -> Outcome:
            return protocol.fitted_outcome(study, self._splits[split], *fitted(split if refit else 0))

        return _mean([study.step(step, outcome, split) for split, (step, _) in enumerate(self._named(name))])

    def paired(self, name: str, model: BaseEstimator) -> Outcome:
        """One for each pair of domains. An in-domain error is the mean over the domain's pairs."""
        names = list(self._splits[0])
        errors = np.zeros((len(self._splits), len(names), len(names)))
        pairs = []
        for (i, a), (j, b) in combinations(enumerate(names), 2):
            both = Splits(self._study, [{a: split[a], b: split[b]} for split in self._splits], self._suffix)
            pairs.append(both.shared(f"{name}, {a} and {b}", model)["splits"])
            errors[:, [[i], [j]], [i, j]] += [outcome["errors"] for outcome in pairs[-1]]
        errors /= np.where(np.eye(len(names)), len(names) - 1, 1)
        by_split = zip(zip(*pairs, strict=True), errors.tolist(), strict=True)
        return _mean([_averages(outcomes) | {"errors": table} for outcomes, table in by_split])

    def _named(self, name: str) -> list[tuple[str, Domains]]:
        return [(f"{name}{self._suffix}, split {k}", domains) for k, domains in enumerate(self._splits, 1)]


def _averages(outcomes: Sequence[Outcome]) -> Outcome:
    return {key: np.mean([outcome[key] for outcome in outcomes], axis=0).tolist() for key in outcomes[0]}


def _mean(outcomes: Sequence[Outcome]) -> Outcome:
    return _averages(outcomes) | {"splits": outcomes}
