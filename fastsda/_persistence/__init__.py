"""Model files: one file, no pickle, mapped weights."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from fastsda._persistence.container import arrays_in, read_arrays, read_content, write_arrays
from fastsda._persistence.parts import check_fit
from fastsda._persistence.rules import MisfitError
from fastsda._persistence.tree import Decoder, Encoder, UnknownPartError

# What `save` and `load` alone need, they import, since a Predictor has nothing but NumPy.
if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

__all__ = ["load", "read_content", "read_plain", "save"]

#: To search a larger array for NaN would slow loading by a third. `save` searches them all.
_MOST_SCANNED = 2**20


def save(estimator: "BaseEstimator", path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to one file, which `load` opens in this release and in every later one.

    If saving fails, an older file at `path` stays whole.

    Parameters
    ----------
    estimator : MSDA, SDA or TransferClassifier
        The fitted model. A scikit-learn `Pipeline` of supported parts can be saved too.
    path : str or path
        Where to write the file. By custom its name ends in ".fsda".

    Raises
    ------
    TypeError
        If the estimator has a part that the format cannot hold, such as a function.
    ValueError
        If the estimator is not fitted, or its fitted attributes were changed and no longer fit together.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from fastsda import MSDA, save
    >>> model = MSDA().fit([[1, 0, 1], [0, 1, 1], [1, 1, 0]])
    >>> with TemporaryDirectory() as folder:
    ...     save(model, Path(folder, "model.fsda"))
    ...     [file.name for file in Path(folder).iterdir()]
    ['model.fsda']
    """
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    from fastsda._utils.atomic import atomic_write

    if isinstance(estimator, str | os.PathLike):
        raise TypeError("The estimator comes first: save(estimator, path).")
    encoder = Encoder()
    tree = encoder.encode(estimator, type(estimator).__name__)
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise NotFittedError(
            f"This {type(estimator).__name__} is not fitted. Call fit before save."
        ) from None
    try:
        check_fit(estimator)  # or a good file would be replaced by one that does not load
    except MisfitError as error:
        raise ValueError(
            f"Cannot save a model whose parts do not fit together: {error}. Fit it again."
        ) from None
    with atomic_write(path) as file:
        write_arrays(file, encoder.arrays | {"model": np.frombuffer(json.dumps(tree).encode(), np.uint8)})


def load(path: str | os.PathLike[str], *, mmap: bool = True, device: str = "cpu") -> Any:
    """Read an estimator that `save` wrote. No code from the file is run.

    The whole file is checked first: its checksum, and that its arrays and parts fit together.

    Parameters
    ----------
    path : str or path
        The model file.
    mmap : bool, default=True
        Map the weights, read-only, so that processes share them. Do not overwrite the file in place while
        it is mapped; `save` replaces it safely.
    device : str, default="cpu"
        Where the model will run, wherever it was fitted.

    Returns
    -------
    estimator
        The fitted model, ready for use.

    Raises
    ------
    ValueError
        If the file is truncated, corrupted, inconsistent, not a model, or from a newer fastsda.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from fastsda import MSDA, load, save
    >>> X = [[1, 0, 1], [0, 1, 1], [1, 1, 0]]
    >>> with TemporaryDirectory() as folder:
    ...     save(MSDA(n_layers=2).fit(X), Path(folder, "model.fsda"))
    ...     model = load(Path(folder, "model.fsda"), mmap=False)  # the file is about to be deleted
    >>> model.transform(X).shape
    (3, 6)
    """
    from fastsda._backends import get_backend, lacks_cupy

    ours = "cpu" if lacks_cupy(device) else device
    get_backend(ours, None)
    arrays = read_arrays(path, mmap=mmap)
    with _naming_faults(os.fspath(path)):
        model = Decoder(arrays, ours).decode(json.loads(arrays["model"].tobytes()))
        check_fit(model, most_scanned=_MOST_SCANNED)
    if ours != device:
        if getattr(model, "teacher", None) is None:  # which needs only PyTorch
            get_backend(device, None)
        model.device = device
    return model


def read_plain(content: np.ndarray, name: str, refuse: Callable[[Any], None]) -> Any:
    """As `load`, but with the stand-ins of `plain`. `refuse` must raise for a model beyond them."""
    arrays = arrays_in(content, name)
    with _naming_faults(name):
        model = Decoder(arrays, "cpu", is_plain=True).decode(json.loads(arrays["model"].tobytes()))
    with _naming_faults(name, ValueError):
        refuse(model)
    with _naming_faults(name):
        check_fit(model, most_scanned=_MOST_SCANNED)
    return model


@contextmanager
def _naming_faults(name: str, *passed: type[Exception]) -> Iterator[None]:
    try:
        yield
    except passed:
        raise
    except MisfitError as error:
        raise ValueError(f"{name} does not describe a valid model: {error}. Fit and save it again.") from None
    except UnknownPartError as error:
        raise ValueError(
            f"{name} holds {str(error)!r:.80}, which this fastsda does not know, so it is from a newer one. "
            "Upgrade fastsda."
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"{name} does not describe a valid model ({error!r}). Save it again.") from error
