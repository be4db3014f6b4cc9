"""Reasons to distrust a model."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastsda._classifier.small_classes import too_small
from fastsda._classifier.training import FEWEST_ROWS_A_CLASS, chance, skill
from fastsda._input.documents import take_documents
from fastsda._input.matrix import as_sparse
from fastsda._linear import HeldOut, duplicate_groups
from fastsda._utils.types import Block, Sparse

_FEWEST_ROWS = 60
_FEWEST_ROWS_A_CLASS = 10
_LEAST_SKILL = 0.15
_LEAST_FAMILIARITY = 0.45  # of the source's own
_LEAST_VARIETY = 0.2
_MOST_OVERLAP = 0.05
_MOST_NAMED = 8

FOREIGN, BLENDED, DROPPED = "little_shared_vocabulary", "teacher_blended", "teacher_dropped"

#: The findings that leave the predictions sound.
_NOTES = ("source_overlaps_target", BLENDED, DROPPED)


class TransferWarning(UserWarning):
    """The predictions or the shares may be wrong, for the reason that the message gives.

    Examples
    --------
    To stop a program instead of warning:

    >>> import warnings
    >>> from fastsda import TransferWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", TransferWarning)
    """


class Diagnostic(NamedTuple):
    """One reason to distrust a fit: a `code` for programs, and a `message` that gives the cure.

    Examples
    --------
    >>> from fastsda import Diagnostic
    >>> Diagnostic("few_rows", "There are only 12 labelled rows. Label more.").code
    'few_rows'
    """

    code: str
    message: str


def warn_of(diagnostics: Iterable[Diagnostic]) -> None:
    for code, message in diagnostics:
        if code not in _NOTES:
            warnings.warn(message, TransferWarning, stacklevel=3)


def stale_calibration(then: float, now: float) -> Diagnostic:
    return Diagnostic(
        "stale_calibration",
        f"The model was calibrated with defer={then:g}, so with defer={now:g} its calibration is not used. "
        "Calibrate it again with the same checked rows, or set defer back.",
    )


def about_labels(
    classes: np.ndarray, counts: np.ndarray, is_taught: np.ndarray, groups: np.ndarray
) -> Iterator[Diagnostic]:
    """`counts` and `is_taught` are by class. `groups` has a number for each row, shared by equal rows."""
    n_distinct = min(int(groups.max()) + 1, int(counts.sum()))
    needed = max(_FEWEST_ROWS, _FEWEST_ROWS_A_CLASS * int(np.sum(~too_small(counts))))
    if n_distinct < needed:
        yield Diagnostic(
            "few_labelled_rows",
            f"There are only {n_distinct} different labelled rows, so the predictions will be unreliable. "
            f"Label at least {needed}, and better several hundred.",
        )
    for is_left_out, outcome in (
        (True, "will never be predicted"),
        (False, "will seldom be predicted rightly"),
    ):
        small = np.flatnonzero(too_small(counts) & (is_taught != is_left_out))
        if len(small):
            names = [
                f"{label!r:.40} ({n:.0f})"
                for label, n in zip(classes[small].tolist(), counts[small], strict=True)
            ]
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            yield Diagnostic(
                "small_class",
                f"Some classes have too few rows to learn from, and {outcome}: "
                f"{', '.join(names[:_MOST_NAMED])}{more}. Correct these labels if they are mistakes, or "
                "label more such rows.",
            )
    for label, n in zip(classes.tolist(), counts, strict=True):
        if isinstance(label, str) and not label.strip():
            yield Diagnostic(
                "empty_label",
                f"The empty string {label!r} is the label of {n:.0f} rows, and counts as a class. If those "
                "rows have no label, pass them as X_target instead.",
            )


def is_near_chance(held_out: HeldOut) -> bool:
    is_significant = held_out.accuracy - chance(held_out) > 2 * held_out.standard_error
    return skill(held_out) < _LEAST_SKILL or not is_significant


def about_validation(held_out: HeldOut) -> Iterator[Diagnostic]:
    if is_near_chance(held_out):
        yield Diagnostic(
            "near_chance",
            f"On labelled rows that it had not seen, the model was right {held_out.accuracy:.0%} of the "
            f"time, which is near the {chance(held_out):.0%} of chance. Check that the labels belong to "
            "these documents, or label more of them.",
        )


def about_target(
    documents: Any, matrix: Block, n_source: int, target_rows: np.ndarray, *, is_bag: bool
) -> Iterator[Diagnostic]:
    """`documents` and `matrix` hold the same rows, the source's first."""
    if len(target_rows) == 0:
        return
    rows = np.r_[np.arange(n_source), target_rows]
    groups = duplicate_groups(take_documents(documents if isinstance(documents, list) else matrix, rows))
    source_groups, target_groups = groups[:n_source], groups[n_source:]

    if is_bag:
        familiar, usual = _familiarity(as_sparse(matrix[:n_source]), as_sparse(matrix[target_rows]))
        if familiar < _LEAST_FAMILIARITY * usual:
            yield Diagnostic(
                FOREIGN,
                f"The target shares little vocabulary with the source: {familiar:.0%} of its documents' "
                "terms occur in the labelled ones. It may be in another language, or the wrong column. "
                "Check it, and use labelled documents that are more like it, or a teacher that knows both "
                "languages. Then check some predictions, since validation on the source cannot.",
            )
    n_distinct = len(np.unique(target_groups))
    if n_distinct <= _LEAST_VARIETY * len(target_rows) and n_distinct < 2 * FEWEST_ROWS_A_CLASS:
        yield Diagnostic(
            "repeated_target",
            f"The target repeats a few documents: {len(target_rows):,} rows hold only {n_distinct} different "
            "ones, which is too little to adapt to. Check that this is the right column, or add more.",
        )
    overlap = np.isin(target_groups, source_groups).mean()
    if overlap >= _MOST_OVERLAP:
        yield Diagnostic(
            "source_overlaps_target",
            f"The source overlaps the target: {overlap:.0%} of the target's documents are among the labelled "
            "ones. Accuracy on them will look better than it is, so measure it on other documents.",
        )


def _familiarity(source: Sparse, target: Sparse) -> tuple[float, float]:
    """The mean share of a row's terms that other source rows hold: for the target, and for the source."""
    holders = np.bincount(source.indices, minlength=source.shape[1])

    def mean_share(rows: Sparse, is_held: np.ndarray) -> float:
        held = np.diff(np.r_[0, np.cumsum(is_held[rows.indices])][rows.indptr])
        return float(np.mean(held / np.maximum(np.diff(rows.indptr), 1)))

    return mean_share(target, holders > 0), mean_share(source, holders > 1)
