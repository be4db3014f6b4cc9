"""Choosing the autoencoders' settings by in-domain validation, as in section 4.1 of Glorot et al. 2011."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from fastsda._experiments import data, protocol
from fastsda._experiments.scale import Rate, Round, Scale
from fastsda._experiments.study import SEED, Study
from fastsda._linear import LinearClassifier, assign_folds, duplicate_groups
from fastsda._sda import SDA
from fastsda._utils.types import Block

_DIVERGED = 1.0  # the error of a setting that cannot be trained


class Setting(NamedTuple):
    recipe: str
    noise: float
    penalty: float
    rate: Rate
    units: int

    def __str__(self) -> str:
        return "{} recipe, noise {}, penalty {}, rate {}, {} units".format(*self)

    def model(self, study: Study, epochs: int) -> SDA:
        return protocol.sda(
            study,
            self.noise,
            recipe=self.recipe,
            activation_l1=self.penalty,
            learning_rate=self.rate,
            hidden_layer_sizes=(self.units,),
            max_epochs=epochs,
            batch_size=study.scale.search_batch_size,
            precision="fast",
        )


def grid(scale: Scale, recipe: str) -> list[Setting]:
    axes = scale.sda_noises, scale.sda_penalties, scale.sda_rates, scale.sda_sizes
    return [Setting(recipe, *values) for values in product(*axes)]


def halve(
    settings: Sequence[Setting], rounds: Sequence[Round], error: Callable[[Setting, int], float]
) -> list[list[tuple[Setting, float]]]:
    """Successive halving: each round tries the best of the last one's settings, with larger fits.

    Settings compete only with those of the same noise, because a short fit favours a low one. The last
    round's ranking decides between the noises.

    `error` takes a setting and its epochs. Returns each round's settings and their errors, the best first.
    """
    rankings = []
    for most_units, epochs, n_kept in rounds:
        errors = [error(each._replace(units=min(each.units, most_units)), epochs) for each in settings]
        rankings.append(sorted(zip(settings, errors, strict=True), key=lambda trial: trial[1]))
        by_noise = defaultdict(list)
        for setting, _ in rankings[-1]:
            by_noise[setting.noise].append(setting)
        settings = [setting for rivals in by_noise.values() for setting in rivals[:n_kept]]
    return rankings


class Search:
    """Fits on the unlabelled reviews, in low precision, and validates on `data.validation_set`."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._rows = data.unlabelled(data.glorot_benchmark(study.scale))
        self._validation_set = data.validation_set(study.scale)

    def sda(self, recipe: str) -> list[list[tuple[Setting, float]]]:
        """The rankings of `halve`."""
        study = self._study

        def error(setting: Setting, epochs: int) -> float:
            name = f"Search, {setting}, {epochs} epochs"
            return float(study.step(name, self._error, setting.model(study, epochs)))

        return halve(grid(study.scale, recipe), study.scale.rounds, error)

    def msda_noise(self) -> float:
        study = self._study

        def error(noise: float) -> float:
            model = protocol.msda(study, noise, study.scale.msda_layers).set_params(precision="fast")
            return float(study.step(f"Search, mSDA, noise {noise}", self._error, model))

        return min(study.scale.msda_noises, key=error)

    def _error(self, model: BaseEstimator) -> float:
        try:
            model.fit(self._rows)
        except FloatingPointError:
            return _DIVERGED
        return validation_error(model, self._validation_set, self._study.n_threads)


def validation_error(model: Any, rows: dict[str, tuple[Block, np.ndarray]], n_threads: int | None) -> float:
    """The mean over the domains of an SVM's error on the model's features, by five-fold cross-validation."""
    errors = []
    for X, y in rows.values():
        folds = assign_folds(y, duplicate_groups(X), SEED)
        svm = LinearClassifier(n_threads=n_threads)
        errors.append(1 - svm.fit([model.transform(X)], y, np.ones(len(y)), folds)[1].accuracy)
    return float(np.mean(errors))
