"""Showing how far a fit has come."""

from typing import Any

from tqdm import tqdm


def progress_bar(verbose: Any, description: str, total: float) -> tqdm:
    """A bar on standard error, with the time left. `total` may be reached in fractions."""
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} elapsed, {remaining} left{postfix}"
    # The margin absorbs the rounding of those fractions, about which tqdm would warn.
    return tqdm(desc=description, total=total * (1 + 1e-9), disable=not verbose, bar_format=layout)
