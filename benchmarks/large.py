"""MSDA on many rows: those of binarised amazon4, repeated. Each fit runs in a new process."""

from typing import Any

import numpy as np
from harness import all_rows, alone, amazon4, main, seconds

from fastsda import MSDA


def exact() -> None:
    """fit of 2 layers, on the rows once and ten times over."""
    n_rows = all_rows(amazon4()).shape[0]
    once, tenfold = (_report(copies * n_rows, n_layers=2) for copies in (1, 10))
    print(f"Ten times the rows take {tenfold / once:.1f} times as long")


def low_rank() -> None:
    """fit of 5 layers, on as many rows as Glorot's large set."""
    for precision in ("full", "fast"):
        _report(340_000, n_layers=5, rank=512, precision=precision)


def _report(n_rows: int, **settings: Any) -> float:
    time, peak = alone(_fit, n_rows, settings)
    print(f"{n_rows:,} rows, {settings}: {time:.1f} s, peak memory {peak:.2f} GB", flush=True)
    return time


def _fit(n_rows: int, settings: dict[str, Any]) -> float:
    X = all_rows(amazon4())
    X = X[np.arange(n_rows) % X.shape[0]]
    return seconds(lambda: MSDA(random_state=0, **settings).fit(X))


if __name__ == "__main__":
    main(__doc__, exact, low_rank)
