"""The sizes to measure. One varies at a time, and the others stay at `USUAL`."""

import os
from typing import NamedTuple

TINY = os.environ.get("FASTSDA_BENCH_TINY") == "1"


class Size(NamedTuple):
    rows: int
    features: int
    layers: int
    threads: int


USUAL = Size(200, 100, 1, 1) if TINY else Size(4000, 2000, 1, 1)
SWEEPS = (
    {"rows": [400], "features": [200], "layers": [2], "threads": [2]}
    if TINY
    else {
        "rows": [1000, 4000, 16000],
        "features": [500, 2000, 8000],
        "layers": [1, 3, 5],
        "threads": [1, 2, 4],
    }
)

#: Rows for every feature: a small job, and one a hundred times its size.
SMALL_AND_LARGE = [200] if TINY else [1000, 100_000]
