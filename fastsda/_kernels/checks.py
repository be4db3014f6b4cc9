"""What the kernels rely on. They read memory unchecked, so each door, on either device, looks here first.

Sound code never fails these checks. A damaged model can, since a pickle is not examined as it is opened.
"""

from collections.abc import Sequence
from typing import Protocol

_CURE = "If a fitted model's arrays were changed or damaged, fit it again or open a sound copy."


class Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


class Strided(Shaped, Protocol):
    """A NumPy or CuPy array, or a Cython memoryview."""

    @property
    def strides(self) -> tuple[int, ...]: ...

    @property
    def itemsize(self) -> int: ...


def check_shape(name: str, array: Shaped | None, *shape: int) -> None:
    """An array that is left out passes."""
    if array is not None and array.shape != shape:
        raise ValueError(f"The shape of {name} is {array.shape}, where {shape} is needed. {_CURE}")


def check_rows(name: str, matrix: Strided | None, n_rows: int, width: int) -> None:
    """The shape, and that each row is contiguous. There may be gaps between the rows."""
    check_shape(name, matrix, n_rows, width)
    if matrix is not None and n_rows and width:
        down, across = matrix.strides
        size = matrix.itemsize
        if (width > 1 and across != size) or (n_rows > 1 and (down % size or down < width * size)):
            raise ValueError(f"The rows of {name} must be contiguous and in order.")


def check_product(
    a: Shaped,
    b: Shaped,
    out: Strided,
    scale: Shaped | None = None,
    x: Shaped | None = None,
    gain: Shaped | None = None,
    bias: Shaped | None = None,
) -> None:
    """For out = a b * scale + x * gain + bias."""
    n_rows, n_inputs = a.shape
    width = b.shape[-1]
    check_shape("the weights", b, n_inputs, width)
    check_shape("the scale", scale, width)
    check_shape("the diagonal", gain, width)
    check_shape("the bias", bias, width)
    check_shape("the diagonal's input", x, n_rows, width)
    check_rows("the output", out, n_rows, width)
    if (x is None) != (gain is None):
        raise ValueError("x and gain must be given together.")


def check_gram(a: Shaped, out: Strided) -> None:
    """For out += a' a."""
    check_rows("the output", out, a.shape[1], a.shape[1])


def check_scatter(out: Strided, a: Shaped, b: Shaped, left: Shaped, right: Shaped, *, lower: bool) -> None:
    """For out += a b + left' right."""
    height, n_samples = a.shape
    width = b.shape[1]
    check_shape("the right factor", b, n_samples, height if lower else width)
    check_shape("the left vectors", left, 2, height)
    check_shape("the right vectors", right, 2, width)
    check_rows("the output", out, height, width)


def check_column_sums(a: Strided, sums: Shaped, squares: Shaped) -> None:
    check_rows("the matrix", a, *a.shape)
    check_shape("the sums", sums, a.shape[1])
    check_shape("the sums of squares", squares, a.shape[1])


def check_codes(codes: Shaped, n_rows: int, width: int) -> None:
    """Rows of codes are read a cache line at a time, so they must be padded."""
    check_shape("the codes", codes, n_rows, max(codes.shape[1], width + -width % 64))


def check_autoencoder(weights: Sequence[Shaped], batch_size: int) -> None:
    encoder, hidden_bias, decoder, output_bias = weights
    n_outputs, n_hidden = decoder.shape
    check_shape("the encoder", encoder, encoder.shape[0], n_hidden)
    check_shape("the hidden bias", hidden_bias, n_hidden)
    check_shape("the output bias", output_bias, n_outputs)
    if min(encoder.shape[0], n_hidden, n_outputs, batch_size) < 1:
        raise ValueError(f"An autoencoder needs an input, a unit, an output and a row to a batch. {_CURE}")


def check_chunk(inputs: Shaped, targets: Shaped, row_ids: Shaped, encoder: Shaped, decoder: Shaped) -> None:
    """For training an autoencoder on some rows."""
    (n_rows,) = row_ids.shape
    check_shape("the inputs", inputs, n_rows, encoder.shape[0])
    check_shape("the targets", targets, n_rows, decoder.shape[0])
