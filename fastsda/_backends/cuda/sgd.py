"""The gradient steps of `_kernels/sgd.pyx`, queued on a GPU.

The host knows every size in advance, so it reads nothing back and runs ahead of the GPU. A step of the
exact first layer is eight launches, and the three that are cuBLAS products do nearly all the work.
"""

from collections.abc import Iterator
from types import ModuleType

import numpy as np

from fastsda._backends.base import Activation, Weights
from fastsda._backends.cuda.blas import Blas
from fastsda._backends.cuda.kernels import THREADS, program
from fastsda._backends.cuda.staging import SparseRows, upload
from fastsda._kernels.batch import sampled_columns
from fastsda._kernels.checks import check_autoencoder, check_chunk, check_shape
from fastsda._utils.types import Array, Sparse

# Most entries lead no chain, and their blocks only start and stop; but a long chain needs many threads.
_THREADS_A_CHAIN = 4 * THREADS


class _CudaTrainer:
    """The weights, room for one batch, and the parts of a step that both kinds of layer share."""

    def __init__(
        self, cupy: ModuleType, device: int, blas: Blas, weights: Weights, batch_size: int, l1: float
    ) -> None:
        check_autoencoder(weights, batch_size)
        if not all(array.dtype == np.float32 and array.flags.c_contiguous for array in weights):
            raise ValueError("An autoencoder's weights must be contiguous, and float32.")
        self._cupy = cupy
        self._weights = weights
        self._batch_size = int(batch_size)
        self._l1 = float(l1)
        self._multiply = blas.multiply
        self._linear = program(cupy, device, "linear.cu", np.dtype(np.float32)).launch
        self._descent = program(cupy, device, "descent.cu", np.dtype(np.float32)).launch
        self._n_outputs, self._n_hidden = weights.decoder.shape
        self._code = cupy.empty((batch_size, self._n_hidden), np.float32)
        self._code_gradient = cupy.empty((batch_size, self._n_hidden), np.float32)
        self._outputs = cupy.empty(batch_size * self._n_outputs, np.float32)
        self._losses = cupy.empty(batch_size * max(weights.decoder.shape))
        self._step = 0.0

    def _batches(self, n_rows: int, rate: float) -> Iterator[slice]:
        """Start a run of steps. A short last batch takes a short step."""
        self._losses.fill(0)
        self._step = -rate / self._batch_size
        for first in range(0, n_rows, self._batch_size):
            yield slice(first, min(n_rows, first + self._batch_size))

    def _decode(self, code: Array, decoder: Array) -> Array:
        """The outputs before their bias. A loss kernel then replaces them by their gradient."""
        outputs = self._outputs[: len(code) * len(decoder)].reshape(len(code), len(decoder))
        self._multiply(code, decoder.T, outputs)
        return outputs

    def _pass_back(
        self,
        code: Array,
        decoder: Array,
        gradient: Array,
        decoded: Array | None = None,
        undecoded: Array | None = None,
    ) -> Array:
        """Update the decoder and both biases, and return the gradient before the rectifier."""
        code_gradient = self._code_gradient[: len(code)]
        weights = self._weights
        self._multiply(gradient, decoder, code_gradient)
        self._multiply(gradient.T, code, decoder, adds=True)
        self._descent(
            "pass_rectifier", (1, code.size),
            code, undecoded, self._l1, self._step, self._losses, code_gradient, code.size,
        )  # fmt: skip
        self._descent(
            "update_biases", (1, self._n_hidden + len(decoder)),
            len(code), code_gradient, self._n_hidden, weights.hidden_bias,
            gradient, len(decoder), decoded, weights.output_bias,
        )  # fmt: skip
        return code_gradient


