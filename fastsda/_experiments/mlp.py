"""The supervised network with which Glorot et al. 2011 compare their SDA, in section 4.4."""

import warnings
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import numpy as np
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from fastsda._experiments.data import Domains
from fastsda._experiments.protocol import Outcome
from fastsda._experiments.scale import Scale
from fastsda._experiments.study import SEED, Study

_BATCH_SIZE = 64
_HELD_OUT = 0.2
_PATIENCE = 3  # epochs without a lower held-out loss


def outcome(study: Study, domains: Domains) -> Outcome:
    """One rate and penalty for all the domains, by mean validation error, and each domain's own epochs."""
    scale = study.scale

    def validate(source: str, rate: float, penalty: float) -> dict[str, float]:
        d = domains[source]
        X, X_held, y, y_held = train_test_split(
            d.X_train, d.y_train, test_size=_HELD_OUT, stratify=d.y_train, random_state=SEED
        )
        losses, errors = [], []
        for model in _epochs(scale, X, y, rate, penalty):
            losses.append(log_loss(y_held, model.predict_proba(X_held)))
            errors.append(1 - model.score(X_held, y_held))
            if len(losses) - np.argmin(losses) > _PATIENCE:
                break
        best = int(np.argmin(losses))
        return {"epochs": best + 1, "error": errors[best]}

    def test(source: str, n_epochs: int) -> list[float]:
        """Like the SVMs, the tested network learns from all the source's training reviews."""
        d = domains[source]
        *_, model = islice(_epochs(scale, d.X_train, d.y_train, rate, penalty), n_epochs)
        return [1 - model.score(target.X_test, target.y_test) for target in domains.values()]

    with threadpool_limits(study.n_threads):
        trials = {
            setting: [
                study.step("MLP, {}, rate {}, penalty {}".format(name, *setting), validate, name, *setting)
                for name in domains
            ]
            for setting in product(scale.mlp_rates, scale.mlp_penalties)
        }
        means = {setting: np.mean([t["error"] for t in found]) for setting, found in trials.items()}
        rate, penalty = chosen = min(means, key=means.__getitem__)
        epochs = [trial["epochs"] for trial in trials[chosen]]
        errors = [study.step(f"MLP, {name}", test, name, n) for name, n in zip(domains, epochs, strict=True)]
    return {
        "errors": errors,
        "validation_error": means[chosen],
        "rate": rate,
        "penalty": penalty,
        "epochs": epochs,
    }


def description(outcome: Outcome, scale: Scale) -> str:
    return (
        f"The MLP has {scale.mlp_units:,} tanh units (the paper: 5,000), and is trained by Adam at a rate of "
        f"{outcome['rate']} (of {list(scale.mlp_rates)}) with an L2 penalty of {outcome['penalty']} (of "
        f"{list(scale.mlp_penalties)}). A fifth of each source was held out to choose those, and the number "
        f"of epochs, which ran from {min(outcome['epochs'])} to {max(outcome['epochs'])} of at most "
        f"{scale.mlp_epochs}. It was then trained again on the whole source."
    )


def _epochs(scale: Scale, X: Any, y: np.ndarray, rate: float, penalty: float) -> Iterator[MLPClassifier]:
    """One model, after each of its epochs."""
    model = MLPClassifier(
        (scale.mlp_units,),
        activation="tanh",
        alpha=penalty,
        learning_rate_init=rate,
        batch_size=min(_BATCH_SIZE, len(y)),
        random_state=np.random.RandomState(SEED),  # from a number, every epoch would be shuffled alike
    )
    for _ in range(scale.mlp_epochs):
        with warnings.catch_warnings():
            # scikit-learn turns Ctrl-C into this warning, and would leave us a half-trained model to record.
            warnings.filterwarnings("error", "Training interrupted")
            try:
                model.partial_fit(X, y, classes=np.unique(y))
            except UserWarning:
                raise KeyboardInterrupt from None
        yield model
