"""MSDA beside the public NumPy code and an expert's float32 script, on binarised amazon4."""

import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from baselines import msda_float32, msda_numpy
from harness import accuracies, all_rows, alone, amazon4, main, race, seconds
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

from fastsda import MSDA, save
from fastsda.datasets import Domain, fetch_amazon4_terms, fetch_mtl16

NOISE = 0.7

# The fastest setting that `choose_fastest` finds within 0.2 points of five exact layers.
RANK = 256
N_FASTEST_LAYERS = 3


def one_layer() -> None:
    """fit_transform, best of 3."""
    X = all_rows(amazon4())
    ours = seconds(lambda: MSDA(noise=NOISE, n_layers=1).fit_transform(X), 3)
    race("1 layer", ours, seconds(lambda: msda_numpy.fit_transform(X, NOISE, 1), 3))


def five_layers() -> None:
    """fit_transform, the median of 3 in a new process. The last two contenders have fewer layers."""
    print(f"The output is {5 * 4 * np.prod(all_rows(amazon4()).shape) / 1e9:.2f} GB")
    contenders = {
        "Public code": partial(msda_numpy.fit_transform, noise=NOISE, n_layers=5),
        "Expert's float32": partial(msda_float32.fit_transform, noise=NOISE, n_layers=5),
    }
    for rank, precision in product((None, RANK), ("full", "fast")):
        model = MSDA(noise=NOISE, n_layers=5, rank=rank, precision=precision, random_state=0)
        contenders[f"Rank {rank}, {precision}"] = partial(_fit_transform, model)
    for rank in (2 * RANK, RANK):
        model = _last_layer(rank, N_FASTEST_LAYERS, seed=0)
        contenders[f"The last of {N_FASTEST_LAYERS} fast layers of rank {rank}"] = partial(
            _fit_transform, model
        )
    times = []
    for name, contender in contenders.items():
        time, peak = alone(_timed, contender)
        times.append(time)
        ratios = " and ".join(f"{theirs / time:.2f}" for theirs in times[:2])
        print(f"{name}: {time:.2f} s, peak memory {peak:.2f} GB, {ratios} times the baselines", flush=True)


def _fit_transform(model: MSDA, X: Any) -> np.ndarray:
    """A clone, since the weights of the run before would count toward the peak memory."""
    return clone(model).fit_transform(X)


def _timed(fit_transform: Callable[[Any], object]) -> float:
    X = all_rows(amazon4())
    return float(np.median([seconds(partial(fit_transform, X)) for _ in range(3)]))


def _last_layer(rank: int, n_layers: int, seed: int) -> MSDA:
    return MSDA(
        noise=NOISE, n_layers=n_layers, rank=rank, precision="fast", output_layers=[-1], random_state=seed
    )


def choose_fastest() -> None:
    """Transfer accuracy on the ten kinds of product in mtl16 that amazon4 lacks, as a mean of 3 seeds."""
    left_out = {"books", "dvd", "electronics", "kitchen_housewares", "imdb", "MR"}
    texts = {name: domain for name, domain in fetch_mtl16().items() if name not in left_out}
    words = CountVectorizer(ngram_range=(1, 2), max_features=5000, binary=True, dtype=np.float32)
    # As many rows as amazon4 has, and the test rows among them.
    X = words.fit_transform(
        [text for d in texts.values() for text in d.X_train + d.X_test + d.X_unlabeled[:800]]
    )
    domains = {
        name: Domain(words.transform(d.X_train), d.y_train, words.transform(d.X_test), d.y_test)
        for name, d in texts.items()
    }
    exact = MSDA(noise=NOISE, n_layers=5, precision="fast", output_layers=list(range(6))).fit(X)
    print(f"The input beside 5 exact layers: {accuracies(exact, domains)[1]:.2f}", flush=True)
    for n_layers, rank in product((1, 2, 3), (64, 128, 256)):
        models = (_last_layer(rank, n_layers, seed).fit(X) for seed in range(3))
        accuracy = np.mean([accuracies(model, domains)[1] for model in models])
        print(f"The last of {n_layers} layers of rank {rank}: {accuracy:.2f}", flush=True)


def fastest() -> None:
    """Transfer accuracy on amazon4 of the chosen setting, and of twice its rank, as a mean of 3 seeds."""
    for rank in (RANK, 2 * RANK):
        models = (_last_layer(rank, N_FASTEST_LAYERS, seed).fit(all_rows(amazon4())) for seed in range(3))
        print(f"Rank {rank}: {np.mean([accuracies(model)[1] for model in models]):.2f}", flush=True)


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
    for rank in (None, 2 * RANK, RANK):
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
    main(__doc__, one_layer, five_layers, choose_fastest, fastest, blocked, error, accuracy, low_rank)