class CudaGaussianTrainer(_CudaTrainer):
    """An upper layer: Gaussian noise before the rectifier below, a softplus decoder and squared error."""

    def __init__(
        self,
        cupy: ModuleType,
        device: int,
        blas: Blas,
        weights: Weights,
        batch_size: int,
        l1: float,
        *,
        std: float,
    ) -> None:
        super().__init__(cupy, device, blas, weights, batch_size, l1)
        self._std = float(std)
        self._noisy = cupy.empty((batch_size, self._n_outputs), np.float32)

    def train(self, inputs: Array, targets: None, row_ids: np.ndarray, key: int, rate: float) -> Array:
        cupy = self._cupy
        encoder, hidden_bias, decoder, output_bias = self._weights
        check_chunk(inputs, inputs, row_ids, encoder, decoder)
        inputs = cupy.ascontiguousarray(inputs, np.float32)
        ids = upload(cupy, row_ids, np.int64)
        for batch in self._batches(len(row_ids), rate):
            below = inputs[batch]
            noisy = self._noisy[: len(below)]
            code = self._code[: len(below)]
            self._descent(
                "corrupt", noisy.shape, below, ids[batch], np.uint64(key), self._std, noisy, *noisy.shape
            )
            self._multiply(noisy, encoder, code)
            self._linear(
                "finish", code.shape,
                None, None, None, hidden_bias, Activation.RECTIFIER, code, *code.shape, self._n_hidden,
            )  # fmt: skip
            outputs = self._decode(code, decoder)
            self._descent(
                "squared_error", outputs.shape,
                below, output_bias, self._step, self._losses, outputs, *outputs.shape,
            )  # fmt: skip
            self._multiply(noisy.T, self._pass_back(code, decoder, outputs), encoder, adds=True)
        return self._losses.sum()


class _Selection:
    """Some entries of a chunk, by row and chained by column. Kernels fill in `rows.ends` and the chains."""

    def __init__(self, cupy: ModuleType, block: Sparse) -> None:
        self.rows = SparseRows.upload(cupy, block, np.float32)._replace(
            ends=cupy.empty(block.shape[0], np.int32)
        )
        self.batch_rows = cupy.empty(block.nnz, np.int32)
        self.next = cupy.empty(block.nnz, np.int32)
        self.leads = cupy.zeros(block.nnz, np.bool_)
        self._starts = block.indptr

    def span(self, batch: slice) -> tuple[int, int]:
        """A batch's first entry and its number of entries, selected or not."""
        return int(self._starts[batch.start]), int(self._starts[batch.stop] - self._starts[batch.start])


