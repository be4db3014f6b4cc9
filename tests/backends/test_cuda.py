"""What only the CUDA backend does. Its results are checked by the suites that take the `device` fixture."""

import pickle
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from cupy_double import cupy as double
from cupy_double.kernels import declarations
from numpy.testing import assert_allclose, assert_array_equal
from support import bag_of_words, row_blocks, run_python

from fastsda import MSDA, SDA
from fastsda._backends import get_backend
from fastsda._backends.cuda import staging
from fastsda._backends.cuda.kernels import PROGRAMS, source
from fastsda._layer.statistics import Scatter
from fastsda._sda.autoencoder import Autoencoder

X = bag_of_words(300, 50)
SDA_FORMS = [{}, {"n_sampled": 12}, {"n_pivots": 20, "block_size": 25, "n_sampled": 8}]


def small_sda(**parameters):
    defaults = {"hidden_layer_sizes": (24, 16), "max_epochs": 2, "batch_size": 32, "noise": 0.3}
    return SDA(**defaults | {"random_state": 0} | parameters)


each_model = pytest.mark.parametrize("make", [MSDA, small_sda])


@pytest.mark.parametrize("architecture", [60, 90])
@pytest.mark.parametrize(("name", "dtype"), [(name, dtype) for name in PROGRAMS for dtype in PROGRAMS[name]])
@pytest.mark.slow
def test_nvrtc_compiles_every_kernel_without_a_warning(nvrtc, name, dtype, architecture):
    code, architecture = source(name, dtype), max(architecture, min(nvrtc.getSupportedArchs()))
    program = nvrtc.createProgram(code, name, [], [])
    try:
        nvrtc.compileProgram(program, ["--std=c++17", f"-arch=sm_{architecture}"])
    finally:
        log = nvrtc.getProgramLog(program).strip().splitlines()
        assert not [line for line in log if "Architectures prior to" not in line]
    binary = nvrtc.getCUBIN(program)
    nvrtc.destroyProgram(program)
    assert all(f".text.{kernel}\0".encode() in binary for kernel in declarations(code))


def test_every_kernel_runs_and_its_threads_are_independent(gpu_double):
    results = []
    for gpu_double.runs_backwards in (False, True):
        models = MSDA(device="cuda"), small_sda(n_sampled=12, device="cuda")
        results.append(np.hstack([model.fit_transform(X) for model in models]))
    assert_array_equal(*results)
    assert {name for file in PROGRAMS for name in declarations(source(file, np.float32))} <= {*gpu_double.log}


def test_kernels_are_right_on_a_grid_narrower_than_their_work(gpu_double, monkeypatch):
    monkeypatch.setattr("fastsda._backends.cuda.kernels.THREADS", 4)
    monkeypatch.setattr("fastsda._backends.cuda.kernels._MAX_STRIPS", 2)
    monkeypatch.setattr("fastsda._backends.cuda.backend._SCATTER_CELLS", 350)
    for model in (MSDA(), MSDA(n_pivots=20, block_size=25), small_sda(n_sampled=12)):
        expected = model.fit_transform(X)
        assert_allclose(model.set_params(device="cuda").fit_transform(X), expected, atol=1e-4)


@pytest.mark.parametrize("form", SDA_FORMS)
@pytest.mark.parametrize("free_bytes", [2**33, 2**19], ids=["one chunk", "several chunks"])
def test_an_epoch_never_waits_for_the_gpu_until_its_end(gpu_double, monkeypatch, form, free_bytes):
    logs, epoch = [], Autoencoder.epoch

    def logged(*arguments):
        gpu_double.log.clear()
        loss = epoch(*arguments)
        logs.append(gpu_double.log.copy())
        return loss

    monkeypatch.setattr(Autoencoder, "epoch", logged)
    gpu_double.free_bytes = free_bytes
    small_sda(device="cuda", **form).fit(X)
    assert len(logs) == 4
    assert all(set(log[log.index("wait") :]) == {"wait"} for log in logs)
    assert logs[-1].count("sparse_product") == (1 if free_bytes == 2**33 else 5)  # one for each chunk


