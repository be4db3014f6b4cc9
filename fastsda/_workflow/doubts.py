"""Reasons to distrust a result, collected so that each can be told once."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from fastsda._model import Diagnostic, TransferWarning


@contextmanager
def caught(code: str) -> Iterator[list[Diagnostic]]:
    """Turn each TransferWarning into a diagnostic with this code. The list is full once the block ends."""
    diagnostics: list[Diagnostic] = []
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", TransferWarning)
        yield diagnostics
    for warning in raised:
        if issubclass(warning.category, TransferWarning):
            diagnostics.append(Diagnostic(code, str(warning.message)))
        else:
            warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)


def distinct(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The first with each message."""
    by_message: dict[str, Diagnostic] = {}
    for diagnostic in diagnostics:
        by_message.setdefault(diagnostic.message, diagnostic)
    return list(by_message.values())
