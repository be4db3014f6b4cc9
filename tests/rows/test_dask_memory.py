"""A fit on a Dask array holds only a few chunks at a time."""

import time
import weakref
from collections import Counter

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose

from fastsda import MSDA
from fastsda._layer.statistics import ColumnStatistics

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

BLOCKS = np.random.default_rng(0).random((40, 12, 6))


def lazy_blocks(load, n_blocks, shape):
    tasks = [dask.delayed(load)(number) for number in range(n_blocks)]
    return da.concatenate([da.from_delayed(task, shape, np.float64) for task in tasks])


def behind_one_handle(load):
    handle, read = dask.delayed(str)("an open file"), dask.delayed(lambda handle, number: load(number))
    return da.concatenate([da.from_delayed(read(handle, n), (12, 6), np.float64) for n in range(40)])


def mapped(load):
    def block(block_id=None):
        return load(block_id[0])

    return da.map_blocks(block, chunks=((12,) * 40, (6,)), meta=np.empty((0, 0)))


SOURCES = {
    "delayed": lambda load: lazy_blocks(load, 40, (12, 6)),
    "mapped": mapped,
    "behind one handle": behind_one_handle,
    "cut across its blocks": lambda load: lazy_blocks(load, 40, (12, 6)).rechunk((9, 6)),
}


@pytest.mark.parametrize("source", SOURCES)
def test_two_threads_hold_a_few_chunks_and_load_each_once_a_pass(monkeypatch, source):
    loaded, held, loads, add = [], [], Counter(), ColumnStatistics.add
    expected = MSDA(n_layers=1).fit(np.vstack(BLOCKS))

    def load(number):
        block = BLOCKS[number].copy()
        loads[number] += 1
        loaded.append(weakref.ref(block))
        held.append(sum(reference() is not None for reference in loaded))
        return block

    def slow_add(*arguments):
        time.sleep(0.002)  # lets the other thread run ahead if it can
        add(*arguments)

    monkeypatch.setattr(ColumnStatistics, "add", slow_add)
    with dask.config.set(scheduler="threads", num_workers=2):
        model = MSDA(n_layers=1).fit(SOURCES[source](load))
    assert max(held) <= 5
    assert loads == dict.fromkeys(range(40), 2)
    assert_allclose(model.coefs_[0], expected.coefs_[0], atol=1e-5)


@pytest.mark.slow
def test_an_array_ten_times_a_workers_memory_survives_a_kill(tmp_path):
    limit, n_chunks, shape = 400 * 10**6, 500, (10_000, 100)
    assert n_chunks * np.prod(shape) * 8 == 10 * limit

    def load(number):
        with (tmp_path / "loads").open("ab", buffering=0) as loads:
            loads.write(b".")
            if loads.tell() == 1.5 * n_chunks:  # half-way through the second pass, which sums the layer
                psutil.Process().kill()
        return np.tile(np.random.default_rng(number).random((10, shape[1])), (shape[0] // 10, 1))

    # A worker that outgrows its limit is ended, and cannot spill or pause instead.
    settings = {f"distributed.worker.memory.{name}": False for name in ("target", "spill", "pause")}
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            memory_limit=limit,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path,
            silence_logs="CRITICAL",
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        model = MSDA(n_layers=1, alpha=0).fit(lazy_blocks(load, n_chunks, shape))
        events = [event for _, event in client.get_events("all")]
    assert sum(event["action"] == "remove-worker" for event in events) == 1
    distinct = np.vstack([np.random.default_rng(n).random((10, shape[1])) for n in range(n_chunks)])
    assert_allclose(model.coefs_[0], MSDA(n_layers=1, alpha=0).fit(distinct).coefs_[0], atol=1e-4)
