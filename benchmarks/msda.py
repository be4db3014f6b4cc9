"""MSDA beside the public NumPy code, on binarised amazon4."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from baselines import msda_numpy
from harness import accuracies, all_rows, alone, amazon4, main, race, seconds

from fastsda import MSDA, save
from fastsda.datasets import fetch_amazon4_terms

NOISE, RANK = 0.7, 512


def one_layer() -> None:
    """fit_transform, best of 3."""
    X = all_rows(amazon4())
    ours = seconds(lambda: MSDA(noise=NOISE, n_layers=1).fit_transform(X), 3)
    race("1 layer", ours, seconds(lambda: msda_numpy.fit_transform(X, NOISE, 1), 3))


def five_layers() -> None:
    """fit_transform, best of 2, each contender in a new process."""
    theirs, their_peak = alone(_five_public_layers)
    print(f"The public code's peak memory: {their_peak:.2f} GB")
    output = 5 * 4 * np.prod(all_rows(amazon4()).shape) / 1e9
    for rank in (None, RANK, RANK // 2):
        ours, peak = alone(_five_layers, rank)
        race(f"5 layers, rank {rank}", ours, theirs)
        print(f"  peak memory {peak:.2f} GB, of which the output is {output:.2f}")


def _five_public_layers() -> float:
    return seconds(partial(msda_numpy.fit_transform, all_rows(amazon4()), NOISE, 5), 2)


def _five_layers(rank: int | None) -> float:
    X = all_rows(amazon4())
    return seconds(lambda: MSDA(noise=NOISE, n_layers=5, rank=rank, random_state=0).fit_transform(X), 2)


def blocked() -> None:
    """fit_transform of 1 layer on 30,000 features of amazon4_terms, best of 2."""
    X, model = all_rows(fetch_amazon4_terms(max_features=30_000, binary=True)), MSDA(noise=NOISE, n_layers=1)
    ours = seconds(lambda: model.fit_transform(X), 2)
    theirs = seconds(lambda: msda_numpy.fit_transform_blocked(X, NOISE, model.pivots_, model.blocks_), 2)
    race("Blocked", ours, theirs)


def error() -> None:
    """The largest difference from the float64 oracle, over 2 layers on every third row."""
    X = all_rows(amazon4())[::3]
    for noise in (0.01, 0.9, 0.99):  # above 0.9, a fit turns to float64
        expected = np.hstack(msda_numpy.fit_transform(X, noise, 2))
        for dtype in (np.float32, np.float64):
            found = MSDA(noise=noise, n_layers=2, dtype=dtype).fit_transform(X)
            print(f"Noise {noise}, {dtype.__name__}: {np.abs(found - expected).max():.1e}", flush=True)


def accuracy() -> None:
    """The input beside 3 layers. The noise is chosen by validation on the source."""
    X, results = all_rows(amazon4()), {}
    print("Raw: validation {:.2f}, transfer {:.2f}".format(*accuracies(None)))
    for noise in (0.5, 0.6, 0.7, 0.8, 0.9):
        results[noise] = accuracies(MSDA(noise=noise, output_layers=[0, 1, 2, 3]).fit(X))
        print("Noise {}: validation {:.2f}, transfer {:.2f}".format(noise, *results[noise]), flush=True)
    noise = max(results, key=lambda noise: results[noise][0])
    print(f"Chosen: noise {noise}, transfer {results[noise][1]:.2f}")


def low_rank() -> None:
    """5 layers: accuracy with the input beside them, file size, and one document's transform."""
    X = all_rows(amazon4())
    for rank in (None, RANK, RANK // 2):
        model = MSDA(noise=NOISE, n_layers=5, rank=rank, random_state=0).fit(X)
        latency = np.median([seconds(partial(model.transform, X[[row]])) for row in range(100)])
        with tempfile.TemporaryDirectory() as folder:
            save(model, path := Path(folder, "model.fsda"))
            size = path.stat().st_size
        transfer = accuracies(model.set_params(output_layers=list(range(6))))[1]
        print(
            f"Rank {rank}: transfer {transfer:.2f}, {size / 1e6:.0f} MB, {1000 * latency:.2f} ms", flush=True
        )


if __name__ == "__main__":
    main(__doc__, one_layer, five_layers, blocked, error, accuracy, low_rank)
