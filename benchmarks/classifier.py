"""TransferClassifier's accuracy and speed. Its defaults were settled on other domains than these."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import permutations, product
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from baselines.text_peers import tfidf_svm
from harness import all_rows, alone, amazon4, main, mtl16, seconds
from other_data import LANGUAGES, Rows, has, questions, sentences, tweets
from sklearn.metrics import balanced_accuracy_score

from fastsda import TransferClassifier, TransferWarning
from fastsda.datasets import Domain, fetch_amazon25, fetch_mtl16

#: From a source and a target to the labelled rows and the unlabelled texts.
Scenario: TypeAlias = Callable[[Rows, Domain], tuple[Rows, Any]]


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
    """mtl16: balanced accuracy on a target's 400 unseen test reviews, beside a tf-idf SVM."""
    scenarios: Mapping[str, Scenario] = {
        "Every other target review": lambda s, t: (s, t.X_train + t.X_unlabeled),
        "A balanced target": lambda s, t: (s, t.X_train),
        "The published unlabelled part": lambda s, t: (s, t.X_unlabeled),
        "Target 85/15": lambda s, t: (s, _training_rows(t).with_counts([140, 790]).X),
        "Source 85/15": lambda s, t: (s.with_counts([140, 790]), t.X_train),
        "300 rows each": lambda s, t: (
            s.with_counts([150, 150]),
            _training_rows(t).with_counts([150, 150]).X,
        ),
    }
    for name, scenario in scenarios.items():
        results = []
        for source, target in permutations(mtl16().values(), 2):
            labelled, unlabelled = scenario(_training_rows(source), target)
            ours, test = _fit(labelled, unlabelled), Rows.of(target.X_test, target.y_test)
            scores = [_balanced(model, test) for model in (ours, tfidf_svm().fit(*labelled))]
            results.append([*scores, 100 * ours.predict_proba(test.X).max(axis=1).mean()])
        print(
            "{}: {:.1f} against {:.1f}; mean confidence {:.1f}".format(name, *np.mean(results, axis=0)),
            flush=True,
        )


def other_texts() -> None:
    """Balanced accuracy on unseen sentences, tweets and questions, beside a tf-idf SVM."""
    if not has("sentences", "umsab", "banking77"):
        return
    rng = np.random.default_rng(0)
    tasks = {
        "sentences": [(source, *target.split(500, rng)) for source, target in sentences()],
        "umsab": [(*tweets(name, "train").split(1000, rng), tweets(name, "test")) for name in LANGUAGES],
        "banking77": [(*questions("train").split(5000, rng), questions("test"))],
    }
    for name, triples in tasks.items():
        results = [
            (
                _balanced(_fit(source, target.X), test),
                _balanced(tfidf_svm().fit(*source), test),
                seconds(partial(_fit, source, target.X)),
            )
            for source, target, test in triples
        ]
        print(
            "{}: {:.1f} against {:.1f}; a fit takes {:.2f} s".format(name, *np.mean(results, axis=0)),
            flush=True,
        )


def harm(domains: Sequence[str] = ("books", "dvd", "electronics", "kitchen_housewares")) -> None:
    """mtl16: what adapting gains in balanced accuracy over a fit with no representation and no target.

    Each cell has the mean of the 12 pairs and the worst. The columns are the target's positive shares.
    """
    pairs, shares = (
        list(permutations(fetch_mtl16(domains=domains).values(), 2)),
        (0, 0.05, 0.2, 0.5, 0.8, 0.95, 1),
    )
    print("| rows | source |", " | ".join(f"{share:.0%}" for share in shares), "|")
    for n_rows, source_share in product((200, 750), (0.2, 0.5, 0.8)):
        gains = []
        for source, target in pairs:
            labelled, test = _drawn(source, n_rows, source_share), Rows.all_of(target)
            plain = _fit(labelled, None, representation=None)
            for share in shares:
                unlabelled = _drawn(target, n_rows, share).X
                unseen = test.take(np.flatnonzero(~np.isin(test.X, unlabelled)))
                gains.append(_balanced(_fit(labelled, unlabelled), unseen) - _balanced(plain, unseen))
        cells = [f"{cell.mean():+.1f} ({cell.min():+.1f})" for cell in np.reshape(gains, (len(pairs), -1)).T]
        print(f"| {n_rows} | {source_share:.0%} |", " | ".join(cells), "|", flush=True)


def stray_labels() -> None:
    """mtl16: accuracy from 597 labelled rows, without and with three more that bear labels of their own."""
    results = []
    for source, target in permutations(mtl16().values(), 2):
        X, y = _drawn(source, 600, 0.5)
        sources = Rows(X[3:], y[3:]), Rows(X, np.r_[2, 3, 4, y[3:]])
        models = [_fit(rows, target.X_unlabeled) for rows in sources]
        results.append([100 * model.score(*Rows.all_of(target)) for model in models])
    print(
        "{:.1f} and {:.1f}; the worst pair loses {:.1f}".format(
            *np.mean(results, axis=0), -np.diff(results).min()
        )
    )


def _training_rows(domain: Domain) -> Rows:
    return Rows.of(domain.X_train, domain.y_train)


def _drawn(domain: Domain, n_rows: int, positive_share: float) -> Rows:
    return _training_rows(domain).with_counts([n_rows * (1 - positive_share), n_rows * positive_share])


def _fit(source: Rows, target: Any, **options: Any) -> TransferClassifier:
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        return TransferClassifier(random_state=0, **options).fit(*source, X_target=target)


def _balanced(model: Any, test: Rows) -> float:
    return 100 * balanced_accuracy_score(test.y, model.predict(test.X))


def many_documents() -> None:
    """amazon25's reviews, each fit in a new process. Beyond 88,300, the unlabelled ones repeat."""
    for n_source, n_target in [(2000, 2000), (20_000, 20_000), (20_000, 180_000)]:
        time, peak = alone(_fit_many, n_source, n_target)
        print(f"{n_source:,} labelled and {n_target:,} unlabelled: {time:.2f} s, peak memory {peak:.2f} GB")


def _fit_many(n_source: int, n_target: int) -> float:
    domains = fetch_amazon25().values()
    rows = Rows.of(
        [text for d in domains for text in d.X_train], np.concatenate([d.y_train for d in domains])
    )
    source, rest = rows.split(n_source, np.random.default_rng(0))
    others = [*rest.X, *(text for d in domains for text in d.X_unlabeled or [])]
    return seconds(partial(_fit, source, [others[row % len(others)] for row in range(n_target)]), 2)


if __name__ == "__main__":
    main(__doc__, matrices, texts, other_texts, harm, stray_labels, many_documents)
