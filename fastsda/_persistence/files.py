"""`save` and `load`. What they alone need, they import, since a Predictor has nothing but NumPy."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fastsda._model.deferral import name_of
from fastsda._persistence.container import read_arrays, write_arrays
from fastsda._persistence.model import check_link
from fastsda._persistence.parts import FLAT_PARTS, inspection_of, kind_of
from fastsda._persistence.rules import MisfitError, UnknownPartError
from fastsda._persistence.tree import Decoder, Encoder, RelativePath

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

#: To search a larger array for NaN would slow loading by a third. `save` searches them all.
MAX_SCANNED = 2**20


def save(estimator: "BaseEstimator", path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to one file, which `load` opens in this release and in every later one.

    If saving fails, an older file at `path` stays whole.

    Parameters
    ----------
    estimator : TransferClassifier, TransferRegressor, MSDA or SDA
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
    name = type(estimator).__name__
    encoder = FileEncoder(folder_of(path))
    tree = encoder.encode(estimator, name)
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise NotFittedError(f"This {name} is not fitted. Call fit before save.") from None
    try:  # or a good file would be replaced by one that does not load
        encoder.check_classifiers()
        inspection_of(estimator, name).run()
    except MisfitError as error:
        raise ValueError(
            f"Cannot save a model whose parts do not fit together: {error}. Fit it again."
        ) from None
    with atomic_write(path) as file:
        write_arrays(file, encoder.arrays | {"model": np.frombuffer(json.dumps(tree).encode(), np.uint8)})


def load(path: str | os.PathLike[str], *, mmap: bool = False, device: str = "cpu") -> Any:
    """Read an estimator that `save` wrote. No code from the file is run.

    The whole file is checked first: its checksum, and that its arrays and parts fit together.

    Parameters
    ----------
    path : str or path
        The model file.
    mmap : bool, default=False
        Map the weights, read-only, so that processes share a large model. A mapped file that is overwritten
        in place, as by `cp`, changes the model's answers. `save` and `mv` replace it safely.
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
    ...     model = load(Path(folder, "model.fsda"))
    >>> model.transform(X).shape
    (3, 6)
    """
    from fastsda._backends import get_backend, lacks_cupy

    ours = "cpu" if lacks_cupy(device) else device
    get_backend(ours, None)
    model = estimator_in(read_arrays(path, mmap=mmap), os.fspath(path), ours)
    if ours != device:
        if getattr(model, "teacher", None) is None:  # which needs only PyTorch
            get_backend(device, None)
        model.device = device
    return model


def estimator_in(arrays: Mapping[str, np.ndarray], path: str, device: str) -> Any:
    with naming_faults(path):
        estimator = FileDecoder(arrays, folder_of(path), device).decode(tree_in(arrays))
        inspection_of(estimator, kind_of(estimator), MAX_SCANNED).run()
    return estimator


def tree_in(arrays: Mapping[str, np.ndarray]) -> Any:
    return json.loads(arrays["model"].tobytes())


def folder_of(path: str | os.PathLike[str]) -> str:
    return os.path.dirname(os.path.abspath(path))


class FileEncoder(Encoder):
    """It writes a classifier flat, for a file in `folder`."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = folder
        self._classifiers: dict[str, dict[str, Any]] = {}

    def contents(self, name: str, part: Any, where: str) -> tuple[dict[str, Any], dict[str, Any]]:
        arguments, state = super().contents(name, part, where)
        if name not in FLAT_PARTS:
            return arguments, state
        from fastsda._persistence import classifier

        self._classifiers[where] = state = classifier.flatten(part)
        paths = {
            key: self._relative(state[key]) for key in ("deferral.name", "deferral.folder") if key in state
        }
        by_name = {key: value for key, value in self._pretrained_by_name(part).items() if key in arguments}
        return arguments | by_name, state | paths

    def check_classifiers(self) -> None:
        for where, state in self._classifiers.items():
            from fastsda._persistence import classifier

            classifier.check(state, inspection_of(None, where))

    def _pretrained_by_name(self, estimator: Any) -> dict[str, Any]:
        """A file never holds the weights or the code of a teacher or of vectors."""
        teacher, vectors = map(name_of, (estimator.teacher, estimator.vectors))
        if estimator.defer and estimator.teacher is not None and teacher is None:
            raise TypeError(
                "Cannot save a model that defers to an object of your own: a model file holds only a "
                "teacher's name. Call set_params(defer=0) first, or keep the model with joblib.dump."
            )
        if vectors is not None and os.path.isabs(vectors):  # nothing needs them again
            vectors = f"./{Path(vectors).name}"  # the dot keeps it from being a name on the Hub
        return {"teacher": self._relative(teacher), "vectors": vectors}

    def _relative(self, name: str | None) -> RelativePath | str | None:
        """An absolute path would tell whose machine it was. Any other name stays as it is."""
        if name is None or not os.path.isabs(name):
            return name
        path, folder, home = Path(name), Path(self._folder), Path(os.path.expanduser("~"))
        is_beside = path.is_relative_to(folder) and folder.is_relative_to(home)
        if path.is_relative_to(home) and not is_beside:
            return RelativePath(f"~/{path.relative_to(home).as_posix()}")
        if path.anchor != folder.anchor:  # no way leads to another drive
            return RelativePath(path.name)
        return RelativePath(Path(os.path.relpath(path, folder)).as_posix())


class FileDecoder(Decoder):
    """It puts each part on the device, and checks a classifier before it restores it."""

    def __init__(self, arrays: Mapping[str, np.ndarray], folder: str, device: str) -> None:
        super().__init__(arrays, folder)
        self._device = device

    def build(self, name: str, arguments: dict[str, Any], state: dict[str, Any]) -> Any:
        if arguments.get("device", "auto") != "auto":
            arguments = arguments | {"device": self._device}
        if name not in FLAT_PARTS:
            return super().build(name, arguments, state)
        from fastsda._persistence import classifier

        estimator = super().build(name, arguments, {})
        classifier.check(state, inspection_of(None, name, MAX_SCANNED))
        check_link(state, name)
        classifier.restore(estimator, state)
        return estimator


@contextmanager
def naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except MisfitError as error:
        raise ValueError(f"{name} does not describe a valid model: {error}. Fit and save it again.") from None
    except UnknownPartError as error:
        raise ValueError(
            f"{name} holds {str(error)!r:.80}, which this fastsda does not know, so it is from a newer one. "
            "Upgrade fastsda."
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"{name} does not describe a valid model ({error!r}). Save it again.") from error