@pytest.mark.parametrize(("form", "n_launches"), [({}, 8), ({"n_sampled": 40}, 13)])
def test_a_step_is_a_few_launches(gpu_double, form, n_launches):
    def count(n_batches):
        gpu_double.log.clear()
        small_sda(hidden_layer_sizes=(24,), max_epochs=1, device="cuda", **form).fit(X[: 32 * n_batches])
        return len(gpu_double.log)

    assert count(3) - count(2) == n_launches


@pytest.mark.parametrize("form", [*SDA_FORMS, {"weight_decay": 0}])
@pytest.mark.slow
def test_more_rows_than_one_cpu_chunk_train_alike(cuda, form):
    rows, loss_errors, differences = bag_of_words(2500, 30), [], []
    for seed in range(5):
        settings = {"max_epochs": 1, "batch_size": 100, "random_state": seed, **form}
        ours, expected = (small_sda(device=device, **settings).fit(rows) for device in (cuda, "cpu"))
        assert_allclose(ours.loss_curves_, expected.loss_curves_, rtol=1e-2)
        loss_errors.append(np.abs(np.divide(ours.loss_curves_, expected.loss_curves_) - 1).max())
        differences.append(np.abs(ours.transform(rows) - expected.transform(rows)).max())
    # Now and then, rounding tips a rectifier the other way, and the two runs drift apart.
    assert np.median(loss_errors) < 1e-4
    assert np.median(differences) < 1e-3


@pytest.mark.parametrize("density", [0.06, 0.5])
@pytest.mark.parametrize("form", [{}, {"n_pivots": 20}])
def test_low_rank_layers_match_the_cpus(cuda, small_blocks, form, density):
    rows, settings = bag_of_words(density=density), {"rank": 8, "random_state": 0, **form}
    expected = MSDA(**settings).fit(rows).transform(rows)
    assert_allclose(MSDA(device=cuda, **settings).fit(rows).transform(rows), expected, atol=1e-3)


@each_model
@pytest.mark.slow
def test_data_larger_than_the_gpu(gpu_double, small_blocks, make):
    rows = bag_of_words(6000, 50)
    gpu_double.free_bytes = 200_000  # a sixth of the rows, once dense
    settings = {"n_layers": 4} if make is MSDA else {"max_epochs": 1}
    expected = make(**settings).fit(rows).transform(rows)
    assert_allclose(make(device="cuda", **settings).fit(rows).transform(rows), expected, atol=1e-3)


def test_partial_scatters_merge(cuda):
    backend, parts = get_backend(cuda, None), [Scatter(50, np.float32) for _ in range(2)]
    with backend.active():
        parts[0].add(backend, X[:100])
        parts[1].add(backend, X[100:].toarray())
        parts[0].merge(backend, pickle.loads(pickle.dumps(parts[1])))
        merged = backend.get(parts[0].matrix)
    assert_allclose(np.tril(merged), np.tril(299 * np.cov(X.toarray().T)), atol=1e-3)


def test_a_limit_on_cupys_pool_is_respected(gpu_double):
    gpu_double.pool_limit = 2**20
    backend = get_backend("cuda", None)
    with backend.active():
        assert backend.scratch_bytes() < 2**20
        assert backend.training_rows(2**30) == 1


@each_model
def test_cupy_arrays_are_accepted_whole_or_in_blocks(cuda, make):
    backend = get_backend(cuda, None)
    with backend.active():
        dense = backend.xp.asarray(X.toarray())
        blocks = row_blocks(dense, 100)
    expected = make(device=cuda).fit_transform(X)
    for given in (dense, blocks):
        assert_allclose(make(device=cuda).fit_transform(given), expected, atol=1e-4)


