"""The door for labels, scores and their weights."""

import sys
from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from fastsda._input.documents import count_documents, take_documents
from fastsda._input.parameters import check_number

_ROUNDING_OF_SHARES = 0.02
_NUMBERS = Real, Decimal, np.bool_
MAX_SCORE = 1e300  # so that the difference of two is finite too


def encode_labels(y: Any, n_rows: int, *, is_checked: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them. `is_checked` says that these are classes."""
    y = read_labels(y, n_rows)
    if isinstance(y[0], str):  # np.unique would sort every row's name
        names = y.tolist()
        positions = {name: position for position, name in enumerate(sorted(set(names)))}
        classes = np.array(list(positions), y.dtype)
        labels = np.fromiter(map(positions.__getitem__, names), np.intp, len(names))
    else:
        if not is_checked:
            check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}. Add examples of another.")
    return classes, labels


def read_labels(y: Any, n_rows: int) -> np.ndarray:
    given = y
    if _is_nullable(y):  # NumPy would make floats of its integers and booleans
        y = given = np.asarray(y.astype(object))
        y = given = np.where(sys.modules["pandas"].isna(y), None, y)
    y = column_or_1d(y, warn=True)
    if len(y) != n_rows:
        raise ValueError(f"Found inconsistent numbers of samples: {n_rows} rows and {len(y)} labels.")
    # NumPy turns a list that mixes NaN or numbers with texts into texts, without a word.
    if y.dtype.kind == "O" or (y.dtype.kind == "U" and isinstance(given, list | tuple)):
        cells = np.array(given, dtype=object).ravel()
        kinds = set(map(type, cells))
        are_texts = {issubclass(kind, str) for kind in kinds}
        if len(are_texts) > 1 or type(None) in kinds:
            raise ValueError(
                "y has missing labels, or mixes texts with numbers. Pass unlabelled rows as X_target, and "
                "give the rest labels of one type."
            )
        y = y if True in are_texts else np.array(cells.tolist())
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise ValueError("y contains NaN or infinity. Pass unlabelled rows as X_target.")
    return y


def read_scores(y: Any, n_rows: int) -> np.ndarray:
    """A finite number for each row."""
    cells = column_or_1d(np.asarray(y), warn=True)
    if len(cells) != n_rows:
        raise ValueError(f"Found inconsistent numbers of samples: {n_rows} rows and {len(cells)} scores.")
    if cells.dtype.kind in "biuf":
        scores = cells.astype(np.float64)
    else:
        cells = np.array(y, dtype=object).ravel()  # or one text would make texts of all the numbers
        scores = np.array([float(cell) if isinstance(cell, _NUMBERS) else np.nan for cell in cells])
    if len(bad := np.flatnonzero(~(np.abs(scores) < MAX_SCORE))):
        raise ValueError(
            f"The score of row {bad[0]} (counting from 0) is {cells[bad[:1]].tolist()[0]!r:.40}, and must be "
            "a finite number, not NaN or infinity. Pass rows without a score as X_target, or leave them out."
        )
    return scores


def _is_nullable(y: Any) -> bool:
    """Whether `y` is a pandas column, or a frame of one, with a dtype of pandas's own."""
    dtypes = list(y.dtypes) if hasattr(y, "columns") else [getattr(y, "dtype", None)]
    return any(type(dtype).__module__.startswith("pandas") for dtype in dtypes)


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_array(sample_weight, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have one number for each of {n_rows} rows; got shape {weights.shape}."
        )
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, and not all weights may be zero.")
    return weights


def read_prior(prior: Any, classes: np.ndarray, name: str = "target_prior") -> np.ndarray | None:
    """The share of each class, from {label: share} or None."""
    if prior is None:
        return None
    if not isinstance(prior, Mapping):
        raise ValueError(f"{name} must be None or {{label: share}}; got {prior!r}.")
    shares = read_by_class(name, prior, classes, default=None)
    if abs(shares.sum() - 1) > _ROUNDING_OF_SHARES:
        raise ValueError(f"The shares in {name} must add up to 1, and add up to {shares.sum():g}.")
    return shares / shares.sum()


def read_by_class(
    name: str, values: Mapping[Any, Any], classes: np.ndarray, default: float | None
) -> np.ndarray:
    """A positive number for each class. Without a `default`, none may be left out."""
    known = classes.tolist()
    if set(values) - set(known) or (default is None and len(values) < len(known)):
        raise ValueError(
            f"{name} has the labels {list(values)}, and the classes are {known}. Make them agree."
        )
    for label, value in values.items():
        check_number(f"{name}[{label!r}]", value, positive=True)
    return np.array([values.get(label, default) for label in known], np.float64)


def split_by_domain(
    X: Any, y: Any, sample_weight: Any, sample_domain: Any
) -> tuple[Any, Any, Any, list[Any]]:
    """The source's rows, labels and weights, and a list with the target's rows if there are any."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if sample_domain is None:
        return X, y, sample_weight, []
    domains, n_rows = np.asarray(sample_domain), count_documents(X)
    if domains.shape != (n_rows,) or domains.dtype.kind not in "iuf" or not np.isfinite(domains).all():
        raise ValueError(
            f"sample_domain must be {n_rows} numbers, one for each row and negative for the target."
        )
    source, target = np.flatnonzero(domains >= 0), np.flatnonzero(domains < 0)
    if len(source) == 0:
        raise ValueError("sample_domain marks every row as target, whose labels are not read. Leave it out.")

    weights = None if sample_weight is None else _take_rows("sample_weight", sample_weight, n_rows, source)
    targets = [take_documents(X, target)] if len(target) else []
    return take_documents(X, source), _take_rows("y", y, n_rows, source), weights, targets


def _take_rows(name: str, values: Any, n_rows: int, rows: np.ndarray) -> Any:
    is_wide_frame = np.ndim(getattr(values, "columns", 0)) and values.shape[1] > 1
    if hasattr(values, "tocsr"):
        values = values.tocsr()
    elif not (isinstance(values, np.ndarray) or is_wide_frame):
        # As objects: whatever stands in the other rows must not change the type of these.
        values = np.array(values, dtype=object)
    if values.shape[:1] != (n_rows,):
        raise ValueError(
            f"Found inconsistent numbers of samples: {n_rows} rows, and {name} of shape {values.shape}."
        )
    return getattr(values, "iloc", values)[rows]
