"""Shares by group, classes that the source lacks, and phrases that set a group apart.

The source is mtl16's books. `far` supplies the targets. The peers need `pip install quapy ppi-python`.
"""

import warnings
from collections import Counter, defaultdict
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

import far
import numpy as np
from harness import main, mtl16
from scipy.stats import binomtest
from shares import quapy_shares

from fastsda import TransferClassifier, TransferWarning

NAMES = np.array(["negative", "positive"])


class Target(NamedTuple):
    texts: np.ndarray
    labels: np.ndarray
    groups: dict[str, np.ndarray]


@cache
def airlines(*, neutral: bool = False) -> Target:
    rows = [r for r in far.table(far.read("airlines.csv")) if neutral or r["airline_sentiment"] != "neutral"]
    days = [str(date(1899, 12, 30) + timedelta(float(r["tweet_created"]))) for r in rows]
    groups = {"airline": np.array([r["airline"] for r in rows]), "day": np.array(days)}
    return Target(
        np.array([r["text"] for r in rows], object), np.array([r["airline_sentiment"] for r in rows]), groups
    )


@cache
def apps() -> Target:
    rows = [r for r in far.table(far.read("apps.csv")) if r["rating"] in ("1", "2", "4", "5")]
    groups = {
        "bank": np.array([r["bank_name"] for r in rows]),
        "month": np.array([r["review_date"][:7] for r in rows]),
    }
    labels = NAMES[[int(r["rating"] in "45") for r in rows]]
    return Target(np.array([r["review_text"] for r in rows], object), labels, groups)


def fitted(target: Target) -> TransferClassifier:
    books = mtl16()["books"]
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        return TransferClassifier(random_state=0).fit(
            books.X_train, NAMES[books.y_train], X_target=target.texts
        )


def rivals(
    chances: np.ndarray, is_first: np.ndarray, checked: np.ndarray, inside: np.ndarray
) -> dict[str, float]:
    """The first class's share in one group. `chances` come from the model before it saw the checked rows."""
    own = checked[inside[checked]]
    if len(own) < 2:
        return {}
    found = {"counting": is_first[own].mean()}
    if chances.shape[1] == 2 and (
        pacc := quapy_shares(chances[checked], 1 - is_first[checked], chances[inside], "PACC")
    ):
        found["QuaPy"] = pacc["PACC"][0]
    try:
        from ppi_py import ppi_mean_pointestimate
    except ImportError:
        return found
    return found | {
        "PPI": ppi_mean_pointestimate(1.0 * is_first[own], chances[own, 0], chances[inside, 0]).item()
    }


def report(name: str, target: Target, by: str, *, alone: bool = False, later: bool = False) -> None:
    """Over its 12 largest groups, with 200 checked rows drawn 20 times."""
    model, groups, is_first = fitted(target), target.groups[by], target.labels == "negative"
    chances, largest = (
        model.predict_proba(target.texts),
        [key for key, _ in Counter(groups.tolist()).most_common(12)],
    )
    rng, cells, points = np.random.default_rng(0), defaultdict(list), []
    for trial in range(20):
        shown = [sorted(largest)[-1 - trial % 4]] if later else largest
        checked = rng.permutation(np.flatnonzero(groups < shown[0]) if later else len(groups))[:200]
        model.calibrate(target.texts[checked], target.labels[checked])
        with warnings.catch_warnings(action="ignore"):
            if alone or later:
                shares = {key: model.shares(target.texts[groups == key]) for key in shown}
            else:
                shares = model.shares(target.texts, by=groups)
            for key in shown:
                (estimate, low, high), inside = shares[key]["negative"], groups == key
                truth, own = is_first[inside].mean(), is_first[checked[inside[checked]]]
                points.append((truth, estimate))
                cells["error"].append(abs(estimate - truth))
                cells["covers"].append(low <= truth <= high)
                cells["width"].append(high - low)
                wilson = binomtest(own.sum(), len(own)).proportion_ci(method="wilson") if len(own) else (0, 1)
                cells["Wilson's"].append(np.ptp(wilson))
                for rival, share in rivals(chances, is_first, checked, inside).items():
                    cells[rival].append(abs(share - truth))
    figures = ", ".join(f"{column} {100 * np.mean(values):.1f}" for column, values in cells.items())
    print(f"{name}: slope {np.polyfit(*np.transpose(points), 1)[0]:.2f}, {figures}", flush=True)


def by_group() -> None:
    """The share of negative texts in each group. The peers' figures are their errors."""
    report("airlines by airline", airlines(), "airline")
    report("apps by bank", apps(), "bank")
    report("apps by month", apps(), "month")
    report("airlines by day", airlines(), "day")
    report("airlines, one airline a call", airlines(), "airline", alone=True)
    report("airlines by airline, three classes", airlines(neutral=True), "airline")
    report("apps, a month after every checked row", apps(), "month", later=True)


def new_class() -> None:
    """A source of two classes, the airlines' three, and 100 checked rows drawn 40 times."""
    target, rng, results = airlines(neutral=True), np.random.default_rng(0), []
    model, truth = fitted(target), np.unique(target.labels, return_counts=True)[1] / len(target.labels)
    for _ in range(40):
        checked = rng.permutation(len(target.labels))[:100]
        shares = model.calibrate(target.texts[checked], target.labels[checked]).shares(target.texts)
        estimate, low, high = np.array(list(shares.values())).T
        results.append([np.abs(estimate - truth), (low <= truth) & (truth <= high)])
    print("errors {}, covers {}".format(*(100 * np.mean(results, axis=0)).round(1)))


def phrases() -> None:
    """How often random groups have a phrase, of 40 draws; and some real groups' phrases."""
    for target, by in (airlines(), "airline"), (apps(), "bank"):
        model, rng = fitted(target), np.random.default_rng(0)
        splits = [rng.random(len(target.texts)) < share for share in (0.02, 0.1, 0.3, 0.5) * 10]
        found = [any(model.top_terms(target.texts[s], against=target.texts[~s]).values()) for s in splits]
        print(f"{sum(found)} of {len(found)}")
        inside = target.groups[by] == (key := target.groups[by][-1])
        print(key, model.top_terms(target.texts[inside], 6, against=target.texts[~inside]))


if __name__ == "__main__":
    main(__doc__, by_group, new_class, phrases)
