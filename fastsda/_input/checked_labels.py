"""The door for the labels of checked rows, which may name classes that the source lacks."""

import re
from collections import Counter
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from fastsda._kernels.texts import is_missing

#: The class of the rows that were passed over.
UNNAMED = "(unnamed)"

MOST_NEW_CLASSES = 20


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

    new = new_classes(labels, old)
    if not new:
        classes = known
    elif isinstance(old[0], str) == any(isinstance(label, str) for label in new):
        classes = np.array(sorted(old + new))
    else:  # numbers, and a name
        classes = np.array(old + new, dtype=object)
    positions = {label: position for position, label in enumerate(classes.tolist())}
    return classes, np.array([positions[label] for label in labels])


def new_classes(labels: list[Any], known: list[Any], rows: np.ndarray | None = None) -> list[Any]:
    """Those that are not known, unless one looks like a mistake. `rows` has each one's row."""
    counts = Counter(labels)
    new = [label for label, _ in counts.most_common() if label not in known]

    def found(label: Any) -> str:
        place = labels.index(label)
        return f"Row {place if rows is None else rows[place]} has the label {label!r:.60}"

    for place, label in enumerate(new[:MOST_NEW_CLASSES]):
        if (meant := near_miss(label, known + new[:place])) is not None:
            raise ValueError(
                f"{found(label)}, which is very like {meant!r:.60}. Correct it or, if it is a class of its "
                "own, give it a name that differs more."
            )
    # Labels that share nothing with the classes are another coding of them.
    is_foreign = (
        len(new) > MOST_NEW_CLASSES or len(set(new) - {UNNAMED}) == len(counts.keys() - {UNNAMED}) > 1
    )
    for label in counts:
        if label not in known and (is_foreign or (isinstance(known[0], str) and not isinstance(label, str))):
            raise ValueError(
                f"{found(label)}, and the classes are {known!r:.300}. Use those, and at most "
                f"{MOST_NEW_CLASSES} names of your own beside them."
            )
    return new


def near_miss(label: Any, classes: list[Any]) -> Any:
    """The class of which the label seems a slip, an abbreviation or another spelling, or None."""
    word = str(label).strip().casefold()
    for other in classes:
        name = str(other).strip().casefold()
        if word == name:
            return other
        if re.sub(r"\d", "", word) == re.sub(r"\d", "", name):  # numbered classes
            continue
        likeness = SequenceMatcher(None, word[:100], name[:100]).ratio()
        is_slip = abs(len(word) - len(name)) <= 2 and likeness >= (0.75 if word[:1] == name[:1] else 0.9)
        if is_slip or (name.startswith(word) and " " not in name):
            return other
    return None
