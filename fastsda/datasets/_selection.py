"""Choosing the domains to return, and the rows to test on."""

from collections.abc import Collection, Iterable
from typing import TypeAlias

import numpy as np
from sklearn.model_selection import train_test_split

Seed: TypeAlias = int | np.random.RandomState | None


def select_domains(domains: Iterable[str] | None, known: Collection[str]) -> list[str]:
    """Return the requested names in order, once each; None means all, and a string means that one."""
    if domains is None:
        return list(known)
    names = [domains] if isinstance(domains, str) else list(dict.fromkeys(domains))
    choices = f"Choose from: {', '.join(known)}."
    if not names:
        raise ValueError(f"domains is empty. {choices}")
    for name in names:
        if name not in known:
            raise ValueError(f"Unknown domain {name!r}. {choices}")
    return names


def split_rows(y: np.ndarray, random_state: Seed) -> list[np.ndarray]:
    """Return shuffled train and test row numbers, four to one within each class."""
    return train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=random_state)
