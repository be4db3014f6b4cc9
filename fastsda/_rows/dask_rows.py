"""Rows of a Dask array, used only as a list of row blocks, since Dask's algebra fails on SciPy chunks.

Dask is optional, so this is imported only when an array arrives.
"""

import copy
import pickle
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, cast

import cloudpickle
import dask
import dask.array as da
import numpy as np
import scipy.sparse as sp
from dask.core import flatten
from dask.delayed import Delayed
from dask.system import CPU_COUNT

from fastsda._backends import Backend
from fastsda._input.matrix import canonical
from fastsda._rows.base import MatrixRows, Rows, S, Step, Transform
from fastsda._rows.dask_graph import running_totals
from fastsda._rows.stream import StreamRows
from fastsda._utils.types import Block, MatrixLike

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")

_ATTEMPTS = 3


class LazyPickle(Generic[T]):
    """Content that is unpickled when it is first read, and not when it arrives.

    A pickled CuPy array lands on the current GPU of the thread that unpickles it, so read `content` inside
    the backend's `active()`. A lazy also keeps Dask from copying containers and hashing every weight.
    """

    _packed: tuple[bytes, list[np.ndarray]] | None = None

    def __init__(self, content: T, n_bytes: int = 0) -> None:
        """Dask chooses a task's worker so as to move the fewest bytes, and takes `n_bytes` on trust."""
        self.content = content
        self._n_bytes = n_bytes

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


#: A backend, and what is to be opened on its device.
_Job: TypeAlias = LazyPickle[tuple[Backend, LazyPickle[T]]]


class DaskRows(Rows):
    """An array's rows after some steps. Workers compute those anew on each pass, so they hold no state
    that the loss of one of them could take away."""

    is_lazy = True

    def __init__(self, array: da.Array, steps: Sequence[Step] = ()) -> None:
        if array.ndim != 2 or np.isnan(array.shape[1]):
            raise ValueError(
                f"A Dask array must have shape (samples, features), with a known width; got {array.shape}."
            )
        if array.numblocks[1] > 1:
            array = array.rechunk({1: -1})
        self._array = array
        self._steps = steps
        self._chunks = _chunks_of(array)
        self.n_features = steps[-1].width if steps else array.shape[1]

    @cached_property
    def n_rows(self) -> int:
        if not np.isnan(self._array.shape[0]):
            return self._array.shape[0]
        return sum(dask.compute(*(chunk.shape[0] for chunk in self._chunks)))

    def __iter__(self) -> Iterator[Block]:
        return (chunk.compute() for chunk in self._chunks)

    def blocks(self, size: int) -> Iterator[Block]:
        """The input's chunks, fetched one by one, for the algorithm that cannot be distributed."""
        assert not self._steps
        return StreamRows(self).blocks(size)

    def through(self, backend: Backend, step: Step) -> Rows:
        return DaskRows(self._array, [*self._steps, step.on_host(backend)])

    def reduce(self, backend: Backend, statistic: S) -> S:
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._reduce(backend, statistic)
            except CancelledError:  # the only worker that held the weights has gone: send them again
                continue
        return self._reduce(backend, statistic)

    def _reduce(self, backend: Backend, statistic: S) -> S:
        """One running total for each worker, so that few of these large matrices exist or travel."""
        job = _shared(backend, (self._steps, self._array.shape[1], statistic))
        threads = _threads_by_worker()
        n_lanes = min(len(threads), len(self._chunks))
        # Every thread can be loading a chunk while one more is summed.
        totals = dask.compute(*running_totals(_add_chunk, job, self._chunks, n_lanes, min(threads) + 1))
        with backend.active():
            for total in totals:
                statistic.merge(backend, total.content)
        return statistic

    def collect(self, transform: Transform) -> da.Array:
        empty = np.empty((0, 0), transform.dtype)
        # The query planner loses a delayed argument, so there the model travels in the graph.
        share = _job if _is_planned(self._array) else _shared
        return da.map_blocks(
            _transform_chunk,
            self._array,
            share(transform.backend, transform),
            self._array.shape[1],
            chunks=(self._array.chunks[0], (transform.width,)),
            meta=sp.csr_array(empty) if transform.sparse else empty,
        )


def _is_planned(array: da.Array) -> bool:
    """Whether it is an expression, as arrays are when Dask's `array.query-planning` is on."""
    return hasattr(array, "expr")


def _chunks_of(array: da.Array) -> list[Delayed]:
    if not _is_planned(array):
        return list(array.to_delayed().ravel())
    planned = cast(Any, array).optimize()  # which renames the keys as it fuses tasks
    graph = dict(planned.__dask_graph__())
    return [Delayed(key, graph) for key in flatten(planned.__dask_keys__())]


def _client() -> "Client | None":
    """The distributed client that Dask would use, if any."""
    scheduler = dask.base.get_scheduler()
    client = getattr(scheduler, "__self__", None)
    return client if hasattr(client, "scatter") else None


def _threads_by_worker() -> list[int]:
    if (client := _client()) is None:
        return [dask.config.get("num_workers", None) or CPU_COUNT]
    return list(client.nthreads().values()) or [1]  # an adaptive cluster may have no worker yet


def _job(backend: Backend, content: T) -> _Job[T]:
    return LazyPickle((backend, LazyPickle(content)))


def _shared(backend: Backend, content: object) -> Delayed:
    """A `_Job`, as a task argument that travels to each worker once, outside the graph."""
    client = _client()
    job = _job(backend, content)
    if client is None:
        return dask.delayed(job, traverse=False, pure=False)
    return dask.delayed(client.scatter(job, hash=False))


def _open_chunk(chunk: MatrixLike, n_features: int) -> MatrixRows | None:
    matrix = canonical(chunk, allow_empty=True)
    if matrix.shape[1] != n_features:
        raise ValueError(f"A chunk has {matrix.shape[1]} features, and its Dask array declares {n_features}.")
    return MatrixRows(matrix) if matrix.shape[0] else None


def _add_chunk(
    job: _Job[tuple[Sequence[Step], int, S]], earlier: LazyPickle[S] | None, chunk: MatrixLike
) -> LazyPickle[S]:
    """Its arguments stay as they are, since Dask may run a task again."""
    backend, lazy = job.content
    with backend.active():
        steps, n_features, empty = lazy.content
        total = copy.copy(empty)
        rows: Rows | None = _open_chunk(chunk, n_features)
        if earlier is not None:
            total.merge(backend, earlier.content)
        if rows is not None:
            for step in steps:
                rows = rows.through(backend, step.on(backend))
            rows.reduce(backend, total)
    return LazyPickle(total, sum(getattr(part, "nbytes", 0) for part in vars(total).values()))


def _transform_chunk(chunk: MatrixLike, job: _Job[Transform], n_features: int) -> Block:
    backend, lazy = job.content
    rows = _open_chunk(chunk, n_features)
    with backend.active():
        transform = lazy.content
        if rows is None:
            empty = np.empty((0, transform.width), transform.dtype)
            return sp.csr_array(empty) if transform.sparse else empty
        return rows.collect(transform)
