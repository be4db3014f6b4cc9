"""What the benchmark scripts share: the data, the clocks, and a command line that picks sections."""

import argparse
import multiprocessing
import platform
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import permutations
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.frozen import FrozenEstimator
from threadpoolctl import threadpool_info

from fastsda._kernels import machine
from fastsda.datasets import Domain, fetch_amazon4, fetch_mtl16
from fastsda.evaluation import transfer_matrix


@cache
def amazon4() -> dict[str, Domain]:
    return fetch_amazon4(binary=True)


@cache
def mtl16() -> dict[str, Domain]:
    return fetch_mtl16(domains=["books", "dvd", "electronics", "kitchen_housewares"])


def unseen_pairs() -> Iterator[tuple[list[str], np.ndarray, list[str], list[str], np.ndarray]]:
    """The source's texts and labels, the target's other texts, and the target's test texts and labels."""
    for source, target in permutations(mtl16().values(), 2):
        yield (
            source.X_train,
            source.y_train,
            target.X_train + target.X_unlabeled,
            target.X_test,
            target.y_test,
        )


def all_rows(domains: Mapping[str, Domain]) -> sp.csr_array:
    return sp.csr_array(
        sp.vstack([X for domain in domains.values() for X in (domain.X_train, domain.X_test)])
    )


def seconds(run: Callable[[], object], repeats: int = 1) -> float:
    """The best of several runs."""
    times = []
    for _ in range(repeats):
        began = perf_counter()
        run()
        times.append(perf_counter() - began)
    return min(times)


def alone(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """Call it in a new process. Returns its result, and that process's peak memory in GB (Linux only)."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    result = function(*arguments)
    # Not getrusage, whose peak a new process inherits from its parent.
    kibibytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return result, int(kibibytes) * 1024 / 1e9


def accuracies(representation: Any, domains: Mapping[str, Domain] | None = None) -> tuple[float, float]:
    """A fitted representation's percentages, by default on amazon4: by validation, and over the 12 pairs."""
    frozen = None if representation is None else FrozenEstimator(representation)
    matrix = transfer_matrix(domains or amazon4(), frozen)
    return 100 * (1 - matrix.validation_errors.diagonal().mean()), 100 * (1 - matrix.mean_transfer_error)


def race(name: str, ours: float, theirs: float) -> None:
    print(f"{name}: {ours:.2f} s against {theirs:.1f} s, {theirs / ours:.1f} times faster", flush=True)


def main(description: str | None, *sections: Callable[[], None]) -> None:
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name), help="sections to run")
    chosen = parser.parse_args().only
    pools = {
        f"{pool['internal_api']} {pool.get('architecture', '')} x{pool['num_threads']}"
        for pool in threadpool_info()
    }
    print(f"{platform.machine()}; kernels: {machine.instruction_set()}; {', '.join(sorted(pools))}")
    for name in chosen:
        print(f"\n{name}: {by_name[name].__doc__}", flush=True)
        by_name[name]()
