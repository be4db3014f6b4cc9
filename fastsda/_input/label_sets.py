"""The door for several labels a text: a 0/1 matrix, columns of names, or a set or list for each row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fastsda._input.checked_labels import new_classes, read_checked_labels
from fastsda._input.label_values import (
    COLLECTIONS,
    StrayValueError,
    are_indicators,
    hold_names,
    listed_values,
    tick,
)
from fastsda._kernels.texts import is_missing

MAX_LABELS = 5000


class LabelSets(NamedTuple):
    """`given` says whether each row has each of `classes`. `form` is "set", "list" or a matrix's dtype."""

    classes: np.ndarray
    given: np.ndarray
    form: str


def read_label_sets(y: Any, n_rows: int) -> LabelSets | None:
    """None if y gives one label a row, as a matrix of one column does."""
    rows = _rows_of(y)
    if isinstance(rows, list) and all(isinstance(row, list | tuple) and len(row) == 1 for row in rows):
        return None
    found = None if rows is None else _from_rows(rows) if isinstance(rows, list) else _from_matrix(rows, y)
    if found is not None and len(found.given) != n_rows:
        raise ValueError(f"Found inconsistent numbers of samples: {n_rows} rows and {len(found.given)} in y.")
    if found is not None and not found.given.any():
        raise ValueError("No row of y has a label. Add rows that have some.")
    return found


def read_checked_rows(
    y: Any, n_rows: int, known: np.ndarray, *, is_multilabel: bool
) -> tuple[np.ndarray, np.ndarray]:
    """All the classes, and which of them each row has, up to the last row that was checked."""
    if is_multilabel:
        return read_checked_sets(y, n_rows, known, adds=True)
    classes, positions = read_checked_labels(y, n_rows, known)
    return classes, positions[:, None] == np.arange(len(classes))


def read_checked_sets(y: Any, n_rows: int, known: np.ndarray, *, adds: bool) -> tuple[np.ndarray, np.ndarray]:
    """All the labels, and which of them each row has. With `adds`, these are checked rows: they may bring new
    labels, and missing values at the end are rows that were not reached.
    """
    if (rows := _rows_of(y)) is None:
        raise ValueError(
            "This model gives several labels a text, so y must be a 0/1 matrix, or have a set for each row. "
            "An empty set says that no label applies."
        )
    if (n_given := len(rows) if isinstance(rows, list) else rows.shape[0]) != n_rows:
        raise ValueError(f"Found inconsistent numbers of samples: {n_rows} rows and {n_given} in y.")
    while adds and isinstance(rows, list) and is_missing(rows[-1]):
        rows.pop()
    classes, given, form = _from_rows(rows) if isinstance(rows, list) else _from_matrix(rows, y)
    old, names = known.tolist(), classes.tolist()
    is_unnamed = form not in ("set", "list") and names == list(range(len(names)))
    if is_unnamed and len(names) == len(old):
        return known, given
    if is_unnamed or (form not in ("set", "list") and not set(old) <= set(names)):
        raise ValueError(f"y needs a column for each of the model's labels: {old!r:.300}.")
    held, columns = np.nonzero(given)
    if adds:
        found = [names[k] for k in columns]
        new = new_classes(Counter(found), old, lambda label: int(held[found.index(label)]))
    else:
        new = list(set(names) - set(old))
    if new and old and isinstance(new[0], str) != isinstance(old[0], str):
        raise ValueError(f"y has labels such as {new[0]!r:.60}, and the model's are {old!r:.300}.")
    labels = np.array(old + sorted(new)) if new else known
    if adds and old == sorted(old):  # a frame's labels keep the order of its columns
        labels = np.sort(labels)
    places = {label: k for k, label in enumerate(labels.tolist())}
    placed = np.zeros((len(given), len(labels)), bool)
    placed[held, [places[names[k]] for k in columns]] = True
    return labels, placed


def _rows_of(y: Any) -> Any:
    """A list with a collection for some row, or else a matrix of several columns, or else None."""
    if len(getattr(y, "shape", ())) == 2:
        return y if y.shape[1] > 1 else None
    is_plain = getattr(getattr(y, "dtype", None), "kind", "O") != "O" or (
        getattr(getattr(y, "type", None), "num_fields", None) == 0 and not hasattr(y.type, "storage_type")
    )
    is_written = _begins_with_a_written_list(y)
    if is_plain and not is_written:
        return None
    rows = y.to_pylist() if hasattr(y, "to_pylist") else y.to_list() if hasattr(y, "to_list") else y
    if not isinstance(rows, list | tuple) and (rows := np.asarray(rows)).ndim != 1:
        return rows if rows.ndim == 2 and rows.shape[1] > 1 else None
    if is_written:
        lists = {row: listed_values(row) for row in set(filter(lambda row: isinstance(row, str), rows))}
        if None not in lists.values():
            rows = [lists[row] if isinstance(row, str) else row for row in rows]
    return list(rows) if _has_collection(rows) else None


