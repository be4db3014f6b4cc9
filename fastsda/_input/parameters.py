"""Checks of constructor arguments, with messages that say what would be right."""

import math
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

if TYPE_CHECKING:
    from fastsda._utils.types import RandomStateLike


def is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


def is_list(value: object) -> TypeGuard[Sequence[Any]]:
    if isinstance(value, np.ndarray):
        return value.ndim == 1
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def check_count(name: str, value: Any, *, optional: bool = False) -> None:
    if not ((optional and value is None) or (is_integer(value) and value >= 1)):
        wanted = "a positive integer or None" if optional else "a positive integer"
        raise ValueError(f"{name} must be {wanted}; got {value!r}.")


def check_threads(n_threads: Any) -> None:
    if n_threads is not None and not (is_integer(n_threads) and (n_threads >= 1 or n_threads == -1)):
        raise ValueError(f"n_threads must be a positive integer, or None for every core; got {n_threads!r}.")


def check_number(name: str, value: Any, *, positive: bool = False, below: float = math.inf) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and 0 <= value < below and not (positive and value == 0)):
        wanted = "above 0" if positive else "of at least 0"
        limit = f" and below {below:g}" if below < math.inf else ""
        raise ValueError(f"{name} must be a finite number {wanted}{limit}; got {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[object]) -> None:
    if not (np.isscalar(value) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def draw_seed(random_state: "RandomStateLike") -> int:
    """One integer from which everything random in a fit derives."""
    from sklearn.utils import check_random_state  # a Predictor needs the rest of this module without it

    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError:
        raise ValueError(
            f"random_state must be None, an integer from 0 to 2**32 - 1 or a generator; got {random_state!r}."
        ) from None
