"""The SGD kernels against a plain NumPy step with the same noise, itself checked by finite differences."""

import numpy as np
import pytest
import scipy.sparse as sp
from counter_noise import subkey, uniform
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from support import bag_of_words

from fastsda._backends import Weights, get_backend
from fastsda._sda.autoencoder import inclusion_probabilities

KEY, RATE, L1, NOISE, STD = 0xFEDCBA9876543210, 0.05, 0.01, 0.4, 0.3


def cell_keys(row_ids, width):
    return subkey(subkey(KEY, row_ids)[:, None], np.arange(width))


def masked(X, row_ids):
    return X * (uniform(cell_keys(row_ids, X.shape[1])) >= np.float32(NOISE))


def normals(row_ids, width):
    keys = cell_keys(row_ids, width)
    return np.sqrt(-2 * np.log(1 - uniform(keys))) * np.cos(2 * np.pi * uniform(keys << np.uint64(24)))


def cross_entropy(z, x, column_weights=1):
    return column_weights * np.logaddexp(0, z) - x * z, column_weights * expit(z) - x


def sampled_loss(inclusion, row_ids):
    def loss_of_batch(start):
        if inclusion is None:
            return cross_entropy
        keys = subkey(subkey(KEY ^ (2**64 - 1), row_ids[start]), np.arange(len(inclusion)))
        return lambda z, x: cross_entropy(z, x, (uniform(keys) < inclusion) / inclusion)

    return loss_of_batch


def squared_error(z, x):
    error = np.logaddexp(0, z) - x
    return error**2, 2 * error * expit(z)


def loss_and_gradient(weights, noisy, targets, loss):
    code = np.maximum(noisy @ weights.encoder + weights.hidden_bias, 0)
    losses, slope = loss(code @ weights.decoder.T + weights.output_bias, targets)
    back = (slope @ weights.decoder + L1) * (code > 0)
    return losses.sum() + L1 * code.sum(), Weights(noisy.T @ back, back.sum(0), slope.T @ code, slope.sum(0))


def numpy_steps(weights, noisy, targets, batch_size, loss_of_batch):
    total = 0
    for start in range(0, len(noisy), batch_size):
        rows = slice(start, start + batch_size)
        loss, gradient = loss_and_gradient(weights, noisy[rows], targets[rows], loss_of_batch(start))
        weights = Weights(*(w - RATE / batch_size * g for w, g in zip(weights, gradient, strict=True)))
        total += loss
    return total, weights


def random_weights(n_inputs, n_hidden, n_outputs):
    rng = np.random.default_rng(1)
    shapes = (n_inputs, n_hidden), n_hidden, (n_outputs, n_hidden), n_outputs
    return Weights(*(rng.normal(0, 0.1, shape).astype(np.float32).astype(np.float64) for shape in shapes))


def kernel_steps(device, weights, kind, inputs, targets, row_ids, key=KEY, n_threads=2, **settings):
    backend = get_backend(device, n_threads)
    with backend.active():
        weights = Weights(*(backend.put(array, np.float32) for array in weights))
        trainer = getattr(backend, f"{kind}_trainer")(weights, l1=L1, **settings)
        loss = trainer.train(backend.put(inputs, np.float32), targets, row_ids, key, RATE)
        return float(loss), Weights(*map(backend.get, weights))


def assert_same_steps(actual, expected):
    assert actual[0] == pytest.approx(expected[0], rel=1e-4)
    for ours, reference in zip(actual[1], expected[1], strict=True):
        assert_allclose(ours, reference, rtol=0, atol=1e-5)


# Rows, inputs, hidden units and batch size: around the edges of tiles, slices and vectors.
SHAPES = [
    (1, 1, 1, 1),
    (10, 7, 3, 4),
    (37, 50, 33, 16),
    (70, 101, 300, 33),
    (20, 49, 521, 8),
    (9, 20, 64, 128),
]


