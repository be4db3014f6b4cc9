"""Dask arrays, on Dask's own scheduler and on a cluster of two worker processes on loopback."""

import os
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import scipy.sparse as sp
from cupy_double import cupy as double
from numpy.testing import assert_allclose
from sklearn.base import clone
from support import bag_of_words, row_blocks, run_python, small_sda

from fastsda import MSDA
from fastsda._rows import Rows

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path_factory.mktemp("workers"),
            silence_logs="CRITICAL",
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=60)
    with cluster.as_current():
        yield cluster


def from_blocks(blocks, read=lambda block: block, *, heights_known=True):
    """As a user builds one from files: a task for each block."""
    shapes = [(block.shape[0] if heights_known else np.nan, block.shape[1]) for block in blocks]
    return da.concatenate(
        [
            da.from_delayed(dask.delayed(read)(block), shape, meta=block[:0])
            for block, shape in zip(blocks, shapes, strict=True)
        ]
    )


@pytest.mark.parametrize("layout", ["sparse", "dense"])
def test_the_result_is_lazy_and_equals_the_local_one(each_form, layout):
    X = bag_of_words() if layout == "sparse" else bag_of_words(density=0.5).toarray()
    each_form.set_params(output_layers=[0, 1, 2])
    features = clone(each_form).fit_transform(from_blocks(row_blocks(X, 70)))
    assert isinstance(features, da.Array)
    expected = each_form.fit_transform(X)
    assert (features.shape, features.dtype) == (expected.shape, expected.dtype)
    assert_allclose(features.compute(), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "density", "settings"),
    [
        pytest.param((30, 200), 0.06, {}, id="dual"),
        pytest.param((120, 600), 0.01, {"n_pivots": 200, "block_size": 300}, id="two sparse products"),
    ],
)
def test_the_other_exact_forms_equal_the_local_ones(shape, density, settings):
    X, model = bag_of_words(*shape, density=density), MSDA(n_layers=2, dtype=np.float64, **settings)
    expected = model.fit_transform(X)
    assert_allclose(model.fit(from_blocks(row_blocks(X, shape[0] // 3))).transform(X), expected, atol=1e-9)


CHUNKINGS = {
    "one chunk": lambda X: from_blocks([X]),
    "empty chunks": lambda X: from_blocks([X[:0], X[:90], X[:0], X[90:]], heights_known=False),
    "unknown heights": lambda X: from_blocks(row_blocks(X, 70), heights_known=False),
    "sparse matrix": lambda X: da.from_array(sp.csr_matrix(X), (70, -1), asarray=False),
    "sparse array": lambda X: da.from_array(X, (70, -1), asarray=False),
    "split sparse columns": lambda X: da.from_array(X, (70, 25), asarray=False),
    "split dense columns": lambda X: da.from_array(X.toarray() > 0, (70, 25)),
}


@pytest.mark.parametrize("chunking", CHUNKINGS)
def test_the_chunking_changes_nothing(transformer, chunking):
    X = bag_of_words()
    expected = transformer.fit_transform(X)
    assert_allclose(transformer.fit_transform(CHUNKINGS[chunking](X)).compute(), expected, atol=1e-4)


def test_transform_reads_nothing_until_asked_and_then_only_what_it_needs(transformer):
    X, heights = bag_of_words(), []
    array = from_blocks(row_blocks(X, 70), lambda block: heights.append(block.shape[0]) or block)
    features = transformer.fit(X).transform(array)
    assert heights == []
    assert_allclose(features[150:].compute(), transformer.transform(X[150:]), atol=1e-5)
    assert heights == [60]


def test_a_lazy_result_keeps_the_model_that_made_it(transformer):
    X = bag_of_words()
    expected = transformer.fit_transform(X)
    features = transformer.transform(from_blocks([X]))
    transformer.fit(bag_of_words(seed=1))
    assert_allclose(features.compute(), expected, atol=1e-5)


def test_sparse_output_stays_sparse():
    X, model = bag_of_words(), small_sda(sparse_output=True)
    expected = model.fit_transform(X).toarray()
    assert_allclose(model.transform(from_blocks(row_blocks(X, 70))).compute().toarray(), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: da.ones(5), "must have shape"),
        (lambda: da.ones((0, 3)), "at least one"),
        (lambda: da.ones((5, 0)), "0 feature"),
        (lambda: da.full((6, 3), np.nan, chunks=3), "contains NaN"),
        (lambda: from_blocks([np.ones((2, 3))], lambda block: block[:, :2]), "has 2 features.*declares 3"),
    ],
)
def test_a_bad_array_is_named(transformer, make, message):
    with pytest.raises(ValueError, match=message):
        transformer.fit(make())


@pytest.mark.parametrize(
    ("model", "n_rows"),
    [
        pytest.param(MSDA(n_layers=2), 200, id="exact"),
        pytest.param(MSDA(n_layers=1, n_pivots=20), 200, id="pivots"),
        pytest.param(MSDA(n_layers=1, rank=8, random_state=0), 200, id="low rank"),
        pytest.param(MSDA(n_layers=1), 12, id="dual"),
        pytest.param(small_sda(hidden_layer_sizes=(9,), max_epochs=1), 200, id="sda"),
    ],
)
@pytest.mark.slow
def test_a_cluster_gives_the_local_result(client, model, n_rows):
    X = bag_of_words(n_rows)
    features = clone(model).fit_transform(from_blocks(row_blocks(X, n_rows // 2)))
    assert isinstance(features, da.Array)
    assert_allclose(features.compute(), clone(model).fit_transform(X), atol=1e-4)


@pytest.mark.slow
def test_a_workers_error_reaches_the_caller(client):
    with pytest.raises(ValueError, match="contains NaN"):
        MSDA().fit(da.full((6, 3), np.nan, chunks=3))


@pytest.mark.slow
def test_both_workers_sum_rows_and_none_come_to_the_client(client, monkeypatch, tmp_path):
    def read(block):
        (tmp_path / str(os.getpid())).touch()
        return block

    monkeypatch.setattr(Rows, "reduce", None)  # in this process alone
    MSDA(n_layers=1).fit(from_blocks(row_blocks(bag_of_words(), 25), read))
    assert {int(path.name) for path in tmp_path.iterdir()} == set(client.run(os.getpid).values())


@pytest.mark.slow
def test_the_weights_stay_out_of_the_graph(client):
    array = da.random.default_rng(0).random((600, 300), chunks=(300, -1))
    X, sda = array.compute(), small_sda(hidden_layer_sizes=(300,), max_epochs=1)
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "100kB"}):  # a layer is 360 kB
        with pytest.warns(UserWarning, match="large graph"):
            dask.delayed(len)(np.ones((300, 300), np.float32)).compute()
        with warnings.catch_warnings(action="error", category=UserWarning):
            features = dask.compute(MSDA(n_layers=2).fit_transform(array), sda.fit(X).transform(array))
    assert_allclose(features[0], MSDA(n_layers=2).fit_transform(X), atol=1e-4)
    assert_allclose(features[1], sda.transform(X), atol=1e-4)


@pytest.mark.parametrize(
    "prepare",
    [
        pytest.param(lambda array: array.persist(), id="persisted"),
        pytest.param(lambda array: array.persist()[::-1] + 0, id="derived from persisted"),
        pytest.param(lambda array: array.rechunk((200, 6)).rechunk((20, -1), method="p2p"), id="shuffled"),
    ],
)
@pytest.mark.slow
def test_chunks_that_the_cluster_itself_holds(client, prepare):
    X = bag_of_words().toarray()
    model = MSDA(n_layers=1).fit(prepare(from_blocks(row_blocks(X, 20))))
    assert_allclose(model.transform(X), MSDA(n_layers=1).fit_transform(X), atol=1e-4)


@pytest.mark.slow
def test_fits_at_the_same_time_can_share_an_array(client):
    X, noises = bag_of_words(), [0.3, 0.5, 0.7]
    array = from_blocks(row_blocks(X, 20))

    def fit(noise):
        with client.as_current():
            return MSDA(n_layers=2, noise=noise).fit(array)

    with ThreadPoolExecutor(3) as pool:
        for noise, model in zip(noises, pool.map(fit, noises), strict=True):
            assert_allclose(model.transform(X), MSDA(n_layers=2, noise=noise).fit_transform(X), atol=1e-4)


@pytest.mark.parametrize("settings", [{}, {"rank": 8, "random_state": 0}], ids=["exact", "low rank"])
@pytest.mark.parametrize("name", ["cuda:1", "cuda"])
@pytest.mark.slow
def test_what_travels_lands_on_the_right_gpu(gpu_double, tmp_path, name, settings):
    """The workers are in this process, where the double is, but all that they exchange is pickled."""
    X, model = bag_of_words(), MSDA(n_layers=2, **settings)
    local = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": False}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, local_directory=tmp_path, **local
        ) as cluster,
        distributed.Client(cluster),
        double.cuda.Device(1 if name == "cuda" else 0),  # the workers' current GPU is 0
    ):
        features = (
            clone(model).set_params(device=name).fit_transform(from_blocks(row_blocks(X, 25))).compute()
        )
    assert_allclose(features, model.fit_transform(X), atol=1e-3)


def kill_the_holder(client, future):
    """End the one worker that has this data, and wait until the scheduler knows."""
    (address,) = client.who_has([future])[future.key]
    psutil.Process(client.run(os.getpid, workers=[address])[address]).kill()
    while address in client.nthreads():
        time.sleep(0.01)


@pytest.mark.slow
def test_a_worker_that_dies_mid_pass_changes_nothing(client, tmp_path):
    X, workers = bag_of_words(), set(client.nthreads())

    def read(block):
        with (tmp_path / "reads").open("ab", buffering=0) as reads:
            reads.write(b".")
            if reads.tell() == 22:  # late in the second layer's pass over the eight chunks
                os._exit(1)
        return block

    model = MSDA(n_layers=2).fit(from_blocks(row_blocks(X, 25), read))
    assert len(workers - set(client.nthreads())) == 1
    assert_allclose(model.transform(X), MSDA(n_layers=2).fit_transform(X), atol=1e-4)


@pytest.mark.slow
def test_a_worker_killed_with_the_only_copy_of_the_weights_changes_nothing(client, monkeypatch):
    X, scatter, parcels = bag_of_words(), client.scatter, []

    def scatter_and_lose_the_third(*arguments, **options):
        parcels.append(scatter(*arguments, **options))
        if len(parcels) == 3:
            kill_the_holder(client, parcels[-1])
        return parcels[-1]

    monkeypatch.setattr(client, "scatter", scatter_and_lose_the_third)
    model = MSDA(n_layers=2).fit(from_blocks(row_blocks(X, 100)))
    assert len(parcels) == 4
    assert_allclose(model.transform(X), MSDA(n_layers=2).fit_transform(X), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("plans_arrays", [False, True])
def test_arrays_and_frames_from_the_query_planner(plans_arrays):
    result = run_python(
        """
        import dask.array as da, dask.dataframe as dd, numpy as np, pandas as pd
        from distributed import Client
        from fastsda import MSDA

        X = np.random.default_rng(0).random((90, 6), np.float32)
        expected = MSDA(n_layers=2).fit_transform(2 * X)
        frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcdef")), npartitions=3)
        arrays = [2 * da.from_array(X, (20, 4))]
        arrays += [] if da.array_expr_enabled() else [(2 * frame).to_dask_array()]
        for array in arrays:
            np.testing.assert_allclose(MSDA(n_layers=2).fit_transform(array).compute(), expected, atol=1e-3)
        with Client(processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"):
            found = MSDA(n_layers=2).fit_transform(arrays[0]).compute()
        np.testing.assert_allclose(found, expected, atol=1e-3)
        """,
        env=os.environ | {"DASK_ARRAY__QUERY_PLANNING": str(plans_arrays)},
    )
    assert result.returncode == 0, result.stderr[-3000:]
