"""How well `calibrate` and `shares` find a target's class shares, beside counting and QuaPy.

Each trial checks some random rows of the target, and asks for the shares of all of it. The tables are
those of docs/performance.md. QuaPy's columns need `pip install quapy`.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from harness import main
from other_data import Rows, has, questions, tweets
from scipy.stats import binomtest
from sklearn.base import BaseEstimator
from sklearn.naive_bayes import MultinomialNB
from sklearn.tree import DecisionTreeClassifier

from fastsda import TransferClassifier, TransferWarning
from fastsda.datasets import fetch_amazon25, fetch_mtl16

try:
    from quapy.method import aggregative as quapy
except ImportError:
    quapy = None

SIZES = (20, 50, 100, 500)
PRODUCTS = ("baby", "electronics", "health_personal_care", "kitchen_housewares", "magazines", "toys_games")
PAIRS = (
    ("books", "electronics"),
    ("dvd", "kitchen_housewares"),
    ("electronics", "dvd"),
    ("kitchen_housewares", "books"),
)


class Given(BaseEstimator):
    """Hands QuaPy our model's probabilities, so that only the ways of counting differ."""

    def fit(self, probabilities: np.ndarray) -> Self:
        self.classes_ = np.arange(probabilities.shape[1])
        return self

    def predict_proba(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities


def quapy_shares(
    labelled: np.ndarray, y: np.ndarray, unlabelled: np.ndarray, *only: str
) -> dict[str, np.ndarray]:
    """By each method, which learns its correction from the labelled rows' probabilities."""
    n_classes = labelled.shape[1]
    if quapy is None or n_classes > 3:  # its methods need rows of every class
        return {}
    methods = {
        "PACC": (quapy.PACC, {}),
        "KDEy": (quapy.KDEyML, {}),
        "EMQ": (quapy.EMQ, {"calib": "bcts", "exact_train_prev": False, "on_calib_error": "backup"}),
        **({"DyS": (quapy.DyS, {})} if n_classes == 2 else {}),
    }
    methods = {name: methods[name] for name in only or methods}
    if len(set(y)) < n_classes:
        return dict.fromkeys(methods, np.bincount(y, minlength=n_classes) / len(y))
    shares = {}
    with warnings.catch_warnings(action="ignore"):
        for name, (method, options) in methods.items():
            quantifier = method(
                Given().fit(labelled), fit_classifier=False, val_split=(labelled, y), **options
            )
            shares[name] = quantifier.fit(labelled, y).predict(unlabelled)
    return shares


def misplaced(shares: np.ndarray, y: np.ndarray) -> float:
    """The share of rows that would have to change class. For two classes it is either share's error."""
    return np.abs(shares - np.bincount(y, minlength=len(shares)) / len(y)).sum() / 2


def calibration_error(probabilities: np.ndarray, y: np.ndarray) -> float:
    """The gap between the predicted classes' probability and their frequency, in tenths of probability."""
    classes, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    gaps = np.bincount(11 * classes + (10 * confidence).astype(int), confidence - (classes == y))
    return np.abs(gaps).sum() / len(y)


class Task:
    """A model that is adapted to a target. A fifth of the source is held out, for QuaPy."""

    def __init__(self, source: Rows, target: Rows, **options: Any) -> None:
        held_out, source = source.split(len(source.y) // 5, np.random.default_rng(0))
        with warnings.catch_warnings(action="ignore", category=TransferWarning):
            self.model = TransferClassifier(random_state=0, **options).fit(*source, X_target=target.X)
        self.target, self.probabilities = target, self.model.predict_proba(target.X)
        rivals = quapy_shares(self.model.predict_proba(held_out.X), held_out.y, self.probabilities)
        estimates = np.bincount(self.probabilities.argmax(axis=1), minlength=len(self.model.classes_)) / len(
            target.y
        )
        self.unchecked = {
            "error": misplaced(estimates, target.y),
            "accuracy": self.model.score(*target),
            "calibration error": calibration_error(self.probabilities, target.y),
        } | {f"QuaPy {name}": misplaced(shares, target.y) for name, shares in rivals.items()}

    def trial(self, n_checked: int, rng: np.random.Generator) -> dict[str, float]:
        first, others = np.split(rng.permutation(len(self.target.y)), [n_checked])
        checked, rest = self.target.take(first), self.target.take(others)
        with warnings.catch_warnings(record=True, action="always") as caught:
            estimate, low, high = np.array(
                list(self.model.calibrate(*checked).shares(self.target.X).values())
            ).T
        counts, truth = (np.bincount(rows.y, minlength=len(low)) for rows in (checked, self.target))
        truth = truth / len(self.target.y)
        probabilities = self.model.predict_proba(rest.X)
        rivals = quapy_shares(self.probabilities[first], checked.y, self.probabilities)
        # Weighting the classes by their shares keeps many rare ones from hiding a miss on a common one.
        return {
            "error": misplaced(estimate, self.target.y),
            "counting": misplaced(counts / n_checked, self.target.y),
            "covers": truth @ ((low <= truth) & (truth <= high)),
            "width": truth @ (high - low),
            "Wilson's width": truth @ [wilson_width(count, n_checked) for count in counts.tolist()],
            "accuracy": np.mean(probabilities.argmax(axis=1) == rest.y),
            "calibration error": calibration_error(probabilities, rest.y),
            "false alarms": any(warning.category is TransferWarning for warning in caught),
        } | {f"QuaPy {name}": misplaced(shares, self.target.y) for name, shares in rivals.items()}


@cache
def wilson_width(count: int, n_rows: int) -> float:
    return np.ptp(binomtest(count, n_rows).proportion_ci(method="wilson"))


COLUMNS = ("error", "counting", "QuaPy", "covers", "width", "Wilson's width", "accuracy")
COLUMNS += ("calibration error", "false alarms")


def report(name: str, tasks: list[Task], n_trials: int, sizes: Sequence[int] = SIZES) -> None:
    """Means in percent. QuaPy's is that of whichever method did best in that row of the table."""
    for n_checked in (0, *sizes):
        rng, results = np.random.default_rng(n_checked), defaultdict(list)
        for task in tasks * (n_trials // len(tasks) if n_checked else 1):
            for column, value in (task.trial(n_checked, rng) if n_checked else task.unchecked).items():
                results[column].append(100 * value)
        cells = {column: f"{np.mean(values):.1f}" for column, values in results.items()}
        if rivals := [column for column in results if column.startswith("QuaPy")]:
            best = min(rivals, key=lambda column: np.mean(results[column]))
            cells["QuaPy"] = f"{cells[best]} ({best.split()[1]})"
        print("|", " | ".join([name, str(n_checked), *(cells.get(c, "") for c in COLUMNS)]), "|", flush=True)


def header() -> None:
    print("|", " | ".join(["target", "checked", *COLUMNS]), "|")


def product_pairs() -> Iterator[tuple[Rows, Rows]]:
    sources = [Rows.all_of(domain) for domain in fetch_mtl16(domains=["books", "dvd"]).values()]
    for position, domain in enumerate(fetch_amazon25(domains=PRODUCTS).values()):
        yield sources[position % 2], Rows.all_of(domain)


def products() -> None:
    """Six kinds of product with their own shares, 77 to 80% positive, from reviews of books or films."""
    header()
    report("products", [Task(*pair) for pair in product_pairs()], 120, (5, *SIZES))


def skews() -> None:
    """Four pairs of mtl16's domains, with targets of 1,000 reviews."""
    header()
    domains = {name: Rows.all_of(domain) for name, domain in fetch_mtl16(domains=dict(PAIRS)).items()}
    for share in (0.05, 0.2, 0.5, 0.8, 0.95):
        counts = [1000 * (1 - share), 1000 * share]
        tasks = [Task(domains[source], domains[target].with_counts(counts)) for source, target in PAIRS]
        report(f"{share:.0%} positive", tasks, 80, [50])


def other_models() -> None:
    """The six kinds of product, with models that are coarse, too sure, useless or reversed."""
    header()
    pairs, plain = list(product_pairs()), {"representation": None, "self_training": False}
    for name, classifier in [("tree", DecisionTreeClassifier(max_depth=3)), ("naive Bayes", MultinomialNB())]:
        report(name, [Task(*pair, classifier=classifier, **plain) for pair in pairs], 60, [50])
    for name, spoil in [("useless", np.random.default_rng(0).permutation), ("reversed", np.logical_not)]:
        tasks = [Task(Rows(X, spoil(y).astype(int)), target, **plain) for (X, y), target in pairs]
        report(name, tasks, 60, [50])


def more_classes() -> None:
    """Tweets in three classes, and bank customers' questions in 77."""
    if not has("umsab", "banking77"):
        return
    header()
    skewed = {"arabic": (600, 300, 100), "english": (100, 600, 300), "spanish": (300, 100, 600)}
    tasks = [Task(tweets(name, "test"), tweets(name, "train").with_counts(n)) for name, n in skewed.items()]
    report("3 classes", tasks, 60, [50])
    source, target = questions("train").split(2500, np.random.default_rng(0))[0], questions("test")
    report("77 classes, even", [Task(source, target)], 10, [50])
    report("77 classes, 20 of them present", [Task(source, target.with_counts([40, 0, 0, 0] * 20))], 10, [50])


if __name__ == "__main__":
    main(__doc__, products, skews, other_models, more_classes)
