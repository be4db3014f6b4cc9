"""TransferClassifier's accuracy and speed. Its defaults were settled on other domains than these."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from itertools import permutations
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from harness import all_rows, alone, amazon4, main, seconds
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fastsda import TransferClassifier
from fastsda.datasets import Domain, fetch_amazon25, fetch_mtl16

#: From a source, a target and a generator to the labelled texts, their labels, and the unlabelled texts.
Scenario: TypeAlias = Callable[[Domain, Domain, np.random.Generator], tuple[Any, np.ndarray, Any]]


@cache
def mtl16() -> dict[str, Domain]:
    return fetch_mtl16(domains=["books", "dvd", "electronics", "kitchen_housewares"])


def matrices() -> None:
    """amazon4: train on the source's 2,000, test on the target's test part; all rows serve unlabelled."""
    domains = amazon4()
    for prior in (None, {0: 0.5, 1: 0.5}):
        scores = []
        for source, target in permutations(domains, 2):
            s, t = domains[source], domains[target]
            others = {name: d for name, d in domains.items() if name not in (source, target)}
            model = TransferClassifier(target_prior=prior, random_state=0).fit(
                s.X_train,
                s.y_train,
                X_target=all_rows({target: t}),
                X_unlabeled=sp.vstack([s.X_test, all_rows(others)]),
            )
            scores.append(100 * model.score(t.X_test, t.y_test))
        print(
            f"target_prior={prior}: mean {np.mean(scores):.2f}, pairs {np.round(scores, 1).tolist()}",
            flush=True,
        )


def texts() -> None:
    """mtl16: balanced accuracy on a target's 400 test reviews, beside a class-balanced tf-idf LinearSVC."""
    scenarios: Mapping[str, Scenario] = {
        "Every target review": lambda s, t, _: (s.X_train, s.y_train, t.X_train + t.X_test + t.X_unlabeled),
        "The published unlabelled part": lambda s, t, _: (s.X_train, s.y_train, t.X_unlabeled),
        "A balanced target": lambda s, t, _: (s.X_train, s.y_train, t.X_train + t.X_test),
        "Source 85/15": lambda s, t, rng: (*_skewed(s, rng), t.X_train + t.X_test),
        "Target 85/15": lambda s, t, rng: (s.X_train, s.y_train, _skewed(t, rng)[0]),
        "300 rows each": lambda s, t, rng: (*_sampled(s, rng), _sampled(t, rng)[0]),
    }
    for name, scenario in scenarios.items():
        rng, results = np.random.default_rng(0), []
        for source, target in permutations(mtl16().values(), 2):
            X, y, X_target = scenario(source, target, rng)
            ours = TransferClassifier(random_state=0).fit(X, y, X_target=X_target)
            tfidf = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
            theirs = make_pipeline(tfidf, LinearSVC(class_weight="balanced")).fit(X, y)
            scores = [
                balanced_accuracy_score(target.y_test, m.predict(target.X_test)) for m in (ours, theirs)
            ]
            results.append([*scores, ours.predict_proba(target.X_test).max(axis=1).mean()])
        means = 100 * np.mean(results, axis=0)
        print("{}: {:.2f} against {:.2f}; mean confidence {:.1f}".format(name, *means), flush=True)


def _skewed(domain: Domain, rng: np.random.Generator) -> tuple[list[str], np.ndarray]:
    """Either class may be the common one."""
    is_common = domain.y_train == rng.integers(2)
    rare = rng.choice(np.flatnonzero(~is_common), round(is_common.sum() * 15 / 85), replace=False)
    return _rows(domain, rng.permutation(np.concatenate([np.flatnonzero(is_common), rare])))


def _sampled(domain: Domain, rng: np.random.Generator) -> tuple[list[str], np.ndarray]:
    return _rows(domain, rng.permutation(len(domain.y_train))[:300])


def _rows(domain: Domain, rows: np.ndarray) -> tuple[list[str], np.ndarray]:
    return [domain.X_train[row] for row in rows], domain.y_train[rows]


def speed() -> None:
    """mtl16: a fit on 2,000 book reviews and 5,000 of kitchenware and electronics, then predictions."""
    books, _, electronics, kitchen = mtl16().values()
    X, y = books.X_train + books.X_test, np.concatenate([books.y_train, books.y_test])
    target = (kitchen.X_train + kitchen.X_test + kitchen.X_unlabeled + electronics.X_unlabeled)[:5000]
    model = TransferClassifier(random_state=0)
    print(f"Fit: {seconds(lambda: model.fit(X, y, X_target=target), 3):.1f} s")
    bulk = [text for domain in mtl16().values() for text in domain.X_train + domain.X_unlabeled]
    print(f"Bulk: {len(bulk) / seconds(lambda: model.predict(bulk), 3):,.0f} reviews a second")
    latency = np.median([seconds(partial(model.predict, [text])) for text in target[:200]])
    print(f"One review: {1000 * latency:.1f} ms")


def transformer() -> None:
    """DistilBERT fine-tuned on SST-2, on the same mtl16 test reviews. It comes from the Hugging Face hub."""
    from transformers import pipeline

    classify = pipeline(model="distilbert/distilbert-base-uncased-finetuned-sst-2-english", device="cpu")
    reviews = [review for d in mtl16().values() for review in zip(d.X_test, d.y_test, strict=True)]
    reviews.sort(key=lambda review: len(review[0]))  # so that batches need little padding
    began = perf_counter()
    answers = classify([text for text, _ in reviews], truncation=True, batch_size=8)
    rate = len(reviews) / (perf_counter() - began)
    found = [answer["label"] == "POSITIVE" for answer in answers]
    score = balanced_accuracy_score([label for _, label in reviews], found)
    print(f"Balanced accuracy {100 * score:.1f}, at {rate:.1f} reviews a second")


def many_documents() -> None:
    """amazon25's reviews, repeated: 20,000 labelled and 180,000 unlabelled, in a new process."""
    time, peak = alone(_fit_many)
    print(f"Fit: {time:.0f} s, peak memory {peak:.1f} GB")


def _fit_many() -> float:
    domains = fetch_amazon25().values()
    X, y = [text for d in domains for text in d.X_train], np.concatenate([d.y_train for d in domains])
    others = X[20_000:] + [text for d in domains for text in d.X_unlabeled or []]
    target = [others[row % len(others)] for row in range(180_000)]
    return seconds(lambda: TransferClassifier(random_state=0).fit(X[:20_000], y[:20_000], X_target=target))


if __name__ == "__main__":
    main(__doc__, matrices, texts, speed, transformer, many_documents)
