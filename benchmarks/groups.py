"""Shares by group, classes that the source lacks, phrases that set a group apart, and what is claimed.

The source is mtl16's books. `far` supplies the targets. The peers need `pip install quapy ppi-python`.
"""

import csv
import io
import json
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from datetime import date, timedelta
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import far
import numpy as np
from harness import main, mtl16
from other_data import tweets
from scipy.stats import binomtest
from shares import quapy_shares

from fastsda import TransferClassifier, TransferWarning, save
from fastsda._cli import main as run_command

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


@cache
def restaurants() -> Target:
    rows = [
        r
        for r in far.table(far.read("restaurants.csv"))
        if r["Review"] and r["Rating"] in ("1", "2", "4", "5")
    ]
    labels = NAMES[[int(r["Rating"] in "45") for r in rows]]
    return Target(np.array([r["Review"] for r in rows], object), labels, {})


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


def at_share(target: Target, rows: np.ndarray, n_rows: int, share: float) -> np.ndarray:
    """The first of these rows of each class, so that this share is negative."""
    is_negative, n_negative = target.labels[rows] == "negative", round(share * n_rows)
    return np.r_[rows[is_negative][:n_negative], rows[~is_negative][: n_rows - n_negative]]


def measures(share: tuple[float, float, float], labels: np.ndarray) -> tuple[float, bool, float]:
    (estimate, low, high), truth = share, np.mean(labels == "negative")
    return abs(estimate - truth), low <= truth <= high, high - low


def print_measures(results: dict[str, list[tuple[float, bool, float]]]) -> None:
    for name, values in results.items():
        print(
            "{}: error {:.1f}, covers {:.0f}, width {:.1f}".format(name, *100 * np.mean(values, axis=0)),
            flush=True,
        )


def later_batch() -> None:
    """500 unseen texts, after 2,000 of which 30% were negative: alone, and beside those with `by`."""
    for name, target in ("restaurants", restaurants()), ("airlines", airlines()), ("apps", apps()):
        rng, results = np.random.default_rng(1), defaultdict(list)
        old = at_share(target, rng.permutation(len(target.texts)), 2000, 0.3)
        others = np.setdiff1d(np.arange(len(target.texts)), old)
        model = fitted(Target(target.texts[old], target.labels[old], {}))
        for n_checked in (50, 200) * 30:
            checked = rng.choice(old, n_checked, replace=False)
            model.calibrate(target.texts[checked], target.labels[checked])
            for share in 0.08, 0.3, 0.6:
                new = at_share(target, rng.permutation(others), 500, share)
                with warnings.catch_warnings(action="ignore"):
                    alone = model.shares(target.texts[new])
                    beside = model.shares(target.texts[np.r_[old, new]], by=[0] * len(old) + [1] * len(new))[
                        1
                    ]
                for how, shares in ("alone", alone), ("with by", beside):
                    where = f"{name}, {n_checked} checked, {share:.0%}, {how}"
                    results[where].append(measures(shares["negative"], target.labels[new]))
        print_measures(results)


