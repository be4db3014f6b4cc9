"""The products of bytes, and the quantisation around them, against NumPy's integers."""

from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp

from fastsda._backends import get_backend
from fastsda._backends.cpu.quantized import QuantizedRows, Quantizer, ordered_product
from fastsda._kernels import int8, machine, quantization
from fastsda._kernels.arrays import empty_codes

CPU = get_backend("cpu", 2)

#: Either side of a group, a panel, a tile, a strip, a band and a slab.
SHAPES = [(1, 1, 1), (3, 7, 15), (5, 9, 17), (7, 64, 49), (13, 1025, 65), (481, 12, 257), (6, 2055, 300)]


def codes_of(values):
    codes = empty_codes(*values.shape)
    codes[...] = 255  # the padding must not count
    codes[:, : values.shape[1]] = values
    return codes


def integer_product(a, b, centres=None):
    """b must reach 63 in each column, so that its step is 1."""
    weights = int8.PackedWeights(b.astype(np.float32), np.ones(len(b), np.float32), centres, n_threads=2)
    out = np.full((len(a), b.shape[1] + 1), np.nan, np.float32)
    int8.product(codes_of(a), weights, out[:, :-1], n_threads=2)
    assert np.isnan(out[:, -1]).all()
    return out[:, :-1]


def integer_scatter(a, b, *, lower, centres=64):
    out = np.zeros((a.shape[1], b.shape[1]), np.float32)
    left, right = (np.array([[1.0], [0], [0]]).repeat(side, axis=1) for side in out.shape)
    int8.add_scatter(
        out,
        codes_of(a),
        codes_of(b),
        np.full(b.shape[1], centres, np.uint8),
        left,
        right,
        lower=lower,
        n_threads=2,
    )
    return out


@pytest.mark.parametrize(("m", "k", "n"), SHAPES)
def test_the_product_is_exact(instruction_set, m, k, n):
    rng = np.random.default_rng(k)
    a, b, centres = rng.integers(128, size=(m, k)), rng.integers(-63, 64, (k, n)), rng.integers(128, size=k)
    b[-1] = 63
    np.testing.assert_array_equal(integer_product(a, b, centres.astype(np.uint8)), (a - centres) @ b)


@pytest.mark.parametrize(("m", "k", "n"), [*SHAPES, (530, 5, 530)])
def test_the_scatter_is_exact(instruction_set, m, k, n):
    rng = np.random.default_rng(k)
    a, b = rng.integers(128, size=(k, m)), rng.integers(128, size=(k, n))
    np.testing.assert_array_equal(integer_scatter(a, b, lower=False), a.T @ (b - 64))
    np.testing.assert_array_equal(integer_scatter(a, a, lower=True), np.tril(a.T @ (a - 64)))


@pytest.mark.parametrize("spread", [0.3, 3, 20, 200])
def test_long_and_short_runs_of_small_entries_are_exact(instruction_set, spread):
    """The rows of codes are those that drive a 16-bit sum furthest each way."""
    rng = np.random.default_rng(0)
    b = np.rint(spread * rng.standard_t(3, (2100, 37))).astype(int)
    weights, centres = b.clip(-63, 63), rng.choice([0, 30, 127], 37)
    weights[-1] = 63
    a = 127 * np.vstack([b.T > 0, b.T < 0, np.ones(2100, int)])
    np.testing.assert_array_equal(integer_product(a, weights, np.zeros(2100, np.uint8)), a @ weights)
    codes = (b + centres).clip(0, 127)
    found = integer_scatter(a.T, codes, lower=False, centres=centres)
    np.testing.assert_array_equal(found, (a @ (codes - centres)).astype(np.float32))


def test_weights_packed_for_one_processor_serve_another():
    rng, before = np.random.default_rng(0), machine.instruction_set()
    codes, matrix = codes_of(rng.integers(128, size=(9, 70))), rng.standard_normal((70, 20), np.float32)
    results = []
    try:
        for packing, multiplying in product(machine.instruction_sets(), repeat=2):
            machine.use_instruction_set(packing)
            weights = int8.PackedWeights(matrix, np.ones(70, np.float32), n_threads=1)
            machine.use_instruction_set(multiplying)
            int8.product(codes, weights, out := np.empty((9, 20), np.float32), n_threads=1)
            results.append(out.tobytes())
    finally:
        machine.use_instruction_set(before)
    assert len(set(results)) == 1


def test_the_largest_operands_neither_saturate_nor_overflow(instruction_set):
    a = np.full((6, int8.max_depth), 127)
    b = np.tile([63, -63], (int8.max_depth, 1))
    np.testing.assert_array_equal(integer_product(a, b, np.zeros(len(b), np.uint8)), a @ b)
    b = np.tile([0, 127], (int8.max_depth, 1))
    np.testing.assert_array_equal(integer_scatter(a.T, b, lower=False), a @ (b - 64))


def test_sums_of_cells_do_not_overflow(instruction_set):
    n_rows = 3 * int8.max_depth
    sums = quantization.code_sums(codes_of(np.full((n_rows, 1), 127)), 1, n_threads=1)
    assert sums.tolist() == [[127 * n_rows], [127**2 * n_rows]]


