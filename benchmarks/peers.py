"""TransferClassifier on raw text, beside fastText and a tf-idf SVM. It needs the `bench` extra."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np
from baselines.text_peers import FastText, tfidf_svm
from harness import main, mtl16, seconds, unseen_pairs

import fastsda
from fastsda import TransferClassifier

#: Each takes labelled texts, their labels and unlabelled texts, and returns a fitted model.
FITS: dict[str, Callable[[list[str], np.ndarray, list[str]], Any]] = {
    "fastsda": lambda X, y, target: TransferClassifier(random_state=0).fit(X, y, X_target=target),
    "fastText": lambda X, y, _: FastText().fit(X, y),
    "tf-idf SVM": lambda X, y, _: tfidf_svm().fit(X, y),
}


def bulk() -> list[str]:
    return [text for domain in mtl16().values() for text in domain.X_train + domain.X_unlabeled]


def timed_call(model: Any) -> Callable[[list[str]], object]:
    return model.answers if isinstance(model, FastText) else model.predict


def speed() -> None:
    """mtl16: a fit on 2,000 book reviews and 5,000 of kitchenware and electronics, then predictions."""
    books, _, electronics, kitchen = mtl16().values()
    X, y = books.X_train + books.X_test, np.concatenate([books.y_train, books.y_test])
    target = (kitchen.X_train + kitchen.X_test + kitchen.X_unlabeled + electronics.X_unlabeled)[:5000]
    texts = bulk()
    for name, fit in FITS.items():
        time, model = seconds(partial(fit, X, y, target), 5), fit(X, y, target)
        predict = timed_call(model)
        rate = len(texts) / seconds(partial(predict, texts), 5)
        latency = np.median([seconds(partial(predict, [text])) for text in target[:2000]])
        print(
            f"{name}: fit {time:.2f} s, {rate:,.0f} reviews a second, one review {1000 * latency:.3f} ms, "
            f"file {_megabytes(model):.1f} MB",
            flush=True,
        )
        if isinstance(model, TransferClassifier):  # its peers predict on one thread
            rate = len(texts) / seconds(partial(model.set_params(n_threads=1).predict, texts), 5)
            print(f"{name} on one thread: {rate:,.0f} reviews a second", flush=True)


def _megabytes(model: Any) -> float:
    with TemporaryDirectory() as folder:
        file = Path(folder, "model")
        if isinstance(model, FastText):
            model.model_.save_model(str(file))
        else:
            (fastsda.save if isinstance(model, TransferClassifier) else joblib.dump)(model, file)
        return file.stat().st_size / 1e6


def accuracy() -> None:
    """mtl16: the mean over 12 pairs of domains. The test texts are unseen, even without their labels."""
    for name, fit in FITS.items():
        scores = [
            np.mean(fit(X, y, target).predict(X_test) == y_test)
            for X, y, target, X_test, y_test in unseen_pairs()
        ]
        print(f"{name}: {100 * np.mean(scores):.1f}%", flush=True)


if __name__ == "__main__":
    main(__doc__, speed, accuracy)
