"""The stacked denoising autoencoder with rectifier units."""

from collections.abc import Sequence
from typing import Any, Literal, Self, TypeAlias, cast

import numpy as np
from sklearn.utils import Tags
from tqdm import tqdm

from fastsda._backends import Activation, Backend, Weights
from fastsda._input.parameters import check_choice, check_count, check_number, draw_seed, is_auto, is_list
from fastsda._layer import ColumnStatistics, Stack, choose_pivots
from fastsda._rows import Rows, output_need
from fastsda._sda.autoencoder import (
    Autoencoder,
    FirstAutoencoder,
    Reconstruction,
    Schedule,
    UpperAutoencoder,
    code_scale,
)
from fastsda._utils.fitting import all_or_nothing
from fastsda._utils.memory import Need, require_memory
from fastsda._utils.progress import progress_bar
from fastsda._utils.types import RandomStateLike, RowsLike

AutoOrFloat: TypeAlias = Literal["auto"] | float


def _require_unit_interval(low: float, high: float) -> None:
    if low < 0 or high > 1 + 1e-6:  # tf-idf can round to just above 1
        opening = (
            "Negative values in data passed to SDA" if low < 0 else "Values above 1 in data passed to SDA"
        )
        raise ValueError(
            f"{opening}: it needs values from 0 to 1, and X runs from {low:g} to {high:g}. Binarise it with "
            "`X > 0`, sklearn.preprocessing.Binarizer or CountVectorizer(binary=True)."
        )