def test_what_follows_the_product(instruction_set):
    rng = np.random.default_rng(0)
    a, b = rng.integers(128, size=(9, 37)), rng.integers(-63, 64, (37, 37))
    np.fill_diagonal(b, 1000)
    b[0, 1:], b[1, 0] = 63, 63
    row_steps, (scale, gain, bias) = rng.random(9, np.float32) / 1e4, rng.random((3, 37), np.float32) / 100
    weights = int8.PackedWeights(
        b.astype(np.float32), np.ones(37, np.float32), skips_diagonal=True, n_threads=1
    )
    linear = (a - 64) @ (b - 1000 * np.eye(37)) * row_steps[:, None] * scale + (a + 0.5) * gain + bias
    for diagonal in ({"x_codes": codes_of(a)}, {"x": a.astype(np.float32) + 0.5}):
        out = np.empty((9, 37), np.float32)
        then = {"scale": scale, "gain": gain, "bias": bias, "squashes": True, **diagonal}
        int8.product(codes_of(a), weights, out, row_steps=row_steps, n_threads=1, **then)
        np.testing.assert_allclose(out, np.tanh(linear), atol=1e-5)


def test_the_tanh_is_close_and_bounded(instruction_set):
    x = np.float32([[*np.linspace(-6, 6, 4001), -1e30, 1e30, 1e-20]])
    weights = int8.PackedWeights(np.zeros_like(x), np.ones(1, np.float32), n_threads=1)
    out = np.empty_like(x)
    int8.product(
        codes_of(x[:, :1] * 0 + 64), weights, out, x=x, gain=np.ones_like(x[0]), squashes=True, n_threads=1
    )
    np.testing.assert_allclose(out, np.tanh(x), rtol=1e-4)
    assert np.abs(out).max() <= 1


def columns_of_every_scale():
    rng = np.random.default_rng(0)
    x = rng.standard_t(3, (400, 70)) * 10.0 ** rng.integers(-9, 1, 70) + rng.choice([0, 0.3, -1], 70)
    x[:, :3] = 0, 1, 1e-30
    return x.astype(np.float32)


def test_a_grid_holds_its_rows_to_half_a_step(instruction_set):
    x = columns_of_every_scale()
    quantized = QuantizedRows.of(CPU, x)
    codes, (steps, origins) = quantized.codes[:, :70], quantized.quantizer
    np.testing.assert_array_equal(codes, np.floor(x / steps.astype(float)) - origins)
    assert (np.abs(quantized.quantizer.dequantize(codes) - x) <= steps / 2).all()
    is_varied = np.ptp(x, axis=0) > 1e-3
    assert np.ptp(codes, axis=0)[is_varied].min() >= 63


def test_values_out_of_range_get_the_last_codes(instruction_set):
    narrow = Quantizer.spanning(np.zeros(4), np.full(4, 1e-6))
    assert narrow.quantize(CPU, np.array([[-1, 1, -1e30, 1e30]]))[0, :4].tolist() == [0, 127, 0, 127]


def test_rounding_a_block_first_changes_nothing(instruction_set):
    x = columns_of_every_scale()
    whole = QuantizedRows.of(CPU, x)
    for rows in (slice(1), slice(5, 30), slice(200, 400)):
        twice = whole.quantizer.quantize(CPU, QuantizedRows.of(CPU, x[rows]))
        np.testing.assert_array_equal(twice[:, :70], whole.codes[rows, :70])


def test_dithering_keeps_what_rounding_would_drop(instruction_set):
    x = np.full((200, 300), 0.003, np.float32)
    x[:, 0] = -np.random.default_rng(0).uniform(0.9, 1, 200)
    for dithers, expected in ((False, 0), (True, 0.003)):
        codes, steps = quantization.quantize_rows(x, n_threads=1, dithers=dithers)
        values = (codes[:, :300] - 64.0) * steps[:, None]
        np.testing.assert_allclose(values[:, 0], x[:, 0], rtol=1e-6)
        assert values[:, 1:].mean() == pytest.approx(expected, abs=3e-5)


def test_a_row_that_is_not_finite_shows_in_its_step(instruction_set):
    x = np.ones((3, 40), np.float32)
    x[0, 17], x[1, 39] = np.nan, -np.inf
    assert np.isfinite(quantization.quantize_rows(x, n_threads=1)[1]).tolist() == [False, False, True]


@pytest.mark.parametrize(("m", "k", "n"), [(1, 5, 3), (7, 30, 83), (101, 1030, 70)])
def test_the_ordered_product_rounds_each_step_in_turn(instruction_set, m, k, n):
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal(shape, np.float32) for shape in ((m, k), (k + 1, n)))
    a[a < 0.3] = 0
    expected = np.tile(b[k], (m, 1))
    for term in range(k):
        expected += a[:, term, None] * b[term]
    for rows in (a, sp.csr_array(a)):
        np.testing.assert_array_equal(ordered_product(CPU, rows, b[:k], bias=b[k]), expected)


def test_operands_that_do_not_fit_are_refused():
    ones, out = np.ones(70, np.float32), np.empty((2, 70), np.float32)
    weights, codes = int8.PackedWeights(np.eye(70, dtype=np.float32), ones, n_threads=1), empty_codes(2, 70)
    for misfit in (
        lambda: int8.PackedWeights(np.ones((71, 2), np.float32), ones, n_threads=1),
        lambda: int8.product(codes[:1], weights, out, n_threads=1),
        lambda: int8.product(codes[:, :70].copy(), weights, out, n_threads=1),
        lambda: int8.product(codes, weights, out, bias=ones[1:], n_threads=1),
        lambda: quantization.quantize(out, ones[1:], ones, n_threads=1),
        lambda: quantization.requantize(codes, ones[1:], ones, ones, ones, n_threads=1),
    ):
        with pytest.raises(ValueError, match="The shape of"):
            misfit()
    with pytest.raises(ValueError, match="sums from 1 to"):
        integer_scatter(*np.zeros((2, int8.max_depth + 1, 1)), lower=True)