@pytest.mark.parametrize("loss", [cross_entropy, squared_error])
def test_the_reference_gradient_matches_finite_differences(loss):
    rng, weights = np.random.default_rng(0), random_weights(6, 5, 4)
    noisy, targets = rng.random((7, 6)), rng.random((7, 4))
    for array, gradient in zip(weights, loss_and_gradient(weights, noisy, targets, loss)[1], strict=True):
        for index in np.ndindex(array.shape):
            ends = []
            for shift in (1e-6, -2e-6):
                array[index] += shift
                ends.append(loss_and_gradient(weights, noisy, targets, loss)[0])
            array[index] += 1e-6
            assert gradient[index] == pytest.approx((ends[0] - ends[1]) / 2e-6, abs=1e-6)


@pytest.mark.parametrize("kind", ["masked", "gaussian"])
def test_a_kernel_steps_down_the_slope_of_its_own_loss(device, kind):
    X, weights, row_ids = bag_of_words(8, 12, density=0.5), random_weights(12, 9, 12), np.arange(8)
    weights.hidden_bias[:] = np.resize([1, 1, -1], 9)  # away from the rectifier's kink
    if kind == "masked":
        arguments, settings = (X, X, row_ids), {"noise": NOISE, "inclusion": None}
    else:
        arguments, settings = (X.toarray() - 0.2, None, row_ids), {"std": STD}

    def step(start):
        return kernel_steps(device, start, kind, *arguments, batch_size=8, **settings)

    for part, (before, after) in enumerate(zip(weights, step(weights)[1], strict=True)):
        gradient = (before - after) * 8 / RATE
        nudge = 0.02 * gradient / np.linalg.norm(gradient)
        up, down = (
            step([w + sign * nudge if k == part else w for k, w in enumerate(weights)])[0] for sign in (1, -1)
        )
        assert (up - down) / 0.04 == pytest.approx(np.linalg.norm(gradient), rel=5e-3)


@pytest.mark.parametrize(("n_rows", "n_inputs", "n_hidden", "batch_size"), SHAPES)
@pytest.mark.parametrize("form", ["exact", "pivots", "sampled"])
def test_masked_steps(device, instruction_set, n_rows, n_inputs, n_hidden, batch_size, form):
    X = sp.csr_array(
        bag_of_words(n_rows, n_inputs, density=0.3) * np.linspace(1, 0.2, n_inputs, dtype=np.float32)
    )
    targets = X[:, ::2] if form == "pivots" else X
    width, row_ids = targets.shape[1], 2**33 + 3 * np.arange(n_rows)[::-1]
    inclusion = np.linspace(0.1, 1, width, dtype=np.float32) if form == "sampled" else None

    weights, loss_of_batch = random_weights(n_inputs, n_hidden, width), sampled_loss(inclusion, row_ids)
    assert_same_steps(
        kernel_steps(
            device,
            weights,
            "masked",
            X,
            targets,
            row_ids,
            noise=NOISE,
            inclusion=inclusion,
            batch_size=batch_size,
        ),
        numpy_steps(weights, masked(X.toarray(), row_ids), targets.toarray(), batch_size, loss_of_batch),
    )


@pytest.mark.parametrize(("n_rows", "n_inputs", "n_hidden", "batch_size"), SHAPES)
def test_gaussian_steps(device, instruction_set, n_rows, n_inputs, n_hidden, batch_size):
    below, row_ids = np.random.default_rng(0).normal(size=(n_rows, n_inputs)), np.arange(n_rows) + 5
    noisy, weights = (
        np.maximum(below + STD * normals(row_ids, n_inputs), 0),
        random_weights(n_inputs, n_hidden, n_inputs),
    )
    assert_same_steps(
        kernel_steps(device, weights, "gaussian", below, None, row_ids, std=STD, batch_size=batch_size),
        numpy_steps(weights, noisy, np.maximum(below, 0), batch_size, lambda start: squared_error),
    )


