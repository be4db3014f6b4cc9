"""Reading a column of texts, as a pipeline hands it over. It imports only NumPy and the kernels."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from fastsda._kernels.arrow import read_column
from fastsda._kernels.texts import Texts


class NotTextsError(ValueError):
    pass


def reiterable(X: Any) -> Any:
    """X, or else what it yields, if it can be read only once."""
    if hasattr(X, "read_all"):  # pyarrow's readers yield batches, not rows
        return X.read_all()
    return list(X) if isinstance(X, Iterator) else X


def read_texts(X: Any, name: str = "X") -> Texts:
    """There may be no rows, and a missing value is an empty text."""
    if type(X) is not list:
        if (texts := arrow_texts(X)) is not None:
            return texts
        if isinstance(X, str | bytes | Mapping) or not (isinstance(X, Iterable) or hasattr(X, "__array__")):
            raise NotTextsError(
                f"{name} must be a list of texts, not one {type(X).__name__}. Put it in a list."
            )
        if len(shape := getattr(X, "shape", ())) > 1 and shape[1:] != (1,):
            raise NotTextsError(f"{name} is a table of shape {shape}. Pass just the column of texts.")
        X = np.asarray(X, dtype=object).ravel() if hasattr(X, "__array__") else X
    try:
        return Texts(X)
    except TypeError as error:
        raise NotTextsError(f"In {name}: {error} Decode it, or turn it into one.") from None


def arrow_texts(X: Any) -> Texts | None:
    """None unless X is one column of strings that lie in Arrow's buffers."""
    if isinstance(X, Texts):
        return X
    if getattr(X, "shape", ())[1:] not in ((), (1,)):
        return None
    if hasattr(X, "iloc"):  # pandas would export any column, by copying it
        X = (X.iloc[:, 0] if X.ndim == 2 else X).array
    if hasattr(X, "__arrow_array__"):
        if not str(getattr(X.dtype, "storage", "")).startswith("pyarrow"):
            return None
        X = X.__arrow_array__()
    if type(getattr(X, "dtype", None)).__name__ in ("Categorical", "Enum"):
        X = X.cast(str)  # Polars 1.32 and earlier export these under the wrong type
    if not (hasattr(X, "__arrow_c_array__") or hasattr(X, "__arrow_c_stream__")):
        return None
    if type(X).__module__.startswith("pyarrow") and hasattr(X, "validate"):
        X.validate()  # the last offset against its buffer's size, which the interface does not pass on
    return read_column(X)