def odd_groups() -> None:
    """Among the airlines' tweets, 20 groups that are four fifths one tweet, and 6 in other languages."""
    target, rng, results = airlines(), np.random.default_rng(0), defaultdict(list)
    rows = rng.permutation(len(target.texts))
    copied = np.concatenate([[*[rows[k]] * 80, *rows[100 + 20 * k : 120 + 20 * k]] for k in range(20)])
    english = np.r_[copied, rows[1000:7000]]
    texts, labels = [*target.texts[english]], [*target.labels[english]]
    groups = [f"copies {k // 100}" for k in range(len(copied))] + ["plain"] * 6000
    for language in "arabic", "french", "german", "italian", "portuguese", "spanish":
        X, y = tweets(language, "test").with_counts([100, 0, 250])
        texts, labels, groups = (
            texts + list(X),
            labels + list(NAMES[y // 2]),
            groups + [f"foreign {language}"] * len(y),
        )
    mixed = Target(np.array(texts, object), np.array(labels), {})
    model = fitted(mixed)
    for _ in range(20):
        checked = rng.permutation(len(texts))[:200]
        with warnings.catch_warnings(action="ignore"):
            shares = model.calibrate(mixed.texts[checked], mixed.labels[checked]).shares(
                mixed.texts, by=groups
            )
        for key, own in shares.items():
            results[key.split()[0]].append(measures(own["negative"], mixed.labels[np.equal(groups, key)]))
    print_measures(results)


def unfair_samples() -> None:
    """How often 100 checked rows of each kind bring a warning, of 20 draws."""
    for name, target in ("restaurants", restaurants()), ("airlines", airlines()):
        model, rng, warned = fitted(target), np.random.default_rng(0), Counter()
        is_flagged = model.predict(target.texts) == "negative"
        for _ in range(20):
            rows = rng.permutation(len(target.texts))
            kinds = {
                "random": rows[:100],
                "flagged": rows[is_flagged[rows]][:100],
                "50 of each": at_share(target, rows, 100, 0.5),
                "the top": rows[rows < 150][:100],
            }
            for kind, checked in kinds.items():
                with warnings.catch_warnings(record=True, action="always") as caught:
                    model.calibrate(target.texts[checked], target.labels[checked]).shares(target.texts)
                warned[kind] += any("random sample" in str(warning.message) for warning in caught)
        print(name, dict(warned), flush=True)


def answer_of(texts: np.ndarray, groups: np.ndarray, *options: str) -> dict[str, Any]:
    with open("texts.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "group"), *zip(texts, groups, strict=True)])
    command = "predict model.fsda texts.csv --text text --by group -o out.parquet --json"
    with redirect_stdout(out := io.StringIO()), redirect_stderr(io.StringIO()):
        run_command([*command.split(), *options])
    return json.loads(out.getvalue())["answer"]


def calibrated_files(rng: np.random.Generator) -> Iterator[tuple[str, Target]]:
    """Each target, 10 times, with a model.fsda that has 100 of its rows."""
    with TemporaryDirectory() as folder, chdir(folder):
        for name, target in ("restaurants", restaurants()), ("airlines", airlines()), ("apps", apps()):
            model = fitted(target)
            for _ in range(10):
                checked = rng.permutation(len(target.texts))[:100]
                save(model.calibrate(target.texts[checked], target.labels[checked]), "model.fsda")
                yield name, target


def false_claims() -> None:
    """How often the answer names a group or a change, for 3,000 texts dealt at random to unequal groups."""
    rng, claims = np.random.default_rng(0), defaultdict(list)
    for _, target in calibrated_files(rng):
        for n_groups in 2, 5, 30, 100:
            texts = rng.choice(target.texts, 3000, replace=False)
            groups = rng.choice(n_groups, len(texts), p=rng.dirichlet(np.ones(n_groups)))
            answer = answer_of(texts, groups)
            claims[f"{n_groups} groups"].append(bool(answer["above"] or answer["below"]))
            answer = answer_of(rng.permutation(texts), np.datetime64("2025-01-01") + groups, "--every", "day")
            claims[f"{n_groups} periods"].append(bool(answer["changes"]))
    print(", ".join(f"{name}: {sum(found)} of {len(found)}" for name, found in claims.items()))


def planted_group() -> None:
    """How often it is named first: 100 texts that are 60% negative, among 99 groups that are 25% so."""
    rng, named = np.random.default_rng(0), defaultdict(list)
    for name, target in calibrated_files(rng):
        rows = rng.permutation(len(target.texts))
        bad = at_share(target, rows, 100, 0.6)
        others = rng.permutation(at_share(target, rows[~np.isin(rows, bad)], 2970, 0.25))
        answer = answer_of(target.texts[np.r_[bad, others]], np.r_[[99] * 100, np.arange(len(others)) % 99])
        named[name].append(answer["above"][:1] == ["99"])
    print(", ".join(f"{name}: {sum(found)} of {len(found)}" for name, found in named.items()))


if __name__ == "__main__":
    sections = later_batch, odd_groups, unfair_samples, false_claims, planted_group
    main(__doc__, by_group, new_class, phrases, *sections)
