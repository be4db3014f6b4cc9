"""Weights and sums on their way between processes."""

import pickle
from functools import cached_property
from typing import Any, Generic, TypeVar

import cloudpickle
import numpy as np

T = TypeVar("T")


class Parcel(Generic[T]):
    """Content that is unpickled when it is first read, and not when it arrives.

    A pickled CuPy array lands on the current GPU of the thread that unpickles it, so read `content` inside
    the backend's `active()`. A parcel also keeps Dask from copying containers and hashing every weight.
    """

    _packed: tuple[bytes, list[np.ndarray]] | None = None

    def __init__(self, content: T, n_bytes: int = 0) -> None:
        """Dask chooses a task's worker so as to move the fewest bytes, and takes `n_bytes` on trust."""
        self.content, self._n_bytes = content, n_bytes

    @cached_property
    def content(self) -> T:
        assert self._packed is not None
        return pickle.loads(self._packed[0], buffers=[array.data for array in self._packed[1]])

    def __sizeof__(self) -> int:
        return self._n_bytes

    def __getstate__(self) -> dict[str, Any]:
        return {"_packed": self._packed or _pack(self.content), "_n_bytes": self._n_bytes}


def _pack(content: object) -> tuple[bytes, list[np.ndarray]]:
    """The arrays stay outside the pickle, so that Dask sends them without a copy."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = cloudpickle.dumps(content, protocol=5, buffer_callback=buffers.append)
    return pickled, [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