class CudaMaskedTrainer(_CudaTrainer):
    """The first layer: masked sparse input, a sigmoid decoder and the cross-entropy softplus(z) - x z."""

    def __init__(
        self,
        cupy: ModuleType,
        device: int,
        blas: Blas,
        weights: Weights,
        batch_size: int,
        l1: float,
        *,
        noise: float,
        inclusion: np.ndarray | None,
    ) -> None:
        super().__init__(cupy, device, blas, weights, batch_size, l1)
        check_shape("the inclusion probabilities", inclusion, self._n_outputs)
        self._noise = float(noise)
        self._host_inclusion = inclusion
        self._inclusion = None if inclusion is None else upload(cupy, inclusion, np.float32)

    def train(self, inputs: Sparse, targets: Sparse, row_ids: np.ndarray, key: int, rate: float) -> Array:
        weights = self._weights
        ids = upload(self._cupy, row_ids, np.int64)
        check_chunk(inputs, targets, row_ids, weights.encoder, weights.decoder)
        survivors = self._select("keep_survivors", inputs, ids, key, self._noise)
        target_rows = SparseRows.upload(self._cupy, targets, np.float32)
        if self._host_inclusion is not None:
            others = self._select("keep_undecoded", targets, ids, key, self._inclusion, self._batch_size)
            samples = self._samples(self._host_inclusion, row_ids, key)

        for batch in self._batches(len(row_ids), rate):
            code = self._code[: batch.stop - batch.start]
            self._product(survivors, batch, weights.encoder, code, weights.hidden_bias, Activation.RECTIFIER)
            batch_targets = target_rows.from_row(batch.start)
            if self._host_inclusion is None:
                gradient = self._output_gradient(code, weights.decoder, batch_targets, None)
                code_gradient = self._pass_back(code, weights.decoder, gradient)
            else:
                code_gradient = self._decode_sample(code, batch_targets, next(samples), others, batch)
            self._add_by_column(survivors, batch, 1.0, code_gradient, weights.encoder)
        return self._losses.sum()

    def _select(self, kernel: str, block: Sparse, ids: Array, key: int, *settings: object) -> _Selection:
        chosen = _Selection(self._cupy, block)
        n_rows = block.shape[0]
        self._descent(kernel, (1, n_rows), *chosen.rows, n_rows, ids, np.uint64(key), *settings)
        self._descent(
            "chain_by_column", (n_rows, THREADS),
            *chosen.rows[1:], n_rows, self._batch_size, chosen.batch_rows, chosen.next, chosen.leads,
        )  # fmt: skip
        return chosen

    def _samples(self, inclusion: np.ndarray, row_ids: np.ndarray, key: int) -> Iterator[Array]:
        """Each batch's decoded columns. They are drawn on the host, because cuBLAS must be told how many."""
        samples = [sampled_columns(inclusion, key, first) for first in row_ids[:: self._batch_size]]
        columns = upload(self._cupy, np.concatenate(samples))
        start = 0
        for sample in samples:
            yield columns[start : start + len(sample)]
            start += len(sample)

    def _decode_sample(
        self, code: Array, targets: SparseRows, decoded: Array, others: _Selection, batch: slice
    ) -> Array:
        """Like `_pass_back`, on a copy of the decoded rows. The other targets add only their -x z."""
        decoder = self._weights.decoder
        output_bias = self._weights.output_bias
        taken = self._cupy.empty((len(decoded), self._n_hidden), np.float32)
        undecoded = self._cupy.empty(code.shape, np.float32)
        self._descent("take_rows", taken.shape, decoder, decoded, taken, *taken.shape)
        self._product(others, batch, decoder, undecoded, None, Activation.IDENTITY)
        gradient = self._output_gradient(code, taken, targets, decoded)
        code_gradient = self._pass_back(code, taken, gradient, decoded, undecoded)
        self._descent("put_rows", taken.shape, decoder, decoded, taken, *taken.shape)

        self._add_by_column(others, batch, -self._step, code, decoder)
        first, n_entries = others.span(batch)
        self._descent(
            "update_undecoded_bias", (1, n_entries),
            *others.rows[:2], others.next, others.leads, first, n_entries,
            self._step, self._losses, output_bias,
        )  # fmt: skip
        return code_gradient

    def _output_gradient(
        self, code: Array, decoder: Array, targets: SparseRows, decoded: Array | None
    ) -> Array:
        outputs = self._decode(code, decoder)
        self._descent(
            "cross_entropy", outputs.shape,
            *targets[:3], decoded, self._inclusion, self._weights.output_bias,
            self._step, self._losses, outputs, *outputs.shape,
        )  # fmt: skip
        return outputs

    def _product(
        self, x: _Selection, batch: slice, b: Array, out: Array, bias: Array | None, activation: Activation
    ) -> None:
        """out = activation(x[batch] b + bias)"""
        self._linear(
            "sparse_product", out.shape,
            *x.rows.from_row(batch.start), b, bias, activation, False, out, *out.shape, self._n_hidden,
        )  # fmt: skip

    def _add_by_column(self, x: _Selection, batch: slice, factor: float, dense: Array, out: Array) -> None:
        """out += factor x[batch]' dense"""
        first, n_entries = x.span(batch)
        self._descent(
            "add_by_column", (n_entries, min(self._n_hidden, _THREADS_A_CHAIN)),
            *x.rows[:2], x.batch_rows, x.next, x.leads, first, n_entries, factor, dense, out, self._n_hidden,
        )  # fmt: skip