@each_model
def test_cupy_sparse_matrices_are_accepted_whole_or_in_blocks(real_cupy, make):
    from cupyx.scipy.sparse import csr_matrix

    class Resident(csr_matrix):
        """The real class, apart from the storage, which would need a GPU."""

        __module__ = csr_matrix.__module__

        def __init__(self, rows):
            self._rows, self._shape = sp.csr_matrix(rows), rows.shape

        def get(self, stream=None):
            return self._rows

    for given in (Resident(X), [Resident(block) for block in row_blocks(X, 100)]):
        assert_allclose(make().fit_transform(given), make().fit_transform(X), atol=1e-4)


@pytest.mark.gpu
def test_a_real_cupy_sparse_matrix_is_accepted():
    from cupyx.scipy.sparse import csr_matrix

    features = MSDA(device="cuda").fit_transform(csr_matrix(sp.csr_matrix(X)))
    assert_allclose(features, MSDA().fit_transform(X), atol=1e-4)


@each_model
def test_all_the_work_is_on_the_chosen_gpu(gpu_double, make):
    make(device="cuda:1").fit(X).transform(X)
    with double.cuda.Device(1):
        make(device="cuda").fit(X)
    assert gpu_double.contexts == {1}
    assert gpu_double.selected == []


def test_a_gpu_that_was_in_use_becomes_current_again(gpu_double):
    double.cuda.runtime.setDevice(0)
    MSDA(device="cuda:1").fit(X)
    assert double.cuda.runtime.getDevice() == 0


def test_uploads_do_not_run_far_ahead_of_the_gpu(gpu_double, monkeypatch):
    monkeypatch.setattr(staging, "_UPLOAD_BYTES", 50_000)
    monkeypatch.setattr(staging, "_uploads", staging._Uploads())
    small_sda(hidden_layer_sizes=(8,), max_epochs=1, device="cuda").fit(bag_of_words(30_000, 8))
    assert gpu_double.uploaded > 300_000
    assert gpu_double.most_in_flight <= 100_000


def test_the_backend_pickles(gpu_double):
    numbered, current = (pickle.dumps(get_backend(name, None)) for name in ("cuda:0", "cuda"))
    with double.cuda.Device(1):
        assert (pickle.loads(numbered).index, pickle.loads(current).index) == (0, 1)


@pytest.mark.slow
def test_fitted_models_load_where_there_is_no_cupy(cuda, tmp_path):
    models = [MSDA(device=cuda), MSDA(rank=5, n_pivots=20, device=cuda), small_sda(device=cuda)]
    fitted = [(model.fit(X), model.transform(X)) for model in models]
    (tmp_path / "models").write_bytes(pickle.dumps((X, fitted)))
    code = """
        import pickle, sys
        import numpy as np
        sys.modules["cupy"] = None
        X, fitted = pickle.load(open("models", "rb"))
        for model, expected in fitted:
            np.testing.assert_allclose(model.set_params(device="cpu").transform(X), expected, atol=1e-4)
        model.partial_fit(X)
    """
    result = run_python(code, cwd=tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "cuda:x", "CUDA", "cpu:0", 0, None])
def test_unknown_device(name):
    with pytest.raises(ValueError, match="device must be 'cpu', 'cuda', or 'cuda:N'"):
        MSDA(device=name).fit(X)


@each_model
def test_no_cupy(monkeypatch, make):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ImportError, match=r"needs CuPy.*cupy-cuda12x"):
        make(device="cuda").fit(X)


def test_no_cuda_libraries(gpu_double, monkeypatch):
    def missing():
        raise RuntimeError("libnvrtc.so was not found")

    monkeypatch.setattr(double.cuda.nvrtc, "getVersion", missing)
    with pytest.raises(ImportError, match=r"cannot load cuBLAS, cuSOLVER or NVRTC.*cupy-cuda12x"):
        MSDA(device="cuda").fit(X)


def test_no_driver(gpu_double):
    gpu_double.status = 35
    with pytest.raises(RuntimeError, match=r"no NVIDIA driver.*Install or update"):
        MSDA(device="cuda").fit(X)


