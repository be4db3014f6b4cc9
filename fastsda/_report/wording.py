"""Words and numbers that the page and the terminal share."""

from collections.abc import Sequence
from typing import NamedTuple

from fastsda._files import Label

MAX_NAMED = 3
_MAX_NAME = 60


class Sentence(NamedTuple):
    """Our own words, with {} for each name, which is the user's and must stay text."""

    form: str
    names: Sequence[str] = ()

    def __str__(self) -> str:
        return self.form.format(*self.names)


def complaint_among(classes: Sequence[Label]) -> Label | None:
    return next((label for label in classes if str(label).casefold() == "negative"), None)


def percent(share: float | None, decimals: int = 0) -> str:
    """Never rounded to all or nothing."""
    if share is None:
        return "\u2013"
    step = 10.0**-decimals / 100
    if 0 < share < step:
        return f"<{step:.{decimals}%}"
    return f">{1 - step:.{decimals}%}" if 1 - step < share < 1 else f"{share:.{decimals}%}"


def shortened(name: str) -> str:
    """In the middle, since long names often differ only at their ends."""
    return name if len(name) <= _MAX_NAME else f"{name[: _MAX_NAME // 2]}\u2026{name[1 - _MAX_NAME // 2 :]}"


def joined(items: Sequence[str], n_in_all: int) -> str:
    n_others = n_in_all - len(items)
    *firsts, last = [*items, f"{n_others:,} more"] if n_others else items
    return f"{', '.join(firsts)} and {last}" if firsts else last


def with_shares(shares: Sequence[tuple[str, float]]) -> Sentence:
    """The first few names, each with its share, and how many more there are."""
    items = [f"{{}} ({percent(share)})" for _, share in shares[:MAX_NAMED]]
    return Sentence(joined(items, len(shares)), [shortened(name) for name, _ in shares[:MAX_NAMED]])