class SDA(Stack):
    """Stacked denoising autoencoder with rectifier units (Glorot, Bordes and Bengio, 2011).

    A transformer that learns features from unlabelled documents, for a classifier to use in every domain.
    It serves the same purpose as `MSDA`, which is much faster to fit, so try that first.

    The first layer learns to rebuild a bag of words, with values from 0 to 1, from a copy in which most
    words are hidden. Each layer above learns to rebuild the one below from a copy with Gaussian noise.
    The layers are trained one after another by stochastic gradient descent.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, default=(5000,)
        The number of units in each layer.
    recipe : {"tuned", "paper"}, default="tuned"
        "paper" trains the first layer as Glorot et al. do. "tuned" departs from that in three ways: rare
        terms learn faster, the weights decay, and the fitted bias is corrected for whole rows.
    noise : float, default=0.8
        The probability of hiding a non-zero input from the first layer, from 0 up to but not including 1.
    gaussian_std : float or sequence of float, default=0.25
        The standard deviation of the noise that an upper layer adds before the rectifier of the layer
        below. Give one value, or one for each layer; the first layer's is not used and may be left out.
    activation_l1 : float, default=1e-3
        The penalty on the sum of a row's activations. A larger one makes more of the output zero.
    weight_decay : "auto" or float, default="auto"
        An L2 penalty on the first layer's weights. "auto" follows the variance of the columns, or is 0
        with `recipe="paper"`.
    learning_rate : "auto", float, or a sequence with one of those for each layer, default="auto"
        The step size, for a loss that is summed over the features and averaged over the batch. "auto"
        chooses it from the data.
    batch_size : int, default=128
        The number of rows in each step.
    max_epochs : int, default=20
        The number of passes over the rows for each layer.
    n_sampled : int or None, default=None
        To train faster, let the first layer rebuild only about this many columns in each step, chosen at
        random. The gradient stays unbiased. None uses every column.
    n_pivots : int or None, default=5000
        If X has more features than this, the first layer rebuilds only this many, the most common ones,
        which are called pivots. None always rebuilds all features.
    block_size : int, default=5000
        With pivots, the features are split into blocks of at most this many, and each block rebuilds
        the pivots by itself. An epoch then shows each row once for each block.
    output_layers : list of int or None, default=None
        The layers that `transform` returns, side by side. 0 is the input, 1 is the first layer and -1 is the
        last. None returns every layer but the input. You can change this after `fit`.
    sparse_output : bool, default=False
        Make `transform` return a SciPy CSR array.
    precision : {"full", "fast"}, default="full"
        "fast" trains with products in 8 bits, or in TF32 on a GPU, wherever that is faster. The weights are
        kept, and `transform` computes, in float32 either way.
    device : str, default="cpu"
        Where to compute: "cpu", "cuda" for the current NVIDIA GPU, or "cuda:N" for GPU number N.
    n_threads : int or None, default=None
        None uses every core, within the limits set by OMP_NUM_THREADS, joblib or threadpoolctl.
    random_state : int, generator or None, default=None
        Makes the fit repeatable. A seed gives the same result on any number of threads.
    verbose : bool, default=False
        Show progress and the time left on standard error.

    Attributes
    ----------
    coefs_ : list of ndarray of shape (inputs, units)
        Each layer's weights.
    intercepts_ : list of ndarray
        Each layer's bias.
    loss_curves_ : list of list of float
        For each layer, the mean loss of a row in each epoch.
    learning_rates_ : list of float
        The rate that each layer last used.
    n_iter_ : int
        The number of epochs that each layer has had.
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
    >>> from fastsda import SDA
    >>> model = SDA(hidden_layer_sizes=(8, 4), random_state=0).fit([[1, 0, 1], [0, 1, 1], [1, 1, 0]])
    >>> model.transform([[1, 0, 0]]).shape  # both layers, side by side
    (1, 12)
    """

    _activation = Activation.RECTIFIER
    _check_range = staticmethod(_require_unit_interval)

    loss_curves_: list[list[float]]
    n_iter_: int
    _column_sums: np.ndarray
    _column_squares: np.ndarray
    _n_rows_seen: int
    _seed: int

    #: None stands for the one that the parameters give.
    _code_scale: float | None = None

    def __init__(
        self,
        *,
        hidden_layer_sizes: Sequence[int] = (5000,),
        recipe: str = "tuned",
        noise: float = 0.8,
        gaussian_std: float | Sequence[float] = 0.25,
        activation_l1: float = 1e-3,
        weight_decay: AutoOrFloat = "auto",
        learning_rate: AutoOrFloat | Sequence[AutoOrFloat] = "auto",
        batch_size: int = 128,
        max_epochs: int = 20,
        n_sampled: int | None = None,
        n_pivots: int | None = 5000,
        block_size: int = 5000,
        output_layers: Sequence[int] | None = None,
        sparse_output: bool = False,
        precision: str = "full",
        device: str = "cpu",
        n_threads: int | None = None,
        random_state: RandomStateLike = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.recipe = recipe
        self.noise = noise
        self.gaussian_std = gaussian_std
        self.activation_l1 = activation_l1
        self.weight_decay = weight_decay
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.n_sampled = n_sampled
        self.n_pivots = n_pivots
        self.block_size = block_size
        self.output_layers = output_layers
        self.sparse_output = sparse_output
        self.precision = precision
        self.device = device
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: RowsLike, y: object = None) -> Self:
        """Train each layer in turn for `max_epochs`, starting from fresh weights.

        If this fails or is interrupted, the model is unchanged.

        Parameters
        ----------
        X : matrix of shape (samples, features), re-iterable of row blocks, or Dask array
            Dense or sparse rows from all the domains, with values from 0 to 1. Rows that arrive in blocks
            are shuffled only with their neighbours, so mix the domains within the blocks.
        y : ignored

        Returns
        -------
        self

        Examples
        --------
        >>> from fastsda import SDA
        >>> model = SDA(hidden_layer_sizes=(8,), max_epochs=5).fit([[1, 0, 1], [0, 1, 1], [1, 1, 0]])
        >>> len(model.loss_curves_[0])
        5
        """
        with all_or_nothing(self):
            self._check_parameters()
            self._train(self._open(X, reset=True), self.max_epochs, fresh=True)
        return self

    def fit_transform(self, X: RowsLike, y: object = None) -> Any:
        """Fit on X and return its features.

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
        >>> from fastsda import SDA
        >>> SDA(hidden_layer_sizes=(8,)).fit_transform([[1, 0, 1], [0, 1, 1], [1, 1, 0]]).shape
        (3, 8)
        """
        with all_or_nothing(self):
            self._check_parameters()
            rows = self._open(X, reset=True)
            self._train(
                rows, self.max_epochs, fresh=True, makes_output=not (rows.is_lazy or self.sparse_output)
            )
        return self._transform(rows)

    def partial_fit(self, X: RowsLike, y: object = None) -> Self:
        """Train each layer for one more epoch, on these rows.

        Use it to learn from data that arrives in pieces, or to go on after `fit`. If the model is not yet
        fitted, this call chooses the pivots, so its rows should be typical of the rest.

        Parameters
        ----------
        X : matrix of shape (samples, features), re-iterable of row blocks, or Dask array
        y : ignored

        Returns
        -------
        self

        Examples
        --------
        >>> from fastsda import SDA
        >>> model = SDA(hidden_layer_sizes=(8,))
        >>> model.partial_fit([[1, 0, 1], [0, 1, 1]]).partial_fit([[1, 1, 0], [0, 0, 1]]).n_iter_
        2
        """
        with all_or_nothing(self):
            self._check_parameters()
            fresh = not hasattr(self, "coefs_")
            if not fresh and [len(bias) for bias in self.intercepts_] != list(self.hidden_layer_sizes):
                raise ValueError(
                    "hidden_layer_sizes has changed since the last fit. Call fit to start afresh."
                )
            self._train(self._open(X, reset=fresh), 1, fresh=fresh)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _check_parameters(self) -> None:
        sizes = self.hidden_layer_sizes
        if not is_list(sizes) or len(sizes) == 0:
            raise ValueError(
                f"hidden_layer_sizes must list each layer's size, as (5000,) does; got {sizes!r}."
            )
        for size in sizes:
            check_count("Each of hidden_layer_sizes", size)
        check_choice("recipe", self.recipe, ("tuned", "paper"))
        check_choice("precision", self.precision, ("full", "fast"))
        check_number("noise", self.noise, below=1)
        check_number("activation_l1", self.activation_l1, below=1e6)
        if not is_auto(self.weight_decay):
            check_number("weight_decay, unless it is 'auto',", self.weight_decay, below=1e6)
        for std in self._stds():
            check_number("gaussian_std", std, below=1e6)
        for rate in self._for_each_layer("learning_rate", self.learning_rate):
            if not is_auto(rate):
                check_number("learning_rate, unless it is 'auto',", rate, positive=True)
        for name in ("batch_size", "max_epochs", "block_size"):
            check_count(name, getattr(self, name))
        check_count("n_sampled", self.n_sampled, optional=True)
        check_count("n_pivots", self.n_pivots, optional=True)
        check_choice("sparse_output", self.sparse_output, (False, True))
        self._depths(len(sizes))

    def _for_each_layer(self, name: str, value: object) -> list[Any]:
        n_layers = len(self.hidden_layer_sizes)
        if is_list(value) and len(value) != n_layers:
            raise ValueError(
                f"{name} must be one value, or one for each of the {n_layers} layers; got {value!r}."
            )
        return list(value) if is_list(value) else [value] * n_layers

    def _stds(self) -> list[float]:
        stds = self.gaussian_std
        if is_list(stds) and len(stds) == len(self.hidden_layer_sizes) - 1:  # only the upper layers'
            return [0.0, *stds]
        return self._for_each_layer("gaussian_std", stds)

    def _output_format(self) -> tuple[np.dtype, bool]:
        return np.dtype(np.float32), bool(self.sparse_output)

    def _train(self, rows: Rows, n_epochs: int, *, fresh: bool, makes_output: bool = False) -> None:
        backend = self._training_backend()
        statistics = self._column_statistics(backend, rows)
        _require_unit_interval(statistics.low, statistics.high)
        if fresh:
            self._forget(statistics)
        # New objects throughout, so that a failure can put the old ones back.
        self._column_sums = self._column_sums + statistics.sums
        self._column_squares = self._column_squares + statistics.squares
        self._n_rows_seen += statistics.n_rows
        for name in ("coefs_", "intercepts_", "_decoders", "_output_biases", "learning_rates_"):
            setattr(self, name, list(getattr(self, name)))
        self.loss_curves_ = [list(curve) for curve in self.loss_curves_]

        batch_size = min(int(self.batch_size), max(statistics.n_rows, self._n_rows_seen))
        schedule = Schedule(backend, rows, batch_size, float(self.activation_l1), self._seed)
        sizes = [rows.n_features, *map(int, self.hidden_layer_sizes)]
        n_output_rows = statistics.n_rows if makes_output else 0
        require_memory(*self._needs(sizes, batch_size, n_output_rows))
        costs = self._costs(sizes)
        with backend.active(), progress_bar(self.verbose, "SDA", n_epochs * sum(costs)) as bar:
            for index, cost in enumerate(costs):
                self._train_layer(self._autoencoder(schedule, index), index, n_epochs, bar, cost)
        self.n_iter_ += n_epochs
        self._code_scale = self._code_scale_by_parameters()

    def _code_scale_by_parameters(self) -> float:
        return code_scale(self.noise, len(self.blocks_) if self.blocks_ else 1, tuned=self.recipe == "tuned")

    def _reconstruction(self, backend: Backend) -> Reconstruction:
        scale = self._code_scale or self._code_scale_by_parameters()
        return Reconstruction(
            backend,
            self._layers()[0].on(backend),
            backend.put(self._decoders[0], np.float32),
            backend.put(self._output_biases[0], np.float32),
            scale,
            _require_unit_interval,
        )

    def _forget(self, statistics: ColumnStatistics) -> None:
        n_layers = len(self.hidden_layer_sizes)
        n_features = len(statistics.counts)
        self.pivots_ = self.blocks_ = None
        if self.n_pivots is not None and n_features > self.n_pivots:
            self.pivots_, self.blocks_ = choose_pivots(statistics.counts, self.n_pivots, self.block_size)
        self.coefs_ = []
        self.intercepts_ = []
        self.loss_curves_ = [[] for _ in range(n_layers)]
        self.learning_rates_ = [0.0] * n_layers
        self.n_iter_ = 0
        # What partial_fit needs to carry on.
        self._decoders: list[np.ndarray] = []
        self._output_biases: list[np.ndarray] = []
        self._column_sums, self._column_squares = np.zeros((2, n_features))
        self._n_rows_seen = 0
        self._seed = draw_seed(self.random_state)

    def _autoencoder(self, schedule: Schedule, index: int) -> Autoencoder:
        if index == 0:
            return FirstAutoencoder(
                schedule,
                self._column_sums / self._n_rows_seen,
                self._column_squares / self._n_rows_seen,
                self.pivots_,
                self.blocks_,
                noise=self.noise,
                n_sampled=self.n_sampled,
                decay=None if is_auto(self.weight_decay) else float(self.weight_decay),
                tuned=self.recipe == "tuned",
            )
        below = [layer.on(schedule.backend) for layer in self._layers()[:index]]
        return UpperAutoencoder(schedule, below, self._stds()[index])

    def _train_layer(
        self, autoencoder: Autoencoder, index: int, n_epochs: int, bar: tqdm, cost: float
    ) -> None:
        encoders = cast(list[np.ndarray], self.coefs_)  # only MSDA keeps factors
        stores = encoders, self.intercepts_, self._decoders, self._output_biases
        if index == len(self.coefs_):
            autoencoder.start(int(self.hidden_layer_sizes[index]))
        else:
            autoencoder.resume(Weights(*(store[index] for store in stores)))

        rate = self._for_each_layer("learning_rate", self.learning_rate)[index]
        rate = self.learning_rates_[index] = autoencoder.auto_rate() if is_auto(rate) else float(rate)
        for epoch in range(self.n_iter_, self.n_iter_ + n_epochs):
            loss = autoencoder.epoch(epoch, rate, lambda share: bar.update(share * cost))
            self.loss_curves_[index].append(loss)
            bar.set_postfix_str(f"layer {index + 1}, epoch {epoch + 1}, loss {loss:.4g}")
        for store, array in zip(stores, autoencoder.finish(rate), strict=True):
            store[index : index + 1] = [array]

    def _n_rebuilt(self, sizes: list[int]) -> list[int]:
        """The width of each layer's decoder."""
        return [sizes[0] if self.pivots_ is None else len(self.pivots_), *sizes[1:-1]]

    def _costs(self, sizes: list[int]) -> list[float]:
        """Each layer's multiplications for a row, roughly, so that the time left is estimated well."""
        n_rebuilt = self._n_rebuilt(sizes)[0]
        n_decoded = min(n_rebuilt, 1.5 * (self.n_sampled or n_rebuilt))
        costs = [3.0 * n_decoded * sizes[1] * (len(self.blocks_) if self.blocks_ else 1)]
        products = [sizes[k] * sizes[k + 1] for k in range(1, len(sizes) - 1)]
        return costs + [5 * product + sum(products[:k]) for k, product in enumerate(products)]

    def _needs(self, sizes: list[int], batch_size: int, n_output_rows: int) -> list[Need]:
        n_rebuilt = self._n_rebuilt(sizes)
        n_weights = sum((sizes[k] + n_rebuilt[k]) * sizes[k + 1] for k in range(len(n_rebuilt)))
        width = sum(sizes[depth] for depth in self._depths(len(n_rebuilt)))
        return [
            Need(
                4 * n_weights, "the weights", "lower hidden_layer_sizes or n_pivots, or keep fewer features"
            ),
            Need(24 * batch_size * max(n_rebuilt + sizes[1:]), "a batch", "lower batch_size"),
            output_need(n_output_rows, width, np.dtype(np.float32)),
        ]
