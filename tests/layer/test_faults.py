"""Forks, worker processes, threads, failures and Ctrl-C."""

import gc
import os
import pickle
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from support import FORMS, bag_of_words, run_python, small_sda, stopped_by_ctrl_c
from threadpoolctl import ThreadpoolController

from fastsda import MSDA, SDA
from fastsda._backends import get_backend
from fastsda._backends.cpu.backend import CpuBackend
from fastsda._backends.cpu.threads import _leaving_blas_unclaimed

THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.slow
def test_a_forked_child_fits_after_its_parent_has():
    result = run_python("""
        import os, signal
        import numpy as np
        from fastsda import MSDA, SDA

        X = np.random.default_rng(0).random((400, 300)) < 0.08
        models = MSDA(n_threads=2), SDA(hidden_layer_sizes=(600,), max_epochs=1, n_threads=2, random_state=0)
        expected = [model.fit_transform(X) for model in models]
        if os.fork() == 0:
            signal.alarm(30)  # ends a hang
            again = [model.fit_transform(X) for model in models]
            os._exit(0 if np.allclose(np.hstack(again), np.hstack(expected), atol=1e-4) else 1)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert result.stdout.strip() == "0", result.stderr


@pytest.mark.slow
def test_a_parallel_search_does_not_oversubscribe(monkeypatch):
    def threads_in_use(model, X, y=None):
        backend = model._backend()
        with backend.active():
            return max(backend.n_threads, *blas_threads())

    def blas_threads():
        return [pool["num_threads"] for pool in ThreadpoolController().select(user_api="blas").info()]

    for name in THREAD_LIMITS:
        monkeypatch.delenv(name, raising=False)
    search = GridSearchCV(MSDA(), {"noise": [0.5, 0.7]}, scoring=threads_in_use, cv=2, n_jobs=2, refit=False)
    try:
        threads = search.fit(bag_of_words()).cv_results_["mean_test_score"]
    finally:
        joblib.externals.loky.get_reusable_executor().shutdown()
    assert (threads <= max(1, joblib.cpu_count() // 2)).all()


def test_threadpoolctl_limits_the_default_thread_count(monkeypatch):
    monkeypatch.setattr("fastsda._kernels.cores._cores", lambda: 8)
    for limit in (1, 3):
        with ThreadpoolController().limit(limits=limit):
            assert get_backend("cpu", None).n_threads == limit


@pytest.fixture
def blas_threads():
    """Set BLAS to three threads, and return a function that reads the setting."""
    blas = ThreadpoolController().select(user_api="blas")
    if not blas.info():
        pytest.skip("needs a BLAS whose threads can be set")
    with _leaving_blas_unclaimed():  # as if it had started with three
        limiter = blas.limit(limits=3)
    yield lambda: {pool["num_threads"] for pool in blas.info()}
    with _leaving_blas_unclaimed():
        limiter.restore_original_limits()


def test_blas_is_restored_by_whichever_thread_finishes_last(blas_threads):
    MSDA().fit(bag_of_words())  # must not leave the setting in this thread's hands
    first, second = (get_backend("cpu", 1).active() for _ in range(2))
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        during = blas_threads()
        other.submit(second.__exit__, None, None, None).result()
    assert (during, blas_threads()) == ({1}, {3})


def test_threads_transform_at_once(each_form, blas_threads):
    X, barrier = bag_of_words(1200, 300), threading.Barrier(4)
    parts = [X[start::4] for start in range(4)]
    each_form.set_params(n_threads=2).fit(X)

    def transform(part):
        barrier.wait()
        return [each_form.transform(part) for _ in range(5)]

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(transform, parts))
    assert blas_threads() == {3}
    for part, repeats in zip(parts, results, strict=True):
        assert_array_equal(repeats, [each_form.transform(part)] * 5)


def test_threads_fit_at_once(each_form):
    X = bag_of_words()
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: clone(each_form).fit_transform(X), range(3)))
    assert_array_equal(results, [each_form.fit_transform(X)] * 3)


@pytest.mark.parametrize("fault", [MemoryError, KeyboardInterrupt])
@pytest.mark.parametrize("fitted", [False, True])
def test_a_failure_at_any_step_leaves_all_as_it_was(monkeypatch, blas_threads, transformer, fitted, fault):
    product, countdown = CpuBackend.product, 0

    def failing(*arguments, **options):
        nonlocal countdown
        assert blas_threads() == {1}
        if (countdown := countdown - 1) == 0:
            raise fault
        return product(*arguments, **options)

    monkeypatch.setattr(CpuBackend, "product", failing)
    transformer.set_params(n_threads=1)
    for method in {"fit", "fit_transform", "partial_fit"} & set(dir(transformer)):
        model = clone(transformer).fit(bag_of_words(seed=1)) if fitted else clone(transformer)
        before, countdown = pickle.dumps(model), 0
        getattr(finished := pickle.loads(before), method)(bag_of_words())
        n_steps, allowed = -countdown, {joblib.hash(pickle.loads(before))}
        if method == "fit_transform" and isinstance(model, SDA):  # a failed transform keeps the training
            allowed.add(joblib.hash(finished))
        assert n_steps > 0
        for step in range(1, n_steps + 1):
            countdown = step
            with pytest.raises(fault):
                getattr(model, method)(bag_of_words())
            assert joblib.hash(model) in allowed
            assert blas_threads() == {3}


@pytest.mark.parametrize("endless", [MSDA(n_layers=10**6), small_sda(max_epochs=10**9)], ids=["msda", "sda"])
def test_ctrl_c_stops_a_fit_and_leaves_it_unfitted(blas_threads, endless):
    with stopped_by_ctrl_c():
        endless.fit(bag_of_words())
    assert vars(endless) == vars(clone(endless))
    assert blas_threads() == {3}
    with pytest.raises(NotFittedError):
        endless.transform(bag_of_words())


@pytest.mark.parametrize("form", ["exact", "low rank with pivots", "sda with pivots"])
@pytest.mark.slow
def test_a_hundred_fits_leak_no_memory(form, scratch_on_disk):
    X, model, process = bag_of_words(), clone(FORMS[form]), psutil.Process()
    count_handles = getattr(process, "num_fds", None) or process.num_handles

    def after_fits(n_fits):
        for _ in range(n_fits):
            model.fit(X).transform(X)
        gc.collect()
        return np.array([tracemalloc.get_traced_memory()[0], count_handles(), process.num_threads()])

    tracemalloc.start()
    try:
        before = after_fits(5)
        n_bytes, n_handles, n_threads = after_fits(100) - before
    finally:
        tracemalloc.stop()
    assert n_bytes < 100_000  # one leaked array of weights a fit would be several times this
    assert max(n_handles, n_threads) <= 0
