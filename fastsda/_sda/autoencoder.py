"""One rectifier denoising autoencoder (Glorot et al. 2011, section 3.3): its start, its rate, an epoch."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from fastsda._backends import Activation, Backend, Trainer, Weights, aligned_copy, aligned_zeros
from fastsda._input.matrix import as_sparse, take_columns, value_range
from fastsda._layer import Layer, column_sums
from fastsda._rows import Rows
from fastsda._utils.types import Array, Block, Scalar, Sparse

_MIN_MEAN = 1e-4  # keeps the starting biases of empty columns finite
_FIRST_RATE = 0.3  # over the curvature. Much more, and most units die in the first epoch
_RARE = 3  # times the average column's mean square. A column below that is stretched up to it...
_MAX_STRETCH = 10  # ...by at most this factor
_AUTO_DECAY = 1.5  # times the average column's variance and the keep rate
_DIVERGED = 4  # times the loss of a model that knows nothing
_FIXED_CHUNK = 2048  # rows, wherever a chunk's size changes the result and so must not depend on the device


@dataclass(frozen=True)
class Schedule:
    """What stays the same through all of a fit's layers and epochs."""

    backend: Backend
    rows: Rows
    batch_size: int
    l1: float
    seed: int

    def chunks(
        self, depth: int, epoch: int, n_rows: int = _FIXED_CHUNK
    ) -> Iterator[tuple[np.ndarray, Sparse]]:
        """Row numbers and sparse rows in this epoch's order, a whole number of batches at a time."""
        size = self.batch_size * max(1, n_rows // self.batch_size)
        for row_ids, block in self.rows.shuffled(size, np.random.default_rng([self.seed, depth, epoch])):
            yield row_ids.astype(np.int64, copy=False), as_sparse(block)

    def key(self, depth: int, epoch: int, block: int = 0) -> int:
        return int(
            np.random.SeedSequence([self.seed, depth, epoch, block, 1]).generate_state(1, np.uint64)[0]
        )


class Autoencoder:
    """A layer in training. The subclasses say what it is fed."""

    weights: Weights
    trainer: Trainer[Any, Any]

    #: Factors that turn the encoder and its bias in training into those for whole, unscaled input.
    _scales: tuple[np.ndarray | float, float] = 1.0, 1.0

    #: The encoder's and the decoder's starting ranges, over that of Glorot and Bengio (2010).
    _gains = 0.5, 1.0

    def __init__(self, schedule: Schedule, depth: int) -> None:
        self.schedule = schedule
        self.depth = depth

    def start(self, n_hidden: int) -> None:
        """Begin with fresh weights."""
        self._attach(self._fresh_weights(n_hidden))

    def resume(self, fitted: Weights) -> None:
        """Go on from a copy of what `finish` returned."""
        weights = Weights(*map(aligned_copy, fitted))
        for array, scale in zip(weights[:2], self._scales, strict=True):
            array /= scale
        self._attach(weights)

    def finish(self, rate: float) -> Weights:
        """The weights, on the host."""
        fitted = Weights(*map(self.schedule.backend.get, self.weights))
        # A loss is taken before its step, so the last step has not been checked yet.
        if not all(max(-array.min(), array.max()) < 1e6 for array in fitted):
            raise diverged(self.depth, rate)
        for array, scale in zip(fitted[:2], self._scales, strict=True):
            array *= scale
        return fitted

    def _attach(self, weights: Weights) -> None:
        self.weights = Weights(*(self.schedule.backend.put(array, np.float32) for array in weights))
        self.trainer = self._make_trainer()

    def _fresh_weights(self, n_hidden: int) -> Weights:
        raise NotImplementedError

    def auto_rate(self) -> float:
        """A learning rate that suits the data."""
        raise NotImplementedError

    def _make_trainer(self) -> Trainer[Any, Any]:
        raise NotImplementedError

    def _chunk_rows(self) -> int:
        """About how many rows to train on at once."""
        raise NotImplementedError

    def _train(self, row_ids: np.ndarray, chunk: Sparse, epoch: int, rate: float) -> tuple[Scalar, Scalar]:
        """The rows' summed loss, and about what a model that knew nothing would lose, left on the device."""
        raise NotImplementedError

    def epoch(self, epoch: int, rate: float, advance: Callable[[float], object]) -> float:
        """One pass over the rows; returns their mean loss."""
        total: Scalar = 0.0
        is_stable: bool | Array = True
        for row_ids, chunk in self.schedule.chunks(self.depth, epoch, self._chunk_rows()):
            loss, ignorant_loss = self._train(row_ids, chunk, epoch, rate)
            is_stable &= loss <= _DIVERGED * ignorant_loss
            if self.schedule.backend.xp is np and not is_stable:  # to ask a GPU now would stall it
                break
            total += loss
            advance(len(row_ids) / self.schedule.rows.n_rows)
        if not is_stable:
            raise diverged(self.depth, rate)
        return float(total) / self.schedule.rows.n_rows

    def _random_weights(self, n_inputs: int, n_hidden: int, output_bias: np.ndarray) -> Weights:
        rng = np.random.default_rng([self.schedule.seed, self.depth])

        def uniform(n_rows: int, gain: float) -> Array:  # in place, to spare a copy
            matrix = aligned_zeros(n_rows, n_hidden)
            rng.random(dtype=np.float32, out=matrix)
            matrix -= 0.5
            matrix *= 2 * gain * math.sqrt(6 / (n_rows + n_hidden))
            return matrix

        encoder, decoder = map(uniform, (n_inputs, len(output_bias)), self._gains)
        return Weights(encoder, np.zeros(n_hidden), decoder, output_bias)


class FirstAutoencoder(Autoencoder):
    """Rebuilds the input, or its pivots, from what survives masking.

    In the pivot form each block of features must rebuild the pivots by itself, as in Chen et al. 2012. The
    blocks share one decoder, so their hidden units mean the same thing and can be added up.

    With `tuned`, it departs from the paper in three ways. A rare term's weights are seldom updated, so its
    input is stretched, which raises their learning rate by the square of the factor; the fitted encoder
    absorbs that. Whole rows outweigh the masked ones of training, so the fitted bias grows to match, and
    each unit keeps its threshold. And the weights decay.
    """

    # A rare term's row is seldom updated, and keeps its starting noise. A larger decoder moves it sooner.
    _gains = 0.1, 2.0

    def __init__(
        self,
        schedule: Schedule,
        means: np.ndarray,
        mean_squares: np.ndarray,
        pivots: np.ndarray | None,
        blocks: Sequence[np.ndarray] | None,
        *,
        noise: float,
        n_sampled: int | None,
        decay: float | None,
        tuned: bool,
    ) -> None:
        """A `decay` of None is the recipe's own."""
        super().__init__(schedule, 1)
        self._means = means
        self._pivots = pivots
        self._noise = noise
        self._n_sampled = n_sampled
        rebuilt = slice(None) if pivots is None else pivots
        self._target_means = means[rebuilt]
        self._n_blocks = len(blocks) if blocks else 1
        self._block_of = np.zeros(len(means), np.intp)
        for number, block in enumerate(blocks or []):
            self._block_of[block] = number

        self._stretch = _stretch_factors(mean_squares, _RARE * mean_squares[rebuilt].mean() if tuned else 0)
        self._scales = self._stretch[:, None], code_scale(noise, self._n_blocks, tuned=tuned)
        self._energy = float(mean_squares @ self._stretch**2)
        variance = max(0.0, float(np.mean(mean_squares[rebuilt] - self._target_means**2)))
        auto_decay = _AUTO_DECAY * (1 - noise) * variance if tuned else 0.0
        self._decay = auto_decay if decay is None else decay

    def _fresh_weights(self, n_hidden: int) -> Weights:
        output_bias = logit(np.clip(self._target_means, _MIN_MEAN, 1 - _MIN_MEAN))
        weights = self._random_weights(len(self._means), n_hidden, output_bias)
        np.divide(weights.encoder, self._stretch[:, None], out=weights.encoder)
        return weights

    def auto_rate(self) -> float:
        # About the largest eigenvalue of a masked batch's second moment, which bounds a stable rate.
        keep_rate = 1 - self._noise
        kept = keep_rate * self._means * self._stretch
        curvature = 1 + kept @ kept + keep_rate * self._energy / self._n_blocks / self.schedule.batch_size
        return _FIRST_RATE / float(curvature)

    def _make_trainer(self) -> Trainer[Sparse, Sparse]:
        schedule = self.schedule
        inclusion = inclusion_probabilities(self._target_means, self._n_sampled)
        return schedule.backend.masked_trainer(
            self.weights,
            noise=self._noise,
            inclusion=inclusion,
            batch_size=schedule.batch_size,
            l1=schedule.l1,
        )

    def _chunk_rows(self) -> int:
        if self._n_blocks > 1 or self._decay:  # blocks take turns, and weights decay, a chunk at a time
            return _FIXED_CHUNK
        return self.schedule.backend.training_rows(len(self._means))

    def _train(self, row_ids: np.ndarray, chunk: Sparse, epoch: int, rate: float) -> tuple[Scalar, Scalar]:
        if self._decay:  # all the chunk's steps at once, so that a step need not touch every weight
            for matrix in (self.weights.encoder, self.weights.decoder):
                matrix *= math.exp(-rate * self._decay * len(row_ids) / self.schedule.batch_size)
        targets = take_columns(chunk, self._pivots)
        losses = [
            self.trainer.train(self._inputs(chunk, k), targets, row_ids, self.schedule.key(1, epoch, k), rate)
            for k in range(self._n_blocks)
        ]
        guessing = math.log(2) * math.prod(targets.shape) - math.log(_MIN_MEAN) * targets.nnz
        return sum(losses) / self._n_blocks, guessing

    def _inputs(self, chunk: Sparse, block: int) -> Sparse:
        inputs = chunk.astype(np.float32)
        inputs.data *= np.where(self._block_of == block, self._stretch, 0)[inputs.indices]
        inputs.eliminate_zeros()
        return inputs


class _CodeSummary(NamedTuple):
    """A row's energy is its squared length."""

    mean: np.ndarray
    mean_energy: float
    peak_energy: float


class UpperAutoencoder(Autoencoder):
    """Rebuilds the code of the layer below, which is computed for each chunk and never stored whole."""

    def __init__(self, schedule: Schedule, below: Sequence[Layer], std: float) -> None:
        super().__init__(schedule, len(below) + 1)
        self._below = [*below[:-1], replace(below[-1], activation=Activation.IDENTITY)]
        self._std = std

    def _fresh_weights(self, n_hidden: int) -> Weights:
        mean = np.maximum(self._code_below.mean, _MIN_MEAN)
        output_bias = mean + np.log(-np.expm1(-mean))  # the inverse of softplus
        return self._random_weights(len(mean), n_hidden, output_bias)

    def auto_rate(self) -> float:
        mean, mean_energy, peak_energy = self._code_below
        # One very long document can have a hundred times the mean energy, and upset its whole batch.
        energy = mean_energy + 2 * peak_energy / self.schedule.batch_size + len(mean) * self._std**2 / 2
        return 1 / (1 + float(energy))

    @cached_property
    def _code_below(self) -> _CodeSummary:
        schedule = self.schedule
        sums = np.zeros(self._below[-1].width)
        energy = 0.0
        peak = 0.0
        for _, chunk in schedule.chunks(self.depth, 0):
            code = np.maximum(schedule.backend.get(self._pre_activations(chunk)), 0)
            energies = np.einsum("ij,ij->i", code, code).astype(np.float64)
            sums += code.sum(axis=0, dtype=np.float64)
            energy = energy + energies.sum()
            peak = max(peak, energies.max())
        return _CodeSummary(sums / schedule.rows.n_rows, energy / schedule.rows.n_rows, peak)

    def _make_trainer(self) -> Trainer[Array, None]:
        schedule = self.schedule
        return schedule.backend.gaussian_trainer(
            self.weights, std=self._std, batch_size=schedule.batch_size, l1=schedule.l1
        )

    def _chunk_rows(self) -> int:
        widths = self.schedule.rows.n_features, *(layer.width for layer in self._below)
        return self.schedule.backend.training_rows(max(widths))

    def _train(self, row_ids: np.ndarray, chunk: Sparse, epoch: int, rate: float) -> tuple[Scalar, Scalar]:
        below = self._pre_activations(chunk)
        loss = self.trainer.train(below, None, row_ids, self.schedule.key(self.depth, epoch), rate)
        return loss, column_sums(self.schedule.backend, below)[1].sum() + below.size * (1 + self._std**2)

    def _pre_activations(self, chunk: Sparse) -> Array:
        code = self._below[0].apply(self.schedule.backend, chunk)
        for layer in self._below[1:]:
            code = layer.apply(self.schedule.backend, code)
        return code


def code_scale(noise: float, n_blocks: int, *, tuned: bool) -> float:
    """The fitted first layer's code, over that which its decoder was trained to read."""
    return n_blocks / (1 - float(noise)) if tuned else 1.0


def _stretch_factors(mean_squares: np.ndarray, wanted: float) -> np.ndarray:
    """What brings each column's mean square up to `wanted`. An empty column is left alone."""
    ratios = np.divide(wanted, mean_squares, out=np.ones_like(mean_squares), where=mean_squares > 0)
    return np.clip(np.sqrt(ratios), 1, _MAX_STRETCH).astype(np.float32)


def inclusion_probabilities(means: np.ndarray, n_sampled: int | None) -> np.ndarray | None:
    """p = min(1, k mean) for each column, with k such that `n_sampled` are drawn on average.

    A column's output is near its mean, so weighting it by 1 / p gives all drawn columns a like gradient.
    """
    if n_sampled is None or n_sampled >= len(means):
        return None
    means = np.maximum(means, max(_MIN_MEAN, means.mean() / 100))
    falling = np.sort(means)[::-1]
    # If the c most common columns are certain, the rest share n_sampled - c. Take the first c that works.
    factors = (n_sampled - np.arange(n_sampled)) / np.cumsum(falling[::-1])[::-1][:n_sampled]
    factor = factors[np.argmax(factors * falling[:n_sampled] <= 1)]
    return np.minimum(1, factor * means).astype(np.float32)


def diverged(depth: int, rate: float) -> FloatingPointError:
    return FloatingPointError(
        f"Training diverged in layer {depth} at a learning rate of {rate:.3g}. Set learning_rate lower, "
        f"to {rate / 4:.2g} for example."
    )


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """Rows in, each rebuilt column's probability out. The weights are in the backend's memory."""

    backend: Backend
    encoder: Layer
    decoder: Array  # a column for each hidden unit
    output_bias: Array
    code_scale: float
    check_range: Callable[[float, float], None]

    dtype = np.dtype(np.float32)
    sparse = False

    @property
    def width(self) -> int:
        return len(self.output_bias)

    @property
    def widest(self) -> int:
        return max(self.encoder.width, self.width)

    def __call__(self, block: Block, out: np.ndarray | None = None) -> np.ndarray:
        self.check_range(*value_range(block))
        code = self.encoder.apply(self.backend, block)
        code /= self.code_scale
        logits = self.backend.product(code, self.decoder.T, bias=self.output_bias)
        return expit(self.backend.get(logits), out=out)