def _begins_with_a_written_list(y: Any) -> bool:
    """As a column of lists does once it has been through a CSV file."""
    with suppress(LookupError, TypeError):
        first = getattr(y, "iloc", y)[0]
        first = first.as_py() if hasattr(first, "as_py") else first
        return isinstance(first, str) and listed_values(first) is not None
    return False


@contextmanager
def _naming_the_row() -> Iterator[None]:
    try:
        yield
    except StrayValueError as error:
        raise ValueError(f"In row {error.row} of y, {error}") from None


def _has_collection(values: Iterable[Any]) -> bool:
    return any(issubclass(kind, COLLECTIONS) for kind in set(map(type, values)))


def _from_matrix(matrix: Any, y: Any) -> LabelSets:
    _check_count(matrix.shape[1])
    names = list(getattr(y, "columns", range(matrix.shape[1])))
    is_sparse = hasattr(matrix, "tocsr")
    cells: Any = matrix.tocsr() if is_sparse else np.asarray(matrix)
    if cells.dtype.kind in "OUT" and any(isinstance(cell, str) for cell in cells.flat):
        rows = [[None if is_missing(cell) or cell == "" else cell for cell in row] for row in cells.tolist()]
        with _naming_the_row():
            if hold_names(names, rows):
                return _from_rows([set(row) - {None} for row in rows])
        cells = np.array([[bool(tick(cell)) for cell in row] for row in rows], np.int64)
    values = cells.data if is_sparse else cells
    is_numeric = values.dtype.kind != "O" or not any(map(is_missing, values.flat))
    if not (is_numeric and ((values == 0) | (values == 1)).all()) or len(set(names)) < len(names):
        raise ValueError(
            f"y has {len(names)} columns, so each must be a label of its own, with a 0 or a 1 in every row. "
            "For one label a row, pass one column."
        )
    given = cells.astype(bool).toarray() if is_sparse else cells.astype(bool)
    return LabelSets(_array_of(names), given, "int64" if cells.dtype.kind == "O" else cells.dtype.name)


def _from_rows(rows: list[Any]) -> LabelSets:
    kinds = set(map(type, rows))
    if not all(issubclass(kind, COLLECTIONS) for kind in kinds) or _has_collection(chain.from_iterable(rows)):
        number = next(k for k, row in enumerate(rows) if not _has_collection([row]) or _has_collection(row))
        raise ValueError(
            f"Row {number} of y is {rows[number]!r:.60}, where other rows have a set or list of labels. Give "
            "it one too, an empty one if no label applies, or leave the row out."
        )
    if any(issubclass(kind, Mapping) for kind in set(map(type, chain.from_iterable(rows)))):
        rows = list(map(listed_values, rows))
    names = set(chain.from_iterable(rows))
    is_set = any(issubclass(kind, Set) for kind in kinds)
    with _naming_the_row():
        is_matrix = not is_set and are_indicators(rows)
    if is_matrix:
        return _from_matrix(np.array(rows), None)
    _check_count(len(names))
    classes = np.sort(_array_of(list(names)))
    places = {label: k for k, label in enumerate(classes.tolist())}
    given = np.zeros((len(rows), len(names)), bool)
    held = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    given[held, np.fromiter(map(places.__getitem__, chain.from_iterable(rows)), np.intp)] = True
    return LabelSets(classes, given, "set" if is_set else "list")


def _array_of(names: list[Any]) -> np.ndarray:
    if not (
        all(isinstance(each, str) for each in names)
        or all(isinstance(each, int | np.integer) for each in names)
    ):
        raise ValueError(
            f"The labels in y must be all texts or all whole numbers, and they are {names!r:.200}. If it is "
            "a matrix, give it a 0 or a 1 in every cell."
        )
    return np.array(names)


def _check_count(n_labels: int) -> None:
    if n_labels > MAX_LABELS:
        raise ValueError(
            f"y has {n_labels:,} different labels, and the limit is {MAX_LABELS:,}. Drop the rarest, or "
            "check that these are labels."
        )
