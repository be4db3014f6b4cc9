"""Phrases for notes and error messages."""

from collections.abc import Iterable

_MAX_LISTED = 12
_MAX_SHOWN_CHARS = 50


def shown(value: object) -> str:
    """Quote a value from a file, cut short and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= _MAX_SHOWN_CHARS else text[:_MAX_SHOWN_CHARS] + "...")


def listed(values: Iterable[object]) -> str:
    """Give ``'a', 'b' and 'c'``."""
    items = [shown(value) for value in values]
    if len(items) > _MAX_LISTED:
        items[_MAX_LISTED:] = [f"{len(items) - _MAX_LISTED:,} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def counted(count: int, noun: str) -> str:
    """Give ``1 row`` or ``2,000 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