@given(
    n_rows=st.integers(1, 70),
    n_inputs=st.integers(1, 110),
    n_hidden=st.sampled_from([1, 5, 15, 17, 31, 48, 65, 255, 257, 530, 790]),
    batch_size=st.sampled_from([1, 2, 5, 6, 8, 13, 16, 17, 49, 65, 256]),
    density=st.sampled_from([0, 0.02, 0.3, 1]),
    index_type=st.sampled_from([np.int32, np.int64]),
    n_threads=st.integers(1, 3),
    kind=st.sampled_from(["exact", "sampled", "gaussian"]),
)
def test_steps_of_any_shape(
    instruction_set, n_rows, n_inputs, n_hidden, batch_size, density, index_type, n_threads, kind
):
    n_rows = min(n_rows, 2 * batch_size + 1)  # rounding grows with each step
    rng, row_ids, weights = (
        np.random.default_rng(0),
        np.arange(n_rows),
        random_weights(n_inputs, n_hidden, n_inputs),
    )
    values = rng.random((n_rows, n_inputs), np.float32) * (rng.random((n_rows, n_inputs)) < density)
    shared = {"batch_size": batch_size, "n_threads": n_threads}
    if kind == "gaussian":
        below = values - np.float32(0.2)
        noisy = np.maximum(below + STD * normals(row_ids, n_inputs), 0)
        actual = kernel_steps("cpu", weights, kind, below, None, row_ids, std=STD, **shared)
        expected = numpy_steps(weights, noisy, np.maximum(below, 0), batch_size, lambda start: squared_error)
    else:
        X = sp.csr_array(values)
        X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
        inclusion = np.linspace(0.3, 1, n_inputs, dtype=np.float32) if kind == "sampled" else None
        actual = kernel_steps(
            "cpu", weights, "masked", X, X, row_ids, noise=NOISE, inclusion=inclusion, **shared
        )
        expected = numpy_steps(
            weights, masked(values, row_ids), values, batch_size, sampled_loss(inclusion, row_ids)
        )
    assert_same_steps(actual, expected)


def test_only_surviving_encoder_rows_are_touched(device):
    X, row_ids, weights = bag_of_words(4, 200), np.arange(4), random_weights(200, 40, 200)
    dropped = ~masked(X.toarray(), row_ids).any(axis=0)
    weights.encoder[dropped] = np.nan
    loss, after = kernel_steps(
        device, weights, "masked", X, X, row_ids, noise=NOISE, inclusion=None, batch_size=4
    )
    assert np.isfinite(loss)
    assert_array_equal(np.isnan(after.encoder).any(axis=1), dropped)


def test_the_sampled_gradient_is_unbiased(device):
    X, row_ids, weights = bag_of_words(6, 30, density=0.2), np.arange(6), random_weights(30, 5, 30)

    def outcome(key, inclusion):
        loss, after = kernel_steps(
            device, weights, "masked", X, X, row_ids, key, noise=0, inclusion=inclusion, batch_size=6
        )
        return np.concatenate([[loss], *(array.ravel() for array in after)])

    inclusion = np.linspace(0.15, 1, 30, dtype=np.float32)
    draws = np.array([outcome(key, inclusion) for key in range(600)])
    standard_error = draws.std(axis=0) / np.sqrt(len(draws))
    assert (np.abs(draws.mean(axis=0) - outcome(0, None)) <= 4.5 * standard_error + 1e-6).all()
    assert np.median(standard_error) > 1e-6


@pytest.mark.parametrize("n_sampled", [1, 10, 199])
def test_inclusion_probabilities_add_up_to_n_sampled(n_sampled):
    means = np.append(1 / np.arange(1, 191), np.zeros(10))
    inclusion = inclusion_probabilities(means, n_sampled)
    assert inclusion.sum() == pytest.approx(n_sampled, rel=1e-5)
    assert 0 < inclusion.min() <= inclusion.max() <= 1
    assert (np.diff(inclusion) <= 0).all()


def test_the_generator_has_the_right_distributions():
    draws, gaussians = uniform(cell_keys(np.arange(500), 400)), normals(np.arange(500), 400)
    assert_allclose(np.histogram(draws, 10, (0, 1))[0] / draws.size, 0.1, atol=0.003)
    assert_allclose([gaussians.mean(), gaussians.var(), (gaussians**4).mean() / 3], [0, 1, 1], atol=0.02)
    for a, b in [(draws[1:], draws[:-1]), (draws[:, 1:], draws[:, :-1])]:
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.01