def test_no_driver_as_the_real_cupy_reports_it(real_cupy):
    if real_cupy.cuda.runtime.driverGetVersion():
        pytest.skip("this machine has an NVIDIA driver")
    with pytest.raises(RuntimeError, match=r"no NVIDIA driver.*cudaErrorInsufficientDriver"):
        MSDA(device="cuda").fit(X)


def test_no_such_device(cuda):
    with pytest.raises(ValueError, match=r"no such GPU as 'cuda:99': CUDA sees \d"):
        MSDA(device="cuda:99").fit(X)


def test_no_device_at_all(gpu_double):
    gpu_double.status = 100
    with pytest.raises(ValueError, match=r"CUDA sees none.*CUDA_VISIBLE_DEVICES"):
        MSDA(device="cuda").fit(X)


@each_model
def test_no_memory_names_the_cure_and_loses_nothing(gpu_double, make):
    model = make().fit(X)
    before = model.transform(X)
    gpu_double.free_bytes = 1000
    for method in (model.fit, model.transform):
        model.set_params(device="cuda:1")
        with pytest.raises(MemoryError, match=r"GPU 1 has too little free memory.*lower n_pivots"):
            method(X)
    assert_array_equal(model.set_params(device="cpu").transform(X), before)


def test_no_memory_even_to_start(gpu_double):
    backend, gpu_double.status = get_backend("cuda", None), 2
    with pytest.raises(MemoryError, match="Stop other programs"), backend.active():
        pass


@pytest.mark.parametrize(
    ("library", "status", "free_bytes", "error", "message"),
    [
        ("cublas", 3, 2**33, MemoryError, "GPU 1 has too little free memory"),
        ("cusolver", 2, 2**33, MemoryError, "GPU 1 has too little free memory"),
        ("cublas", 1, 2**24, MemoryError, "GPU 1 has too little free memory"),
        ("cusolver", 7, 2**24, MemoryError, "GPU 1 has too little free memory"),
        ("cublas", 1, 2**33, RuntimeError, "cuBLAS could not start on GPU 1.*Update the driver"),
        ("cusolver", 7, 2**33, RuntimeError, "cuSOLVER could not start on GPU 1.*Update the driver"),
    ],
)
def test_a_library_that_cannot_start(gpu_double, library, status, free_bytes, error, message):
    gpu_double.handle_status[library], gpu_double.free_bytes = status, free_bytes
    with pytest.raises(error, match=message):
        MSDA(device="cuda:1").fit(X)


@pytest.mark.parametrize(
    ("raised", "seen"),
    [
        (double.cuda.driver.CUDADriverError(2), MemoryError),
        (double.cuda.cublas.CUBLASError(3), MemoryError),
        (double.cuda.cusolver.CUSOLVERError(2), MemoryError),
        (double.cuda.cusolver.CUSOLVERError(3), double.cuda.cusolver.CUSOLVERError),
        (RuntimeError("the user's own"), RuntimeError),
    ],
)
def test_only_a_lack_of_memory_becomes_a_memory_error(gpu_double, raised, seen):
    with pytest.raises(seen), get_backend("cuda", None).active():
        raise raised


@pytest.mark.parametrize(
    ("cuda_version", "too_old", "oldest", "message"),
    [
        (12, "52", "60", r"capability 5\.2, and fastsda needs 6\.0"),
        (13, "70", "75", r"capability 7\.0, which CUDA 13 no longer supports.*cupy-cuda12x"),
    ],
)
def test_a_card_that_is_too_old(gpu_double, cuda_version, too_old, oldest, message):
    gpu_double.cuda_version, gpu_double.capability = cuda_version, too_old
    with pytest.raises(RuntimeError, match=message):
        MSDA(device="cuda").fit(X)
    gpu_double.capability = oldest
    assert get_backend("cuda", None).index == 0


@pytest.mark.gpu
def test_no_memory_on_a_real_gpu():
    backend = get_backend("cuda", None)
    with pytest.raises(MemoryError, match="too little free memory"), backend.active():
        backend.xp.empty(2**42)
