"""The dual solver for more rows than memory holds, by block minimisation.

Rows are stored in short chunks. Each sweep deals the chunks anew into windows, and takes a window's rows in a
random order. So a file that is sorted by class converges as a shuffled one does.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fastsda._kernels import dual
from fastsda._linear.solvers import grouped, ungrouped
from fastsda._utils.prefetch import prefetch
from fastsda._utils.stored import StoredArray

#: The last sweep's weights are averaged, which cancels their noise. More sweeps then gain nothing.
N_SWEEPS = 3

_CHUNK_TERMS = 2**14
_MAX_CHUNK_ROWS = 256
_WINDOW_CHUNKS = 256
_MIN_WINDOWS = 8  # to average over


class StoredTerms:
    """Bags of terms as indices alone, each with a code that stands for its labels and its weight."""

    def __init__(self, n_terms: int) -> None:
        self._stack = ExitStack()
        self._indices = self._stack.enter_context(StoredArray(np.int32))
        self._lengths_and_codes = self._stack.enter_context(StoredArray(np.int32, (2,)))
        self._firsts: list[np.ndarray] = []  # each chunk's first row and first index
        self._last_chunk = -1
        self.document_frequency = np.zeros(n_terms, np.int64)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def __len__(self) -> int:
        return len(self._lengths_and_codes)

    def add(self, indices: np.ndarray, starts: np.ndarray, codes: np.ndarray) -> None:
        """The chunks, and so the results, do not depend on how many rows come at a time."""
        places = np.column_stack([len(self) + np.arange(len(codes)), len(self._indices) + starts[:-1]])
        chunks = places[:, 0] // _MAX_CHUNK_ROWS + places[:, 1] // _CHUNK_TERMS
        self._firsts.append(places[np.diff(chunks, prepend=self._last_chunk) > 0])
        self._last_chunk = chunks[-1]
        self._indices.append(indices)
        self._lengths_and_codes.append(np.column_stack([np.diff(starts), codes]))
        self.document_frequency += np.bincount(indices, minlength=len(self.document_frequency))

    def deal(self, rng: np.random.Generator) -> list[np.ndarray]:
        """For each window, its chunks' spans: of rows, and of indices."""
        bounds = np.vstack([*self._firsts, [len(self), len(self._indices)]]).T
        spans = np.stack([bounds[:, :-1], bounds[:, 1:]], axis=2)
        n_chunks = spans.shape[1]
        n_windows = min(n_chunks, max(_MIN_WINDOWS, -(-n_chunks // _WINDOW_CHUNKS)))
        return [spans[:, np.sort(chunks)] for chunks in np.array_split(rng.permutation(n_chunks), n_windows)]

    def read(self, window: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `add` takes them."""
        row_spans, index_spans = window
        lengths, codes = self._lengths_and_codes.read(row_spans).T
        return self._indices.read(index_spans), np.r_[0, np.cumsum(lengths)].astype(np.int32), codes


@dataclass(frozen=True, eq=False)
class StreamedRows:
    """A row's values are its terms' `sizes`, over the root of `padding` plus their squares."""

    terms: StoredTerms
    sizes: np.ndarray
    padding: float

    #: By code.
    labels: np.ndarray
    weights: np.ndarray


class _Window(NamedTuple):
    row_spans: np.ndarray
    problem: dual.DualProblem
    positive: np.ndarray
    negative: np.ndarray


def solve_streamed(
    rows: StreamedRows, C: float, centres: np.ndarray, n_threads: int, report: Callable[[float], object]
) -> np.ndarray:
    """The weights, with the penalty on their distance from `centres`. Both have a row for each problem.

    `report` is told of each fraction of the work.
    """
    # Wider groups read each row fewer times, but two threads need two groups.
    weights = grouped(centres, dual.WIDE_LANES if len(centres) > dual.WIDE_LANES else dual.LANES)
    mean = np.zeros_like(weights)
    rng = np.random.default_rng(0)
    with StoredArray(np.float32, weights.shape[::2]) as stored_duals:
        for sweep in range(N_SWEEPS):
            for window in _windows(rows, C, len(centres), weights.shape[2], rng, n_threads):
                duals = stored_duals.read(window.row_spans) if sweep else np.zeros_like(window.positive)
                window.problem.sweep(window.positive, window.negative, duals, weights, n_threads=n_threads)
                if sweep < N_SWEEPS - 1:
                    stored_duals.write(window.row_spans, duals)
                else:
                    mean += np.float32(len(duals) / len(rows.terms)) * weights
                report(len(duals) / len(rows.terms) / N_SWEEPS)
    return ungrouped(mean, len(centres))


def _windows(
    rows: StreamedRows, C: float, n_problems: int, lanes: int, rng: np.random.Generator, n_threads: int
) -> Iterator[_Window]:
    """With a second thread, each is read while the one before is solved."""

    def read(spans: np.ndarray) -> _Window:
        indices, starts, codes = rows.terms.read(spans)
        values, squared_lengths = dual.unit_values(indices, starts, rows.sizes, rows.padding)
        problem = dual.DualProblem(
            (values, indices, starts),
            len(rows.sizes),
            np.empty((len(codes), 0), np.float32),
            1 + squared_lengths,
            rng.permutation(len(codes)).astype(np.int32)[None],
        )
        costs = (C * rows.weights[codes, None]).astype(np.float32)
        positive, negative = np.zeros((2, len(codes), -(-n_problems // lanes) * lanes), np.float32)
        np.multiply(costs, rows.labels[codes, -n_problems:], out=positive[:, :n_problems])
        np.subtract(costs, positive[:, :n_problems], out=negative[:, :n_problems])
        shape = len(codes), -1, lanes
        return _Window(spans[0], problem, positive.reshape(shape), negative.reshape(shape))

    windows = map(read, rows.terms.deal(rng))
    return prefetch(windows, 1) if n_threads > 1 else windows
