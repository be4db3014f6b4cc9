"""TF32 products, and results that return through pinned memory."""

import pickle

import numpy as np
import pytest
from cupy_double import cupy as double
from cupy_double.libraries import DEFAULT_MATH, TF32_MATH
from numpy.testing import assert_allclose, assert_array_equal
from support import bag_of_words

from fastsda._backends.cuda import CudaBackend, staging

A = np.random.default_rng(0).standard_normal((300, 64))


def errors(backend, dtype):
    """Of a product, a Gram matrix and an inverse, relative to the largest entry."""
    exact = A.T @ A
    with backend.active():
        a, gram = backend.put(A, dtype), backend.xp.zeros(exact.shape, dtype)
        backend.add_gram(gram, a)
        results = backend.product(a.T, a), gram, backend.invert(backend.put(exact, dtype))
        return [
            np.abs(np.tril(backend.get(result) - expected)).max() / expected.max()
            for result, expected in zip(results, (exact, exact, np.linalg.inv(exact)), strict=True)
        ]


@pytest.mark.parametrize(
    "send", [lambda backend: backend, lambda backend: pickle.loads(pickle.dumps(backend))]
)
def test_only_fast_float32_products_use_tf32(gpu_double, send):
    product, gram, inverse = errors(send(CudaBackend(1, fast=True)), np.float32)
    assert 1e-5 < product < 1e-3
    assert 1e-5 < gram < 1e-3
    assert inverse < 2e-6
    assert max(errors(send(CudaBackend(1)), np.float32)) < 2e-6
    assert max(errors(send(CudaBackend(1, fast=True)), np.float64)) < 1e-13


@pytest.mark.parametrize(("fast", "users_mode"), [(True, DEFAULT_MATH), (False, TF32_MATH)])
def test_the_users_mode_and_ours_do_not_mix(gpu_double, monkeypatch, fast, users_mode):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    backend, cublas = CudaBackend(0, fast=fast), double.cuda.cublas
    with backend.active():  # where a stream's own code runs
        handle = double.cuda.device.get_cublas_handle()
        cublas.setMathMode(handle, users_mode)
        assert (errors(backend, np.float32)[0] > 1e-5) == fast
        assert cublas.getMathMode(handle) == users_mode
        monkeypatch.setattr(cublas, "sgemm", interrupt)
        with pytest.raises(KeyboardInterrupt):
            errors(backend, np.float32)
        assert cublas.getMathMode(handle) == users_mode


def test_every_form_stays_close_in_tf32(cuda, each_form):
    X = bag_of_words()
    expected = each_form.fit_transform(X)
    assert_allclose(each_form.set_params(device=cuda, precision="fast").fit_transform(X), expected, atol=0.02)


def test_the_precision_reaches_cublas(gpu_double, monkeypatch, transformer):
    modes, set_mode = set(), double.cuda.cublas.setMathMode
    monkeypatch.setattr(
        double.cuda.cublas, "setMathMode", lambda *call: (modes.add(call[1]), set_mode(*call))
    )
    for precision in ("full", "fast"):
        transformer.set_params(device="cuda", precision=precision).fit(bag_of_words())
        assert (TF32_MATH in modes) == (precision == "fast")


@pytest.fixture
def small_buffers(monkeypatch):
    monkeypatch.setattr("fastsda._backends.cuda.staging._BUFFER_BYTES", 1024)


PARTS = {
    "rows wider than a buffer": lambda a: a.T,
    "a short last piece": lambda a: a[:299, :20],
    "vector": lambda a: a.reshape(-1),
    "three axes": lambda a: a.reshape(2, 150, 64),
    "small": lambda a: a[:2],
    "scalar": lambda a: a[0, 0],
    "empty": lambda a: a[:0],
}


@pytest.mark.parametrize("part", PARTS)
def test_an_array_of_any_layout_comes_back_whole(cuda, small_buffers, part):
    backend = CudaBackend(None)
    with backend.active():
        result = backend.get(PARTS[part](backend.put(A, np.float64)))
    assert_array_equal(result, PARTS[part](A), strict=True)
    assert result.flags.c_contiguous
    assert result.flags.owndata


@pytest.mark.parametrize("part", ["rows wider than a buffer", "a short last piece", "vector", "three axes"])
def test_a_large_upload_never_pins_a_whole_copy(gpu_double, small_buffers, monkeypatch, part):
    monkeypatch.setattr(staging, "_UPLOAD_BYTES", 2048)
    monkeypatch.setattr(staging, "_uploads", staging._Uploads())
    backend = CudaBackend(None)
    with backend.active():
        on_gpu = backend.put(PARTS[part](A), np.float32)
        assert gpu_double.uploaded > 20_000
        assert gpu_double.most_in_flight <= 2 * 2048
        assert_array_equal(backend.get(on_gpu), PARTS[part](A).astype(np.float32), strict=True)


@pytest.mark.parametrize("n_rows", [1, 300])
def test_a_result_goes_straight_into_part_of_a_wider_array(cuda, small_buffers, n_rows):
    backend, out = CudaBackend(None), np.zeros((n_rows, 70), np.float32)
    with backend.active():
        backend.get(backend.put(A[:n_rows], np.float64), out[:, 6:])
    assert_array_equal(out, np.hstack([np.zeros((n_rows, 6)), A[:n_rows]]).astype(np.float32))


@pytest.mark.parametrize(("pinnable", "pinned"), [(2**30, [1024, 1024]), (0, [])])
def test_at_most_two_buffers_are_pinned(gpu_double, small_buffers, pinnable, pinned):
    backend, gpu_double.pinnable_bytes = CudaBackend(None), pinnable
    with backend.active():
        assert_array_equal(backend.get(backend.put(A, np.float64)), A)
    assert gpu_double.pinned == pinned
