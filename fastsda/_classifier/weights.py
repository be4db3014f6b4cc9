"""Class weights and the target's prior, from the forms in which users give them."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from fastsda._input.parameters import check_number

ClassWeight: TypeAlias = Literal["balanced"] | Mapping[Any, float] | None


def class_weighted(
    class_weight: ClassWeight,
    classes: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    learned: np.ndarray,
) -> np.ndarray:
    """Balancing leaves alone the classes that are too small to be `learned`."""
    if class_weight is None:
        return weights
    if isinstance(class_weight, Mapping):
        return weights * _by_class("class_weight", class_weight, classes, default=1)[labels]
    if not (isinstance(class_weight, str) and class_weight == "balanced"):
        raise ValueError(f"class_weight must be 'balanced', None or {{label: weight}}; got {class_weight!r}.")
    totals = np.bincount(labels, weights)
    return weights * np.where(learned, totals[learned].mean() / np.where(totals > 0, totals, 1), 1)[labels]


def read_prior(target_prior: Mapping[Any, float] | None, classes: np.ndarray) -> np.ndarray | None:
    if target_prior is None:
        return None
    if not isinstance(target_prior, Mapping):
        raise ValueError(f"target_prior must be None or {{label: share}}; got {target_prior!r}.")
    shares = _by_class("target_prior", target_prior, classes, default=None)
    if abs(shares.sum() - 1) > 0.02:
        raise ValueError(f"The shares in target_prior must add up to 1, and add up to {shares.sum():g}.")
    return shares / shares.sum()


def _by_class(name: str, values: Mapping[Any, Any], classes: np.ndarray, default: float | None) -> np.ndarray:
    known = classes.tolist()
    if set(values) - set(known) or (default is None and len(values) < len(known)):
        raise ValueError(
            f"{name} has the labels {list(values)}, and the classes are {known}. Make them agree."
        )
    for label, value in values.items():
        check_number(f"{name}[{label!r}]", value, positive=True)
    return np.array([values.get(label, default) for label in known], np.float64)
