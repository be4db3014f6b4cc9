"""The pool of threads: how many it has, what it costs when idle, and what limits it."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans
from support import bag_of_words, run_python
from threadpoolctl import ThreadpoolController, threadpool_limits

from fastsda import MSDA, show_versions
from fastsda._kernels import dense, quantization
from fastsda._kernels.cores import kernel_threads
from fastsda._text import ReviewVectorizer
from fastsda._text.alphabet import alphabet

ROWS = np.random.default_rng(0).random((2000, 1000), np.float32)

#: For a new process, in which no thread has been started. It needs neither BLAS nor scikit-learn.
PRELUDE = """
        import os, psutil, numpy as np
        from fastsda._kernels import quantization

        def threads_started(n_threads):
            before = psutil.Process().num_threads()
            lows, highs = quantization.column_ranges(np.eye(2000, dtype=np.float32), n_threads=n_threads)
            assert (lows == 0).all() and (highs == 1).all()
            return psutil.Process().num_threads() - before
"""


def printed(code, **options):
    result = run_python(PRELUDE + code, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_threads_start_when_needed_and_are_kept():
    assert printed("        print(*map(threads_started, [1, 3, 3, 2, 4]))") == ["0", "2", "0", "0", "1"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs POSIX's fork")
def test_a_forked_child_starts_threads_of_its_own():
    code = """
        threads_started(3)
        if os.fork() == 0:
            print(threads_started(3), flush=True)
            os._exit(0)
        os.wait()
    """
    assert printed(code) == ["2"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX's limit on the address space")
def test_the_work_is_done_where_no_thread_can_start():
    code = """
        import resource
        x = np.eye(2000, dtype=np.float32)
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**22, -1))
        print(quantization.column_ranges(x, n_threads=4)[1].sum(), psutil.Process().num_threads())
    """
    assert printed(code, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}) == ["2000.0", "1"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the threads' states from Linux's /proc")
def test_idle_threads_go_to_sleep():
    code = """
        import time
        threads_started(3)
        others = [thread.id for thread in psutil.Process().threads() if thread.id != os.getpid()]
        while {psutil.Process(thread).status() for thread in others} != {psutil.STATUS_SLEEPING}:
            time.sleep(0.01)
        print("asleep")
    """
    assert printed(code) == ["asleep"]


def test_many_callers_share_the_pool():
    expected = ROWS.min(axis=0), ROWS.max(axis=0)
    with ThreadPoolExecutor(5) as callers:
        results = callers.map(
            lambda call: quantization.column_ranges(ROWS, n_threads=1 + call % 4), range(60)
        )
        assert_array_equal(list(results), [expected] * 60)


def test_it_alternates_with_scikit_learns_openmp():
    out = np.empty_like(ROWS)
    for row in ROWS[:5]:
        KMeans(2, n_init=1, max_iter=2, random_state=0).fit(ROWS[:, :10])
        dense.subtract_row(ROWS, row, out, n_threads=3)
        assert_array_equal(out, ROWS - row)


def test_an_error_on_any_thread_reaches_the_caller(monkeypatch):
    def fail(character):
        raise LookupError("from a step")

    texts = ["plain words and more plain words"] * 20_000
    vectorizer = ReviewVectorizer(n_threads=4).fit(texts[:9] + ["other plain words"] * 9)
    monkeypatch.setattr(alphabet(vectorizer.token_rules_), "describe", fail)
    for row in range(0, len(texts), 1999):
        with pytest.raises(LookupError, match="from a step"):
            vectorizer.transform([*texts[:row], "\N{RUNIC LETTER FEHU FEOH FE F}", *texts[row:]])


@pytest.mark.parametrize(("value", "expected"), [("3", 3), ("2,4", 2), ("0", None), ("many", None)])
def test_openmps_variable_is_the_default_limit(value, expected):
    code = """
        from fastsda._kernels import cores
        cores._cores = lambda: 1000
        print(cores.kernel_threads(None))
    """
    assert printed(code, env=os.environ | {"OMP_NUM_THREADS": value}) == [str(expected or os.cpu_count())]


@pytest.mark.parametrize("user_api", [None, "openmp"])
def test_threadpoolctl_limits_the_thread_that_asks(monkeypatch, user_api):
    monkeypatch.setattr("fastsda._kernels.cores._cores", lambda: 1000)
    before = kernel_threads(None)
    with threadpool_limits(before + 1, user_api), ThreadPoolExecutor(1) as other:
        assert kernel_threads(None) == before + 1
        assert other.submit(kernel_threads, None).result() == before
    assert kernel_threads(None) == before


def test_a_blas_that_threadpoolctl_does_not_know_is_left_alone(monkeypatch, capsys):
    """Apple's Accelerate is one."""
    X = bag_of_words()
    expected = MSDA(n_threads=2).fit_transform(X)
    nothing = ThreadpoolController().select(user_api=[])
    monkeypatch.setattr("fastsda._backends.cpu.threads._blas", lambda: nothing)
    monkeypatch.setattr("fastsda._versions.threadpool_info", list)
    np.testing.assert_allclose(MSDA(n_threads=2).fit_transform(X), expected, atol=1e-4)
    show_versions()
    assert "Accelerate" in capsys.readouterr().out
