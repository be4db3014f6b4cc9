"""The marginalized stacked denoising autoencoder."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils import Tags

from fastsda._backends import Activation, Backend, get_backend
from fastsda._backends.cpu.quantized import MAX_DEPTH, has_fast_bytes
from fastsda._input.matrix import as_dense
from fastsda._input.parameters import check_choice, check_count, check_number, draw_seed
from fastsda._layer import (
    ColumnStatistics,
    Forward,
    Layer,
    QuantizationParameters,
    QuantizedLayer,
    Stack,
    choose_pivots,
    split_columns,
)
from fastsda._msda.exact import LayerProblem, solve_blocks, solve_dual, solve_square
from fastsda._msda.lowrank import solve_low_rank
from fastsda._rows import (
    MatrixRows,
    QuantizedScratch,
    Rows,
    Scratch,
    StoredRows,
    numbered,
    output_need,
    rows_in_a_block,
)
from fastsda._utils.fitting import all_or_nothing
from fastsda._utils.memory import Need, require_memory
from fastsda._utils.progress import progress_bar
from fastsda._utils.types import RandomStateLike, RowsLike

# Outside these, float32 strays more than 1e-3 from the exact result, so float64 takes over.
_FLOAT32_NOISE = (0.01, 0.9)
_FLOAT32_PEAK = 256

#: With this many features to a row, the dual form is at most half the size and half the work.
_DUAL_RATIO = 4

# Bytes gain little in a narrower layer, and fewer rows say too little of the ranges that they must span.
_MIN_QUANTIZED_WIDTH = 256
_MIN_QUANTIZED_ROWS = 500


class MSDA(Stack):
    """Marginalized stacked denoising autoencoder (Chen, Xu, Weinberger and Sha, 2012).

    A transformer that learns, without labels, which features go together. Fit it on documents from all
    your domains, and train a classifier on its output. Terms that are used alike then look alike, even
    if only one of them occurs in the labelled documents.

    Each layer is the linear map that best rebuilds its input after features are dropped at random,
    followed by tanh. The map is solved for in closed form, so there is no learning rate and no epoch.

    Parameters
    ----------
    noise : float, default=0.7
        The probability of dropping a feature, from 0 up to but not including 1. This is the setting
        most worth tuning.
    n_layers : int, default=3
        How many layers to stack. Each is fitted on the output of the one below.
    alpha : float, default=1e-5
        A ridge penalty that keeps the equations solvable. It is added to the diagonal of the paper's
        E[Q], and is not scaled by the number of rows.
    n_pivots : int or None, default=5000
        If X has more features than this, the first layer rebuilds only this many, the most common ones,
        which are called pivots. Every layer then has that many outputs. None always rebuilds all features.
    block_size : int, default=5000
        With pivots, the features are split into blocks of at most this many, and each block rebuilds
        the pivots by itself. Smaller blocks need less memory.
    combine : {"mean", "sum"}, default="mean"
        How the blocks' results are joined. The authors' code takes the mean, and their paper the sum.
    rank : int or None, default=None
        Approximate each layer by a diagonal matrix plus a matrix of this rank. The model is then smaller
        and faster, and needs no blocks. None solves each layer exactly.
    output_layers : list of int or None, default=None
        The layers that `transform` returns, side by side. 0 is the input, 1 is the first layer and -1 is the
        last. None returns every layer but the input. You can change this after `fit`.
    dtype : {numpy.float32, numpy.float64}, default=numpy.float32
        The type of the output and the weights. Steps for which float32 is too coarse always use float64.
    precision : {"full", "fast"}, default="full"
        "fast" multiplies in 8 bits, or in TF32 on a GPU, wherever that is faster and safe. The features then
        differ a little from the exact ones, and serve a classifier as well. It needs `dtype=numpy.float32`.
    device : str, default="cpu"
        Where to compute: "cpu", "cuda" for the current NVIDIA GPU, or "cuda:N" for GPU number N.
    n_threads : int or None, default=None
        None uses every core, within the limits set by OMP_NUM_THREADS, joblib or threadpoolctl.
    random_state : int, generator or None, default=None
        Makes a fit with `rank` repeatable, on any number of threads. Exact layers use no randomness.
    verbose : bool, default=False
        Show progress on standard error.

    Attributes
    ----------
    coefs_ : list of matrices of shape (inputs, outputs)
        Each layer's weights. With `rank`, or with far fewer rows than features, they are kept as factors,
        which `numpy.asarray` multiplies out.
    intercepts_ : list of ndarray
        Each layer's bias.
    precisions_ : list of str
        The arithmetic in which `transform` applies each layer: "float64", "float32" or "int8".
    pivots_ : ndarray or None
        The columns that the first layer rebuilds, or None if it rebuilds them all.
    blocks_ : list of ndarray, or None
        The columns in each block, or None if there are no pivots.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if the input had any.

    Examples
    --------
    The columns here are "great", "sharp", "awful" and "blunt". Given "sharp" alone, the model expects
    "great" more than "awful".

    >>> from fastsda import MSDA
    >>> X = [[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 1, 0]]
    >>> great, sharp, awful, blunt = MSDA(n_layers=1).fit(X).transform([[0, 1, 0, 0]])[0]
    >>> print(f"{great:.1f} {awful:.1f}")
    0.7 0.1
    """

    _activation = Activation.TANH

    #: For each layer, None if it is applied in plain floats. It is None itself if they all are.
    _quantization: list[QuantizationParameters | None] | None = None

    def __init__(
        self,
        *,
        noise: float = 0.7,
        n_layers: int = 3,
        alpha: float = 1e-5,
        n_pivots: int | None = 5000,
        block_size: int = 5000,
        combine: str = "mean",
        rank: int | None = None,
        output_layers: Sequence[int] | None = None,
        dtype: DTypeLike = np.float32,
        precision: str = "full",
        device: str = "cpu",
        n_threads: int | None = None,
        random_state: RandomStateLike = None,
        verbose: bool = False,
    ) -> None:
        self.noise = noise
        self.n_layers = n_layers
        self.alpha = alpha
        self.n_pivots = n_pivots
        self.block_size = block_size
        self.combine = combine
        self.rank = rank
        self.output_layers = output_layers
        self.dtype = dtype
        self.precision = precision
        self.device = device
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: RowsLike, y: object = None) -> Self:
        """Learn the layers from unlabelled rows. If this fails or is interrupted, the model is unchanged.

        Parameters
        ----------
        X : matrix of shape (samples, features), re-iterable of row blocks, or Dask array
            Dense or sparse rows from all the domains. A re-iterable, such as a list of matrices, is read
            several times, a block at a time.
        y : ignored

        Returns
        -------
        self

        Examples
        --------
        >>> from fastsda import MSDA
        >>> model = MSDA(n_layers=2).fit([[1, 0, 1], [0, 1, 1], [1, 1, 0]])
        >>> [weights.shape for weights in model.coefs_]
        [(3, 3), (3, 3)]
        """
        with all_or_nothing(self):
            self._check_parameters()
            self._fit(self._open(X, reset=True), depths=[])
        return self

    def fit_transform(self, X: RowsLike, y: object = None) -> Any:
        """Fit on X and return its features. This is faster than `fit` followed by `transform`.

        Parameters
        ----------
        X : matrix of shape (samples, features), re-iterable of row blocks, or Dask array
        y : ignored

        Returns
        -------
        ndarray of shape (samples, outputs)
            As from `transform`.

        Examples
        --------
        >>> from fastsda import MSDA
        >>> MSDA(n_layers=2).fit_transform([[1, 0, 1], [0, 1, 1], [1, 1, 0]]).shape
        (3, 6)
        """
        with all_or_nothing(self):
            self._check_parameters()
            rows = self._open(X, reset=True)
            out = self._fit(rows, depths=[] if rows.is_lazy else self._depths(self.n_layers))
            return self._transform(rows) if rows.is_lazy else out

    @property
    def precisions_(self) -> list[str]:
        return [
            "int8"
            if isinstance(layer, QuantizedLayer) and layer.quantization.uses_bytes
            else layer.weights.dtype.name
            for layer in self._quantized_layers()
        ]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = [
            "float64" if self.dtype in (np.float64, "float64") else "float32"
        ]
        return tags

    def _check_parameters(self) -> None:
        check_number("noise", self.noise, below=1)
        check_number("alpha", self.alpha, below=1e30)
        check_count("n_layers", self.n_layers)
        check_count("n_pivots", self.n_pivots, optional=True)
        check_count("block_size", self.block_size)
        check_count("rank", self.rank, optional=True)
        check_choice("combine", self.combine, ("mean", "sum"))
        check_choice("precision", self.precision, ("full", "fast"))
        if self._output_format()[0] == np.float64 and self.precision == "fast":
            raise ValueError(
                "precision='fast' computes in fewer bits than float32, so it cannot give dtype=float64. "
                "Use dtype=numpy.float32, or precision='full'."
            )
        self._depths(self.n_layers)

    def _output_format(self) -> tuple[np.dtype, bool]:
        try:
            if self.dtype is not None and np.dtype(self.dtype) in (np.float32, np.float64):
                return np.dtype(self.dtype), False
        except TypeError:
            pass
        raise ValueError(f"dtype must be numpy.float32 or numpy.float64; got {self.dtype!r}.")

    def _quantized_layers(self) -> list[Layer]:
        layers = self._layers()
        return [
            layer
            if quantization is None
            else QuantizedLayer(layer.weights, layer.bias, layer.activation, quantization)
            for layer, quantization in zip(layers, self._quantization or [None] * len(layers), strict=True)
        ]

    def _backend(self) -> Backend:
        # Exact layers in floats have no seed to honour, and spend all their time in dense products.
        return get_backend(self.device, self.n_threads, repeatable=self.rank is not None)

    def _as_applied(self) -> tuple[Backend, list[Layer]]:
        """Only the CPU can repeat a layer's quantisation."""
        backend = get_backend("cpu", self.n_threads) if self._quantization else self._backend()
        return backend, self._quantized_layers()

    def _reconstruction(self, backend: Backend) -> Forward:
        linear = replace(self._layers()[0], activation=Activation.IDENTITY).on(backend)
        return Forward(backend, [linear], self.n_features_in_, [1], *self._output_format(), None)

    def _fit(self, rows: Rows, depths: list[int]) -> np.ndarray:
        """Fit the layers, and return the outputs of `depths`."""
        backend = self._backend()
        dtype = self._output_format()[0]
        seed = draw_seed(self.random_state)
        statistics = self._column_statistics(backend, rows)
        self.pivots_ = self.blocks_ = None
        if self.n_pivots is not None and rows.n_features > self.n_pivots:
            block_size = rows.n_features if self._rank_for(rows.n_features) else self.block_size
            self.pivots_, self.blocks_ = choose_pivots(statistics.counts, self.n_pivots, block_size)

        width = rows.n_features if self.pivots_ is None else len(self.pivots_)
        widths = [rows.n_features] + [width] * self.n_layers
        shape = statistics.n_rows, sum(widths[depth] for depth in depths)
        quantizes = self._quantizes(backend, statistics, width)
        require_memory(output_need(*shape, dtype), *self._needs(statistics, width, quantizes))
        out = backend.host_output(shape, dtype)
        views = split_columns(out, depths, widths)
        if 0 in views:
            for place, block in numbered(rows.blocks(rows_in_a_block(rows.n_features))):
                views[0][place] = as_dense(block)

        self.coefs_ = []
        self.intercepts_ = []
        self._quantization = [] if quantizes else None
        layer = None
        with (
            backend.active(),
            QuantizedScratch(backend) if quantizes else Scratch(backend, dtype) as scratch,
            progress_bar(self.verbose, "mSDA", self.n_layers) as bar,
        ):
            for depth in range(1, self.n_layers + 1):
                bar.set_postfix_str(f"layer {depth} of {self.n_layers}")
                layer = self._solve(backend, rows, statistics, layer, seed, quantizes, bar.update)
                fitted = layer.on_host(backend)
                self.coefs_.append(fitted.weights)
                self.intercepts_.append(fitted.bias)
                if (
                    self._quantization is not None
                ):  # a copy, so that the model does not hold the quantised weights
                    self._quantization.append(
                        replace(layer.quantization) if isinstance(layer, QuantizedLayer) else None
                    )
                if depth in views:
                    rows = _written(backend, rows, layer, views[depth], keeps_blocks=quantizes)
                elif depth < self.n_layers:
                    rows = rows.through(backend, layer)
                    if depth + 1 < self.n_layers or self.n_layers in views:  # else it is read just once
                        rows = scratch.keep(rows)
                bar.update(depth - bar.n)
        return out

    def _solve(
        self,
        backend: Backend,
        rows: Rows,
        statistics: ColumnStatistics,
        below: Layer | None,
        seed: int,
        quantizes: bool,
        advance: Callable[[float], object],
    ) -> Layer:
        pivots, blocks = (self.pivots_, self.blocks_) if below is None else (None, None)
        solve_dtype, weights_dtype = self._precisions(statistics if below is None else None)
        problem = LayerProblem(
            self._training_backend() if quantizes or self.device != "cpu" else backend,
            rows,
            1 - float(self.noise),
            float(self.alpha),
            solve_dtype,
            pivots,
            quantized=quantizes and weights_dtype == np.float32,
            quantizes_input=quantizes and below is not None,
        )
        width = rows.n_features if pivots is None else len(pivots)
        if self._is_dual(statistics.n_rows, width):
            layer = solve_dual(problem, blocks, self.combine == "mean")
        elif rank := self._rank_for(rows.n_features):
            layer = solve_low_rank(problem, rank, seed, below)
        elif blocks is not None:
            layer = solve_blocks(problem, statistics, blocks, self.combine == "mean", advance)
        else:
            layer = solve_square(problem)
        return layer.on(backend, weights_dtype)

    def _quantizes(self, backend: Backend, statistics: ColumnStatistics, width: int) -> bool:
        """Whether bytes are wanted, faster and safe."""
        return (
            self.precision == "fast"
            and has_fast_bytes(backend)
            and (self.n_layers > 1 or self._rank_for(len(statistics.counts)) is not None)
            and _MIN_QUANTIZED_WIDTH <= width <= MAX_DEPTH
            and statistics.n_rows >= _MIN_QUANTIZED_ROWS
            and not self._is_dual(statistics.n_rows, width)
            and self._precisions(None)[0] == np.float32
        )

    def _rank_for(self, n_inputs: int) -> int | None:
        """None if the layer is exact, as it is when `rank` would leave nothing out."""
        return int(self.rank) if self.rank is not None and self.rank < n_inputs else None

    def _is_dual(self, n_rows: int, width: int) -> bool:
        if self.noise < _FLOAT32_NOISE[0]:  # the dual system divides by the noise
            return False
        return n_rows * _DUAL_RATIO <= width and (self.rank is None or n_rows <= self.rank)

    def _precisions(self, statistics: ColumnStatistics | None) -> tuple[np.dtype, np.dtype]:
        """The dtype in which to solve a layer, and that in which to keep and apply it."""
        dtype = self._output_format()[0]
        double = np.dtype(np.float64)
        if statistics is not None and max(-statistics.low, statistics.high) > _FLOAT32_PEAK:
            return double, double
        return (dtype if _FLOAT32_NOISE[0] <= self.noise <= _FLOAT32_NOISE[1] else double), dtype

    def _needs(self, statistics: ColumnStatistics, width: int, quantizes: bool) -> list[Need]:
        n_rows = statistics.n_rows
        n_features = len(statistics.counts)
        solve_size, first_size = (dtype.itemsize for dtype in self._precisions(statistics))
        upper_size = (int(self.n_layers) - 1) * self._output_format()[0].itemsize
        block = n_features if self.blocks_ is None else len(self.blocks_[0])
        if self._is_dual(n_rows, width):
            first = (n_features + width) * n_rows
            upper = 2 * width * n_rows
            work = 32 * block * n_rows
            cure = "lower n_pivots or n_layers, or set rank"
        elif rank := self._rank_for(n_features):
            first = n_features * rank
            upper = width * min(width, rank)
            work = 4 * first * solve_size
            cure = "lower rank"
        else:
            first = n_features * width
            upper = width * width
            work = first * solve_size if solve_size > first_size else 0
            if quantizes:
                work += upper
            cure = "lower n_pivots (to 5000, say) or n_layers, or set rank"
        needs = [Need(first * first_size + upper * upper_size + work, "the weights", cure)]
        if self.blocks_ is not None and not self._rank_for(n_features) and not self._is_dual(n_rows, width):
            needs.append(
                Need(block * (block + 2 * width) * solve_size, "one block's equations", "lower block_size")
            )
        blocks_in_hand = 3 * min(n_rows, rows_in_a_block(width)) * width * solve_size
        return [*needs, Need(blocks_in_hand, "the rows in hand", "lower n_pivots")]


def _written(backend: Backend, rows: Rows, layer: Layer, out: np.ndarray, *, keeps_blocks: bool) -> Rows:
    """A layer's output, left in `out`. Where blocks are quantised, they are cut as in `fit` alone."""
    places = []
    for place, block in numbered(rows.blocks(layer.block_rows)):
        layer.write(backend, block, out[place])
        places.append(place)
    return (
        StoredRows(layer.width, places, lambda number: out[places[number]])
        if keeps_blocks
        else MatrixRows(out)
    )
