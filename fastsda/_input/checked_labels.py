"""The door for the labels of checked rows, which may name classes that the source lacks."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from fastsda._kernels.texts import is_missing

#: The class of the rows that were passed over.
UNNAMED = "(unnamed)"

MAX_NEW_CLASSES = 20

# A typo is rare, so a label that is commoner than this is a class, however like another: scam beside spam.
_MIN_ROWS_OF_A_LOOKALIKE = 3
_MAX_SLIP_RATE = 0.02  # of the rows of the class that it resembles


class UnknownLabelError(ValueError):
    """Labels that can be no new classes, with the first row of each, and what any slips were `meant` as."""

    def __init__(self, reason: str, rows: dict[Any, int], meant: Sequence[Any] = ()) -> None:
        super().__init__(reason, rows, meant)
        self.rows, self.meant = rows, meant

    def __str__(self) -> str:
        label, row = next(iter(self.rows.items()))
        return f"Row {row} has the label {label!r:.60}, {self.args[0]}"


def read_checked_labels(y: Any, n_rows: int, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the classes, and the position among them of each row up to the last that has a label."""
    cells = np.asarray(y.to_list() if hasattr(y, "to_list") else y, dtype=object)
    if cells.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"Found inconsistent numbers of samples: {n_rows} rows and {cells.size} labels.")
    old = known.tolist()
    labels = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells.ravel()]
    is_blank = [is_missing(label) or (not str(label).strip() and label not in old) for label in labels]
    if all(is_blank):
        raise ValueError("There are no rows with a label. Pass the rows that you checked.")
    n_reached = n_rows - is_blank[::-1].index(False)
    labels = [UNNAMED if blank else label for label, blank in zip(labels[:n_reached], is_blank, strict=False)]

    new = new_classes(Counter(labels), old, labels.index)
    if not new:
        classes = known
    elif isinstance(old[0], str) == any(isinstance(label, str) for label in new):
        classes = np.array(sorted(old + new))
    else:  # numbers, and a name
        classes = np.array(old + new, dtype=object)
    positions = {label: position for position, label in enumerate(classes.tolist())}
    return classes, np.array([positions[label] for label in labels])


def new_classes(counts: Mapping[Any, int], known: Sequence[Any], row_of: Callable[[Any], int]) -> list[Any]:
    """The labels that are not known, the commonest first, unless one looks like a mistake.

    `counts` has the rows of each label, and `row_of` finds a label's first row for the error.
    """
    new = sorted((label for label in counts if label not in known), key=lambda label: -counts[label])
    slips = {
        label: meant
        for place, label in enumerate(new[:MAX_NEW_CLASSES])
        for meant in [*known, *new[:place]][::-1]
        if _is_slip(label, meant, counts)
    }
    if slips:
        meant = next(iter(slips.values()))
        raise UnknownLabelError(
            f"which is very like {meant!r:.60}. Correct it or, if it is a class of its own, give it a name "
            "that differs more.",
            {label: row_of(label) for label in slips},
            list(dict.fromkeys(slips.values())),
        )
    # Labels that share nothing with the classes are another coding of them.
    is_foreign = len(new) > MAX_NEW_CLASSES or len({*new} - {UNNAMED}) == len(counts.keys() - {UNNAMED}) > 1
    are_named = isinstance(known[0], str)
    strangers = [
        label
        for label in counts
        if label not in known and (is_foreign or (are_named and not isinstance(label, str)))
    ]
    if strangers:
        raise UnknownLabelError(
            f"and the classes are {list(known)!r:.300}. Use those, and at most {MAX_NEW_CLASSES} names of "
            "your own beside them.",
            {label: row_of(label) for label in strangers[:MAX_NEW_CLASSES]},
        )
    return new


def _is_slip(label: Any, meant: Any, counts: Mapping[Any, int]) -> bool:
    """Whether the label is another spelling of a class, stands for it as an abbreviation, or is a typo."""
    word, name = (str(each).strip().casefold() for each in (label, meant))
    if word == name:
        return True
    if re.sub(r"\d", "", word) == re.sub(r"\d", "", name):  # numbered classes
        return False
    is_rare = counts[label] < max(_MIN_ROWS_OF_A_LOOKALIKE, _MAX_SLIP_RATE * counts.get(meant, 0))
    if name.startswith(word) and " " not in name:
        return is_rare or meant not in counts
    likeness = SequenceMatcher(None, word[:100], name[:100]).ratio()
    return is_rare and abs(len(word) - len(name)) <= 2 and likeness >= (0.75 if word[:1] == name[:1] else 0.9)
