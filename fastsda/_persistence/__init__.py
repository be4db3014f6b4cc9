"""Model files: one file, no pickle, mapped weights."""

import json
import os
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from fastsda._backends import get_backend
from fastsda._persistence.container import read_arrays, write_arrays
from fastsda._persistence.tree import Decoder, Encoder, UnknownPartError
from fastsda._utils.atomic import atomic_write

__all__ = ["load", "save"]


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to one file. If that fails, an older file at `path` stays whole.

    Parameters
    ----------
    estimator : MSDA, SDA or TransferClassifier
        Or a scikit-learn `Pipeline` with one of them.
    path : str or path
        By custom it ends in ".fsda".

    Raises
    ------
    TypeError
        If the estimator has a part that the format cannot hold, such as a function.
    """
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
    with atomic_write(path) as file:
        write_arrays(file, encoder.arrays | {"model": np.frombuffer(json.dumps(tree).encode(), np.uint8)})


def load(path: str | os.PathLike[str], *, mmap: bool = True, device: str = "cpu") -> Any:
    """Read an estimator that `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path
    mmap : bool, default=True
        Map the weights, read-only, so that processes share them. Do not overwrite the file in place while
        it is mapped; `save` replaces it safely.
    device : str, default="cpu"
        Where the model will run, wherever it was fitted.

    Raises
    ------
    ValueError
        If the file is truncated, corrupted, not a model, or from a newer fastsda.
    """
    get_backend(device, None)
    arrays = read_arrays(path, mmap=mmap)
    try:
        return Decoder(arrays, device).decode(json.loads(arrays["model"].tobytes()))
    except UnknownPartError as error:
        raise ValueError(
            f"{os.fspath(path)} holds {str(error)!r:.80}, which this fastsda does not know, so it is from a "
            "newer one. Upgrade fastsda."
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(
            f"{os.fspath(path)} does not describe a valid model ({error!r}). Save it again."
        ) from error
