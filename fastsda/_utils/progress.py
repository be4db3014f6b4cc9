"""Showing how far a fit has come."""

import sys
from typing import Any

from tqdm import tqdm

_PATIENCE_SECONDS = 2


def progress_bar(verbose: Any, description: str, total: float, *, may_be_long: bool = False) -> tqdm:
    """A bar on standard error, with the time left. `total` may be reached in fractions.

    Work that may take minutes gets one unasked, if it goes on for a while and someone is watching.
    """
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} elapsed, {remaining} left{postfix}"
    # The margin absorbs the rounding of those fractions, about which tqdm would warn.
    total *= 1 + 1e-9
    if may_be_long and not verbose and _is_watched():
        return tqdm(desc=description, total=total, bar_format=layout, delay=_PATIENCE_SECONDS, leave=False)
    return tqdm(desc=description, total=total, bar_format=layout, disable=not verbose)


def _is_watched() -> bool:
    """Whether standard error is a terminal or a notebook."""
    return "ipykernel" in sys.modules or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())
