"""Running a method over every pair of domains, as the papers do.

An outcome holds the test `errors`, sources by targets, and the `seconds` of training. A representation's
also holds its mean in-domain `validation_error`, by which alone settings are chosen.
"""

import warnings
from collections.abc import Callable, Iterable
from itertools import permutations
from time import perf_counter
from typing import Any, ParamSpec, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from fastsda._experiments.data import Domains, stacked, without_unused_terms
from fastsda._experiments.study import SEED, Study
from fastsda._input.documents import join_documents
from fastsda._model import TransferWarning
from fastsda._msda import MSDA
from fastsda._sda import SDA
from fastsda.baselines import TransductiveSVM
from fastsda.evaluation import transfer_matrix

P = ParamSpec("P")
Outcome: TypeAlias = dict[str, Any]


def msda(study: Study, noise: float, n_layers: int) -> MSDA:
    """As in Chen's scripts, the classifier sees the input beside every layer."""
    size = study.scale.n_features
    outputs = list(range(n_layers + 1))
    return MSDA(
        noise=noise, n_layers=n_layers, output_layers=outputs, n_pivots=size, block_size=size, **study.common
    )


def sda(study: Study, noise: float, **changes: object) -> SDA:
    scale = study.scale
    model = SDA(hidden_layer_sizes=(scale.units,), noise=noise, max_epochs=scale.epochs, **study.common)
    model.set_params(n_sampled=scale.n_sampled, n_pivots=scale.n_features, block_size=scale.n_features)
    return model.set_params(**{"batch_size": scale.batch_size} | changes)


def svm_outcome(
    study: Study, domains: Domains, representation: BaseEstimator | None = None, **options: Any
) -> Outcome:
    """A linear SVM on the representation. The options are those of `transfer_matrix`."""
    matrix = transfer_matrix(domains, representation, n_threads=study.n_threads, random_state=SEED, **options)
    return {
        "errors": matrix.errors,
        "validation_error": matrix.validation_errors.diagonal().mean(),
        "seconds": matrix.representation_seconds.mean(),
    }


def fitted_outcome(study: Study, domains: Domains, representation: BaseEstimator, seconds: float) -> Outcome:
    return svm_outcome(study, domains, FrozenEstimator(representation)) | {"seconds": seconds}


def shared_outcome(
    study: Study, domains: Domains, representation: BaseEstimator, with_test: bool = True
) -> Outcome:
    """One representation for all the domains. Only its `fit` is timed."""
    seconds = timed(representation.fit, stacked(domains, with_test=with_test))
    return fitted_outcome(study, domains, representation, seconds)


def pairs_outcome(study: Study, name: str, domains: Domains, method: type, with_test: bool) -> Outcome:
    """A classifier that adapts to each target. It has no diagonal, and its time is for all the pairs.

    Without their labels, it gets all the rows of the pair that a representation would be fitted on.
    """

    def run(source: str, target: str) -> tuple[float, float]:
        s, t = without_unused_terms({source: domains[source], target: domains[target]}).values()
        spare = stacked({source: s}, with_test=with_test)[len(s.y_train) :]
        model = method(n_threads=study.n_threads, random_state=SEED)
        with warnings.catch_warnings(action="ignore", category=TransferWarning):  # the test error will tell
            seconds = timed(
                model.fit,
                s.X_train,
                s.y_train,
                X_target=stacked({target: t}, with_test=with_test),
                X_unlabeled=spare if spare.shape[0] else None,
            )
        return 1 - model.score(t.X_test, t.y_test), seconds

    errors = np.zeros((len(domains), len(domains)))
    times = []
    for (row, source), (column, target) in permutations(enumerate(domains), 2):
        errors[row, column], seconds = study.step(f"{name}, {source} to {target}", run, source, target)
        times.append(seconds)
    return {"errors": errors.tolist(), "seconds": len(times) * float(np.median(times))}


def transductive_outcome(study: Study, domains: Domains) -> Outcome:
    """Glorot's T-SVM: one fit for each source, whose unlabelled rows are the other domains' training sets."""
    errors = []
    seconds = 0.0
    for source, s in domains.items():
        others = join_documents([d.X_train for name, d in domains.items() if name != source])
        model = TransductiveSVM(n_threads=study.n_threads, random_state=SEED)
        seconds += timed(model.fit, s.X_train, s.y_train, X_target=others)
        errors.append([1 - model.score(t.X_test, t.y_test) for t in domains.values()])
    return {"errors": errors, "seconds": seconds}


def best_noise(study: Study, name: str, noises: Iterable[float], run: Callable[[float], Outcome]) -> Outcome:
    outcomes = [study.step(f"{name}, noise {noise}", run, noise) | {"noise": noise} for noise in noises]
    return min(outcomes, key=lambda outcome: outcome["validation_error"])


def mean_transfer_error(outcome: Outcome) -> float:
    errors = np.array(outcome["errors"])
    return float(errors[~np.eye(len(errors), dtype=bool)].mean())


def timed(function: Callable[P, object], *arguments: P.args, **options: P.kwargs) -> float:
    began = perf_counter()
    function(*arguments, **options)
    return perf_counter() - began
